//! The whole configuration, as the server uses it.

use std::sync::Arc;

use event_converter::DisplayMode;
use session_manager::Limits;

use super::model::ModelResolver;
use super::providers::KeyedProvider;
use super::{AgentConfig, HttpModelConfig, McpServerConfig, ModelAgentConfig, TeamConfig};

/// A pool of agents and its settings.
#[derive(Debug, Clone)]
pub struct Config {
    /// In the file's order, and never empty.
    pub(crate) agents: Vec<Arc<AgentConfig>>,
    /// The agent that leads; one of `agents`.
    pub(crate) lead: Arc<AgentConfig>,
    /// In the file's order. No team shares a name with an agent, or contains itself.
    pub(crate) teams: Vec<Arc<TeamConfig>>,
    /// For every model agent whose `uses_shared_mcp` is set.
    pub(crate) mcp_servers: Vec<McpServerConfig>,
    pub(crate) display_mode: DisplayMode,
    pub(crate) limits: Limits,
    /// One line for each ignored setting.
    pub(crate) warnings: Vec<String>,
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

    /// Every HTTP model that an agent may call, with repeats.
    pub(crate) fn http_models(&self) -> impl Iterator<Item = &HttpModelConfig> {
        self.model_agents()
            .flat_map(|agent| agent.model.http_models())
    }

    /// The built-in providers whose key is set; the default comes first.
    pub(crate) fn providers_with_key(&self) -> impl Iterator<Item = KeyedProvider> {
        self.models.providers.with_key()
    }

    /// The variables that the file's providers take their keys from.
    pub(crate) fn key_variables(&self) -> Vec<String> {
        let own = self.models.providers.from_file.iter();
        own.filter_map(|own| own.api_key_env.clone()).collect()
    }
}
