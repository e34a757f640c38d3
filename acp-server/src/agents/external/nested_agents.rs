//! What is known of an external agent's own subagents.

use std::collections::HashMap;

use acp_schema::{SessionId, ToolCallId};
use session_manager::Task;

/// Further subagents are not shown.
const MAX_NESTED_AGENTS: usize = 4096;

/// How an agent names one of its subagents.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum NestedAgentId {
    Session(SessionId),
    Tagged(ToolCallId),
}

/// The subagents of one conversation, which may get more work in a later turn.
#[derive(Default)]
pub(super) struct NestedAgents(pub(super) HashMap<NestedAgentId, NestedAgent>);

pub(super) struct NestedAgent {
    /// Known before its child and never changed, so there are no cycles.
    pub(super) parent: Option<NestedAgentId>,
    /// What its next mirror is opened with.
    pub(super) task: Task,
    /// The session id of its last mirror.
    pub(super) handle: Option<SessionId>,
    pub(super) state: NestedState,
}

#[derive(PartialEq)]
pub(super) enum NestedState {
    /// Its next update opens a mirror if it has none. By then its name and task are known.
    Working,
    Idle,
    /// The user has stopped it, and the agent has not confirmed that yet.
    Stopped,
}

impl NestedAgents {
    pub(super) fn add(
        &mut self,
        nested_id: &NestedAgentId,
        parent: Option<NestedAgentId>,
        task: Task,
    ) -> Option<&mut NestedAgent> {
        if self.0.len() < MAX_NESTED_AGENTS {
            self.0.entry(nested_id.clone()).or_insert(NestedAgent {
                parent,
                task,
                handle: None,
                state: NestedState::Working,
            });
        }
        self.0.get_mut(nested_id)
    }
}
