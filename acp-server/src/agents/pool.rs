//! The agents and teams that can be given a task.

use std::sync::Arc;

use crate::config::{AgentConfig, Config, TeamConfig, ToolName};
use crate::models::ToolSpec;
use crate::text::cut::clip;
use crate::tools::task;

/// How many names an error lists, the most similar first.
const MAX_SUGGESTIONS: usize = 20;

/// The agents and teams that a session can lead with or delegate to.
#[derive(Default)]
pub(crate) struct Pool {
    delegates: Vec<Delegate>,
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
            let mut names: Vec<_> = all().map(Delegate::name).collect();
            if names.len() > MAX_SUGGESTIONS {
                let name = clip(name, 100);
                names.sort_by_cached_key(|known| strsim::osa_distance(known, &name));
                names.truncate(MAX_SUGGESTIONS);
                names.push("or another in the description of `task`");
            }
            let names = names.join(", ");
            format!("There is no agent `{name}` to delegate to. Choose one of: {names}.")
        })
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

    pub(super) fn find(&self, name: &str) -> Option<Delegate> {
        self.delegates.iter().find(|it| it.name() == name).cloned()
    }

    /// The delegation tools, as `caller` is offered them.
    pub(crate) fn tool_specs(&self, caller: &str) -> Vec<ToolSpec> {
        task::specs(
            self.delegates_of(caller)
                .map(|delegate| (delegate.name(), delegate.description())),
        )
    }
}
