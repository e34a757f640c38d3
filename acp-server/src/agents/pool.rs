//! Turns the configuration into agents.

use std::path::PathBuf;
use std::sync::Arc;

use super::Agent;
use super::external::{Roster, Subagent};
use super::model_agent::ModelAgent;
use crate::config::{AgentConfig, AgentKind, Config, TeamConfig};

/// The agents and teams that a session can lead with or delegate to.
#[derive(Default)]
pub(crate) struct Pool {
    delegates: Vec<Delegate>,
    pub(super) roster: Roster,
}

/// Someone who can be given a task.
#[derive(Debug, Clone)]
pub(crate) enum Delegate {
    Agent(Arc<AgentConfig>),
    Team(Arc<TeamConfig>),
}

impl Delegate {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Agent(agent) => &agent.name,
            Self::Team(team) => &team.name,
        }
    }

    pub(crate) fn description(&self) -> Option<String> {
        match self {
            Self::Agent(agent) => agent.description.clone(),
            Self::Team(team) => {
                let members = format!("A team of {}.", team.members.join(", "));
                let about = team.description.iter().map(|about| about.trim());
                Some(about.chain([&*members]).collect::<Vec<_>>().join(" "))
            }
        }
    }
}

impl Pool {
    pub(crate) fn new(config: &Config) -> Self {
        let agents = config.agents.iter().cloned().map(Delegate::Agent);
        let teams = config.teams.iter().cloned().map(Delegate::Team);
        Self {
            delegates: agents.chain(teams).collect(),
            roster: Roster::default(),
        }
    }

    /// Whom `caller` may delegate to: everyone else, or itself if there is no other.
    pub(crate) fn delegates_of(&self, caller: &str) -> impl Iterator<Item = &Delegate> {
        let is_alone = self.delegates.len() == 1;
        let all = self.delegates.iter();
        all.filter(move |delegate| is_alone || delegate.name() != caller)
    }

    /// The delegate that a model means. The error tells it whom there is.
    pub(super) fn find_delegate(&self, caller: &str, name: &str) -> Result<Delegate, String> {
        let (name, all) = (name.trim(), || self.delegates_of(caller));
        let exact = all().find(|delegate| delegate.name() == name);
        let found = exact.or_else(|| all().find(|it| it.name().eq_ignore_ascii_case(name)));
        found.cloned().ok_or_else(|| {
            let names = all().map(Delegate::name).collect::<Vec<_>>().join(", ");
            format!("There is no agent `{name}` to delegate to. Choose one of: {names}.")
        })
    }

    pub(super) fn members_of(&self, team: &TeamConfig) -> Vec<Delegate> {
        let find = |name: &String| self.delegates.iter().find(|it| it.name() == name).cloned();
        team.members.iter().filter_map(find).collect()
    }

    /// The folder that an agent works in, if it has one of its own.
    pub(super) fn folder_of(agent: &AgentConfig) -> Option<PathBuf> {
        match &agent.kind {
            AgentKind::External(agent) => agent.cwd.clone(),
            AgentKind::Model(_) => None,
        }
    }

    /// A new conversation with an agent. The error says why it cannot run.
    pub(crate) fn start(agent: &AgentConfig) -> Result<Box<dyn Agent>, String> {
        match &agent.kind {
            AgentKind::Model(native) => Ok(Box::new(ModelAgent::new(native)?)),
            AgentKind::External(external) => Ok(Box::new(Subagent::new(external))),
        }
    }
}
