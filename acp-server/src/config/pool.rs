//! The whole configuration, as the server uses it.

use std::sync::Arc;

use event_converter::DisplayMode;
use session_manager::Limits;

use super::model::{ModelResolver, window_warning};
use super::providers::KeyedProvider;
use super::{
    AgentConfig, HttpModelConfig, McpServerConfig, ModelAgentConfig, ModelChoice, ProjectConfig,
    TeamConfig, catalog,
};

/// A pool of agents and its settings.
#[derive(Debug, Clone)]
pub struct Config {
    /// In the file's order, and never empty.
    pub(crate) agents: Vec<Arc<AgentConfig>>,
    /// The agent that leads; one of `agents`.
    pub(crate) lead: Arc<AgentConfig>,
    /// In the file's order. No team shares a name with an agent, or contains itself.
    pub(crate) teams: Vec<Arc<TeamConfig>>,
    /// The names of the file's teams and left-out agents, which no Markdown agent may take.
    pub(crate) reserved_names: Vec<String>,
    /// For every model agent whose `uses_shared_mcp` is set.
    pub(crate) mcp_servers: Vec<McpServerConfig>,
    pub(crate) display_mode: DisplayMode,
    pub(crate) limits: Limits,
    pub(crate) hosts: Vec<Arc<super::HostConfig>>,
    pub(crate) projects: Vec<ProjectConfig>,
    pub(crate) permissions: super::PermissionConfig,
    pub(crate) user_folders: super::UserFolders,
    pub(crate) work_limits: super::WorkLimits,
    /// One line for each ignored setting.
    pub(crate) warnings: Vec<String>,
    /// One line for each entry that is left out because it is wrong.
    pub(crate) errors: Vec<String>,
    /// Whether permission requests offer "always allow".
    pub(crate) offers_always: bool,
    /// Resolves the models that a session adds or switches to.
    pub(crate) models: Arc<ModelResolver>,
}

impl Config {
    /// The agents that a model drives, in the pool's order.
    pub(crate) fn model_agents(&self) -> impl Iterator<Item = &ModelAgentConfig> {
        self.agents
            .iter()
            .filter_map(|agent| agent.as_model_agent())
    }

    /// Whether an agent or a team always works in copies.
    pub(crate) fn uses_copies(&self) -> bool {
        self.agents.iter().any(|agent| agent.is_isolated)
            || (self.teams.iter()).any(|team| team.mode == super::TeamMode::Race)
    }

    /// Every HTTP model that an agent may call, with repeats.
    pub(crate) fn http_models(&self) -> impl Iterator<Item = &HttpModelConfig> {
        self.model_agents()
            .flat_map(|agent| agent.model.http_models())
    }

    /// The warnings about the file, and about the models that it uses.
    pub(crate) fn all_warnings(&self) -> impl Iterator<Item = String> {
        let about_window = self.http_models().find_map(window_warning);
        self.warnings.iter().cloned().chain(about_window)
    }

    /// Whether the lead is a model agent none of whose models has the key that it needs.
    pub(crate) fn lacks_key(&self) -> bool {
        let lacks_key = |model: &ModelChoice| match model {
            ModelChoice::Http(model) => model.provider.needs_key && model.provider.key().is_none(),
            model => matches!(model, ModelChoice::Missing(_)),
        };
        let lead = self.lead.as_model_agent();
        lead.is_some_and(|lead| lead.model.candidates().iter().all(lacks_key))
    }

    /// The providers whose key the lead could use, each with the variable for that key.
    pub(crate) fn key_choices(&self) -> Vec<(&str, &str)> {
        let models = (self.lead.as_model_agent().into_iter()).flat_map(|it| it.model.http_models());
        let own = models.map(|model| &model.provider);
        let own = own.filter_map(|it| Some((&*it.name, it.api_key_env.as_deref()?)));
        let mut choices: Vec<_> = own.collect();
        choices.dedup();
        if choices.is_empty() {
            let built_in = catalog::PROVIDERS
                .iter()
                .filter(|it| it.default_model.is_some());
            choices.extend(built_in.map(|it| (it.name, it.key_variables[0])));
        }
        choices
    }

    /// The built-in providers whose key is set; the default comes first.
    pub(crate) fn providers_with_key(&self) -> impl Iterator<Item = KeyedProvider> {
        self.models.providers.with_key()
    }

    /// The variables that any provider takes a key from.
    pub(crate) fn key_variables(&self) -> Vec<String> {
        let built_in = catalog::PROVIDERS.iter().flat_map(|it| it.key_variables);
        let own = self.models.providers.from_file.iter().flat_map(|own| {
            let credentials = own.headers.credentials().then(own.query.credentials());
            credentials
                .referenced()
                .into_iter()
                .chain(own.api_key_env.clone())
        });
        built_in.map(|&name| name.to_owned()).chain(own).collect()
    }
}
