//! Turns an agent's configuration into an [`Agent`].

use std::path::Path;
use std::sync::Arc;

use super::external::lead::{ExternalLead, LeadDeps, Login};
use super::external::{ExternalSubagent, SubagentRegistry};
use super::model_agent::ModelAgent;
use super::{Agent, SubagentFactory};
use crate::config::{AgentConfig, AgentKind, Config};

/// Makes the subagents of one root session.
#[derive(Default)]
pub(crate) struct Factory {
    external: Arc<SubagentRegistry>,
}

impl SubagentFactory for Factory {
    fn subagent(&self, config: &AgentConfig) -> Box<dyn Agent> {
        match &config.kind {
            AgentKind::Model(agent) => Box::new(ModelAgent::new(agent)),
            AgentKind::External(agent) => Box::new(ExternalSubagent::new(
                agent,
                config.host.is_some(),
                Arc::clone(&self.external),
            )),
        }
    }
}

/// The agent that leads a session.
pub(crate) fn lead(config: &AgentConfig, deps: &LeadDeps) -> Arc<dyn Agent> {
    match &config.kind {
        AgentKind::Model(agent) => {
            // An external lead starts the editor's MCP servers itself, and may never need ours.
            deps.services.mcp.warm_up(agent);
            Arc::new(ModelAgent::new(agent))
        }
        AgentKind::External(agent) => {
            Arc::new(ExternalLead::new(&config.name, agent, deps.clone()))
        }
    }
}

/// The way to log in to the configured lead, if it is a kind of agent that has logins.
pub(crate) fn login(config: &Config, database: Option<&Path>) -> Option<Login> {
    match &config.lead.kind {
        AgentKind::Model(_) => None,
        AgentKind::External(agent) => Some(Login::new(agent, config, database)),
    }
}
