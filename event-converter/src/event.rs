//! What agents do, with no word on how it is shown.

use std::fmt;
use std::path::PathBuf;

use acp_schema::{ContentBlock, Plan, SessionId, ToolCallId, ToolCallProgress, ToolCallStart};
use serde::{Deserialize, Serialize};

use crate::{CommandOutput, Message, TaskSummary, Usage};

/// The id of the call that a child has open while it waits for its turn to start.
pub const QUEUED_CALL_ID: &str = "queued";

/// Whether a child waits for its turn while this call is open: the id is [`QUEUED_CALL_ID`], or
/// that of a call of the server's that ends with it.
pub fn is_queued_call(id: &str) -> bool {
    id == QUEUED_CALL_ID || id.starts_with(SERVER_CALL_PREFIX) && id.ends_with(QUEUED_CALL_ID)
}

/// Starts the id of a call that the server makes on an agent's behalf, such as a check of its
/// work. The agent's text before such a call is still its answer.
pub const SERVER_CALL_PREFIX: &str = "acp-server:";

/// Something that an agent did. Bare, it is the root's; inside a
/// [`SubAgentEvent`], it is that child's.
///
/// Tool call ids are the agent's own. They need only differ among its calls
/// that are open at one time.
///
/// The serde form is a storage format. Nothing in it is renamed or removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentEvent {
    /// The user's prompt, which opens a turn. Only a replay shows it.
    Prompt(Vec<ContentBlock>),
    /// The root session's title. A child is named by its task.
    Titled(String),
    /// A piece of the agent's message.
    Text(String),
    /// A piece of the agent's reasoning.
    Thought(String),
    /// One line about the run that is no part of the answer, such as a retry.
    Notice(String),
    /// The agent's whole plan, in place of any earlier one.
    Plan(Plan),
    /// The agent used tokens or money.
    Usage(Box<Usage>),
    /// The agent began a tool call.
    ToolCallStart(Box<ToolCallStart>),
    /// A tool call changed; with the status `completed` or `failed`, it ended.
    ///
    /// A text block that directly follows a terminal in the content stands in
    /// for that terminal wherever it cannot be shown.
    ToolCallProgress(Box<ToolCallProgress>),
    /// More output of a running command. It is only shown live: the call's last
    /// update has the output that is stored.
    CommandOutput(CommandOutput),
    /// The agent has read a message that came while it worked.
    Message(Message),
    /// Figures about a child's task, just before its end.
    TaskSummary(Box<TaskSummary>),
    /// A tool call waits for the user.
    /// [`Converter::permission_row`](crate::Converter::permission_row) says where to ask.
    PermissionAsked(ToolCallId),
    /// The wait for the user is over, whatever the answer.
    PermissionAnswered(ToolCallId),
    /// The agent handed a task to a child.
    SpawnSessionStart(SpawnSessionStart),
    /// An event of a child.
    SubAgentEvent(SubAgentEvent),
    /// The agent's turn or task is over, and so is all that it left open.
    StreamComplete(Outcome),
}

impl AgentEvent {
    /// Makes this an event of the child with the given session.
    #[must_use]
    pub fn from_child(self, child_session_id: impl Into<SessionId>) -> Self {
        Self::SubAgentEvent(SubAgentEvent {
            child_session_id: child_session_id.into(),
            event: Box::new(self),
        })
    }

    /// Splits this into the child it belongs to, if any, and a bare event.
    /// Where a child wraps the events of its own children, the innermost counts.
    pub fn into_parts(mut self) -> (Option<SessionId>, Self) {
        let mut child = None;
        while let Self::SubAgentEvent(wrapped) = self {
            child = Some(wrapped.child_session_id);
            self = *wrapped.event;
        }
        (child, self)
    }
}

impl From<Usage> for AgentEvent {
    fn from(usage: Usage) -> Self {
        Self::Usage(Box::new(usage))
    }
}

