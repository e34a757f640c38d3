//! The agents and teams that can be given a task.

use std::sync::Arc;

use crate::config::{AgentConfig, Config, HostConfig, ModelChoice, TeamConfig, ToolName};
use crate::models::ToolSpec;
use crate::text::cut::clip;
use crate::tools::{listing, task};

/// The agents and teams that a session can lead with or delegate to.
#[derive(Default)]
pub(crate) struct Pool {
    delegates: Vec<Delegate>,
    /// What a task may run on, by name.
    models: Vec<(String, ModelChoice)>,
}

/// An agent or a team.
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
            models: config.task_models(),
        }
    }

    /// Whom `caller` may delegate to: everyone else, or itself if there is no other.
    pub(crate) fn delegates_of(&self, caller: &str) -> impl Iterator<Item = &Delegate> {
        let is_alone = self.delegates.len() == 1;
        let all = self.delegates.iter();
        all.filter(move |delegate| is_alone || delegate.name() != caller)
    }

    /// The delegate that a model means. The error lists the valid names.
    pub(super) fn find_delegate(&self, caller: &str, name: &str) -> Result<Delegate, String> {
        let (name, all) = (name.trim(), || self.delegates_of(caller));
        let exact = all().find(|delegate| delegate.name() == name);
        let found = exact.or_else(|| all().find(|it| it.name().eq_ignore_ascii_case(name)));
        found.cloned().ok_or_else(|| {
            let others = listing::suggestions(name, self.entries(caller));
            format!(
                "There is no agent `{}` to delegate to. {others}",
                clip(name, 100)
            )
        })
    }

    /// The model with this name, or else the only one whose name has it, as with `haiku`.
    pub(super) fn find_model(&self, name: &str) -> Result<&(String, ModelChoice), String> {
        let part = name.to_lowercase();
        let mut alike = (self.models.iter()).filter(|it| it.0.to_lowercase().contains(&part));
        let exact = self.models.iter().find(|it| it.0 == name);
        (exact.or_else(|| alike.next().filter(|_| alike.next().is_none()))).ok_or_else(|| {
            let names = Vec::from_iter(self.models.iter().map(|it| (&*it.0, String::new())));
            let others = names
                .first()
                .map(|_| listing::suggestions(name, names.clone()));
            let name = clip(name, 100);
            format!(
                "The pool has no model `{name}`. Leave out `model`. {}",
                others.unwrap_or_default()
            )
        })
    }

    /// Whether this names another program, which has its own model and conversation.
    pub(super) fn is_external(&self, name: &str) -> bool {
        matches!(self.find(name), Some(Delegate::Agent(it)) if it.as_model_agent().is_none())
    }

    /// Whether the agent with this name, or a member of that team, can run commands.
    pub(super) fn runs_commands(&self, name: &str) -> bool {
        self.find(name).is_some_and(|found| match found {
            Delegate::Agent(agent) => {
                (agent.as_model_agent()).is_none_or(|it| it.tools.contains(&ToolName::Bash))
            }
            Delegate::Team(team) => team.members.iter().any(|it| self.runs_commands(it)),
        })
    }

    /// The host of an agent's copy: its own, or for a model, that of its parent.
    pub(super) fn host_of(
        &self,
        name: &str,
        parents: Option<&Arc<HostConfig>>,
    ) -> Option<Arc<HostConfig>> {
        let Delegate::Agent(agent) = self.find(name)? else {
            return None;
        };
        let inherited = parents.filter(|_| agent.as_model_agent().is_some());
        agent.host.as_ref().or(inherited).cloned()
    }

    pub(super) fn find(&self, name: &str) -> Option<Delegate> {
        self.delegates.iter().find(|it| it.name() == name).cloned()
    }

    /// The delegation tools, as `caller` is offered them.
    pub(crate) fn tool_specs(&self, caller: &str) -> Vec<ToolSpec> {
        let models = Vec::from_iter(self.models.iter().map(|it| &*it.0));
        task::specs(&self.entries(caller), &models, !self.is_external(caller))
    }

    fn entries(&self, caller: &str) -> Vec<listing::Entry<'_>> {
        let delegates = self.delegates_of(caller);
        delegates
            .map(|it| (it.name(), it.description().unwrap_or_default()))
            .collect()
    }
}
