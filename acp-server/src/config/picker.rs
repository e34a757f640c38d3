//! The models that the user can switch an agent to.

use super::source::Source;
use super::spelling::quoted;
use super::{
    AgentConfig, AgentKind, Config, HttpModelConfig, ModelAgentConfig, ModelChoice, catalog,
};

impl ModelChoice {
    /// `provider:name`; for a fallback list, that of its first model. A script has none.
    pub(crate) fn name(&self) -> Option<String> {
        match self {
            Self::Http(model) => Some(full_name(model)),
            Self::Fallback(models) => models.first()?.name(),
            Self::Script(_) | Self::Missing(_) => None,
        }
    }

    /// The models that may be called, in order.
    pub(super) fn endpoints(&self) -> Vec<&HttpModelConfig> {
        match self {
            Self::Http(model) => vec![model],
            Self::Fallback(models) => models.iter().flat_map(Self::endpoints).collect(),
            Self::Script(_) | Self::Missing(_) => Vec::new(),
        }
    }
}

impl Config {
    /// Every `provider:name` in the pool, then the known models of each provider whose key is set.
    pub(crate) fn model_names(&self) -> Vec<String> {
        let providers = self.origin.models.providers.with_key(&self.origin.env);
        let known = providers.flat_map(|provider| {
            catalog::models(provider.name).map(move |model| format!("{}:{model}", provider.name))
        });
        let mut names = Vec::new();
        for name in self.endpoints().map(full_name).chain(known) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// `agent` on the model `name`. The error says why that cannot be.
    ///
    /// Settings such as `reasoning_effort` stay behind, since another model may refuse them.
    pub(crate) fn with_model(
        &self,
        agent: &AgentConfig,
        name: &str,
    ) -> Result<AgentConfig, String> {
        let AgentKind::Model(native) = &agent.kind else {
            return Err(format!(
                "{} is another program, which chooses its own model",
                quoted(&agent.name)
            ));
        };
        if native.model.name().as_deref() == Some(name) {
            return Ok(agent.clone());
        }
        let own = (native.model.endpoints().into_iter()).find(|own| full_name(own) == name);
        let model = match own {
            Some(model) => model.clone(),
            None => self.endpoint(name)?,
        };
        Ok(AgentConfig {
            kind: AgentKind::Model(ModelAgentConfig {
                model: model.into(),
                ..native.clone()
            }),
            ..agent.clone()
        })
    }

    /// The model `provider:name`, with the context window that the file gives it. Never a script.
    pub(super) fn endpoint(&self, name: &str) -> Result<HttpModelConfig, String> {
        let source = Source::new(None, &self.origin.env);
        let mut model =
            (self.origin.models.endpoint(name, &source)).map_err(|problem| problem.message)?;
        let window = (self.endpoints())
            .filter(|used| full_name(used) == full_name(&model))
            .find_map(|used| used.context_window);
        model.context_window = window.or(model.context_window);
        Ok(model)
    }

    pub(super) fn endpoints(&self) -> impl Iterator<Item = &HttpModelConfig> {
        let natives = self
            .agents
            .iter()
            .filter_map(|agent| agent.as_model_agent());
        natives.flat_map(|native| native.model.endpoints())
    }
}

fn full_name(model: &HttpModelConfig) -> String {
    format!("{}:{}", model.provider.name, model.name)
}
