//! Work for a child, and why it may be refused.

use std::path::PathBuf;

use acp_schema::ToolCallId;

use crate::PastChild;

/// Work for a child.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// The name of the agent that does it.
    pub agent: String,
    /// A few words for the user.
    pub description: String,
    /// What the agent is told.
    pub prompt: String,
    /// Whether the parent means to go on without waiting. This changes only how it is shown.
    pub background: bool,
    /// The child that gets this as more work, in place of a new one.
    pub follows: Option<PastChild>,
    /// Where the child works, if that is not where its parent does.
    pub cwd: Option<PathBuf>,
    /// An open call of the parent whose row is to become the card.
    pub tool_call_id: Option<ToolCallId>,
    /// Whether a [`TaskSummary`](event_converter::TaskSummary) is to come before the task's end.
    pub wants_summary: bool,
}

impl Task {
    /// A task for a new child.
    pub fn new(
        agent: impl Into<String>,
        description: impl Into<String>,
        prompt: impl Into<String>,
    ) -> Self {
        Self {
            agent: agent.into(),
            description: description.into(),
            prompt: prompt.into(),
            background: false,
            follows: None,
            cwd: None,
            tool_call_id: None,
            wants_summary: false,
        }
    }
}

/// Why no child was started. The messages are meant for the model that asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// The parent is at `max_depth`.
    #[error("subagents may be only {0} deep (`max_depth`); do this task yourself")]
    TooDeep(u32),
    /// The tree has reached `max_per_turn`.
    #[error("this turn has already started {0} tasks (`max_per_turn`); do the rest yourself")]
    TooMany(u32),
    /// The child that was to get more work has not finished its last.
    #[error("that agent is still at work; wait for it or cancel it first")]
    StillRunning,
    /// The parent is being stopped.
    #[error("the work was cancelled before this task could start")]
    Stopped,
}
