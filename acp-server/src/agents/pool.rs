//! Turns the configuration into agents.

use std::sync::Arc;

use super::Agent;
use super::native::ModelAgent;
use crate::config::{AgentConfig, AgentKind};

/// The agents that a session can lead with or delegate to.
#[derive(Debug)]
pub(crate) struct Pool {
    agents: Vec<Arc<AgentConfig>>,
}

impl Pool {
    pub(crate) fn new(agents: Vec<Arc<AgentConfig>>) -> Self {
        Self { agents }
    }

    /// Whom `caller` may delegate to: every other agent, or itself if there is no other.
    pub(crate) fn delegates_of(&self, caller: &str) -> Vec<&Arc<AgentConfig>> {
        let is_alone = self.agents.len() == 1;
        let agents = self.agents.iter();
        agents
            .filter(|agent| is_alone || agent.name != caller)
            .collect()
    }

    /// A new conversation with an agent. The error says why it cannot run.
    pub(crate) fn start(agent: &AgentConfig) -> Result<Box<dyn Agent>, String> {
        match &agent.kind {
            AgentKind::Native(native) => Ok(Box::new(ModelAgent::new(&agent.name, native)?)),
            AgentKind::Acp(_) => Err("external agents cannot run yet".to_owned()),
        }
    }
}
