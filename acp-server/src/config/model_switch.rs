//! The models that the user, or a `task` call, can switch an agent to.

use std::collections::HashSet;

use super::names::quoted;
use super::{AgentConfig, AgentKind, Config, HttpModelConfig, ModelChoice, catalog};

impl Config {
    /// Every `provider:name` in the pool, then the known models of each provider whose key is set.
    pub(crate) fn model_names(&self) -> Vec<String> {
        let known = self.providers_with_key().flat_map(|provider| {
            catalog::models(provider.name).map(move |model| format!("{}:{model}", provider.name))
        });
        let used = self.http_models().map(HttpModelConfig::full_name);
        let mut seen = HashSet::new();
        (used.chain(known).filter(|name| seen.insert(name.clone()))).collect()
    }

    /// A copy of `agent` that uses the model `name`.
    ///
    /// Settings such as `reasoning_effort` are not copied, since another model may refuse them.
    pub(crate) fn with_model(
        &self,
        agent: &AgentConfig,
        name: &str,
    ) -> Result<AgentConfig, String> {
        let AgentKind::Model(current) = &agent.kind else {
            return Err(format!(
                "{} is another program, which chooses its own model",
                quoted(&agent.name)
            ));
        };
        if current.model.name().as_deref() == Some(name) {
            return Ok(agent.clone());
        }
        let own = (current.model.http_models()).find(|own| own.full_name() == name);
        let model = match own {
            Some(model) => model.clone(),
            None => self.http_model(name)?,
        };
        Ok(agent.on_model(model.into()))
    }

    /// The model `provider:name`, with the context window that the file gives it. Never a script.
    pub(super) fn http_model(&self, name: &str) -> Result<HttpModelConfig, String> {
        let mut model = self.models.http_model(name)?;
        let window = (self.http_models())
            .filter(|used| used.full_name() == model.full_name())
            .find_map(|used| used.context_window);
        model.context_window = window.or(model.context_window);
        Ok(model)
    }

    /// What a `task` call may choose: each variant, and each model that an agent uses.
    pub(crate) fn task_models(&self) -> Vec<(String, ModelChoice)> {
        let used = (self.http_models()).map(|it| (it.full_name(), it.clone().into()));
        let mut seen = HashSet::new();
        let all = self.models.variants().chain(used);
        all.filter(|(name, _)| seen.insert(name.clone())).collect()
    }
}