impl From<ToolCallStart> for AgentEvent {
    fn from(call: ToolCallStart) -> Self {
        Self::ToolCallStart(Box::new(call))
    }
}

impl From<ToolCallProgress> for AgentEvent {
    fn from(progress: ToolCallProgress) -> Self {
        Self::ToolCallProgress(Box::new(progress))
    }
}

/// The start of a delegation. The agent that emits it is the parent.
///
/// This stands for the `task` call too, so that call needs no events of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpawnSessionStart {
    /// The child's session.
    pub child_session_id: SessionId,
    /// The name of the agent that the child runs.
    pub source_name: String,
    /// What people call the child, such as `worker#2`. Without it, they see `source_name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Whether another program runs the child, so that no message can reach it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mirror: bool,
    /// A few words on the task.
    pub description: String,
    /// The task as the child gets it.
    pub prompt: String,
    /// Whether the parent goes on without waiting.
    #[serde(default)]
    pub background: bool,
    /// How many tasks this child has had before. It tells a follow-up, which
    /// gets a new card, from a repeat of this event, which does not.
    #[serde(default)]
    pub round: u32,
    /// An open call of the parent that stands for this delegation already.
    /// Its row becomes the card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<ToolCallId>,
    /// Where the child works, if that is not where its parent does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<PathBuf>,
}

impl SpawnSessionStart {
    /// A child's first task, for which the parent waits.
    pub fn new(
        child_session_id: impl Into<SessionId>,
        source_name: impl Into<String>,
        description: impl Into<String>,
        prompt: impl Into<String>,
    ) -> Self {
        Self {
            child_session_id: child_session_id.into(),
            source_name: source_name.into(),
            label: None,
            is_mirror: false,
            description: description.into(),
            prompt: prompt.into(),
            background: false,
            round: 0,
            tool_call_id: None,
            cwd: None,
        }
    }
}

/// An event of a child, at any depth. Made by [`AgentEvent::from_child`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SubAgentEvent {
    /// The child's session.
    pub child_session_id: SessionId,
    /// What the child did.
    pub event: Box<AgentEvent>,
}

/// How a turn or a task ended. It displays as a sentence for the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The agent finished. This is the only success.
    Completed,
    /// The model reached its limit on output.
    MaxTokens,
    /// The agent reached its limit on model calls.
    MaxSteps,
    /// The turn's whole tree reached its limit on cost or tokens, and was paused.
    OverBudget,
    /// The model declined to go on.
    Refusal,
    /// Something went wrong, for the given reason.
    Failed(String),
    /// The child was silent for too long.
    TimedOut,
    /// The user or an ancestor stopped the work.
    Cancelled,
    /// The process that ran the work died.
    Interrupted,
    /// The work goes on in another process, out of this one's sight. Only
    /// [`Converter::suspend`](crate::Converter::suspend) shows this; no agent ends with it.
    RunningElsewhere,
}

impl Outcome {
    /// A word or two for a title or a list.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::MaxTokens => "token limit",
            Self::MaxSteps => "step limit",
            Self::OverBudget => "over budget",
            Self::Refusal => "refused",
            Self::Failed(_) => "failed",
            Self::TimedOut => "timed out",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
            Self::RunningElsewhere => "running elsewhere",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Completed => "Completed.",
            Self::MaxTokens => "Stopped: the model reached its token limit (`max_tokens`).",
            Self::MaxSteps => "Stopped: the agent reached its step limit (`max_steps`).",
            Self::OverBudget => "Paused: the turn has used its budget. `/continue` takes it up.",
            Self::Refusal => "Stopped: the model refused to go on.",
            Self::Failed(reason) => return write!(f, "Failed: {reason}"),
            Self::TimedOut => "Timed out: the agent was silent for longer than `idle_timeout`.",
            Self::Cancelled => "Cancelled before it finished.",
            Self::Interrupted => "Interrupted: the server stopped before this finished.",
            Self::RunningElsewhere => "Still running, in another window or terminal.",
        })
    }
}
