//! The state of a turn's agents, built from the server's updates.
//!
//! There is no I/O or clock here: `now` is the time since the turn began. Text
//! is kept as it came, and is made safe when shown.

use std::collections::HashMap;
use std::time::Duration;

use acp_schema::{
    ContentBlock, ErrorStopReason, IdleStopReason, Notice, PlanEntry, SessionId, SessionUpdate,
    StateUpdate, StopReason, SubagentUpdate, ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate,
};
use event_converter::Usage;
use serde_json::{Value, json};

/// An index into a [`Tree`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) struct AgentId(usize);

pub(in crate::cli) const LEAD: AgentId = AgentId(0);

/// The lead and its descendants.
#[derive(Debug)]
pub(in crate::cli) struct Tree {
    agents: Vec<AgentNode>,
    sessions: HashMap<SessionId, AgentId>,
}

#[derive(Debug, Default)]
pub(in crate::cli) struct AgentNode {
    pub(in crate::cli) session_id: Option<SessionId>,
    pub(in crate::cli) name: String,
    /// Such as `worker#2`. The lead's is its name.
    pub(in crate::cli) label: String,
    pub(in crate::cli) description: String,
    /// For a child that takes no messages, its parent.
    reached_through: Option<AgentId>,
    pub(in crate::cli) children: Vec<AgentId>,
    pub(in crate::cli) state: RunState,
    pub(in crate::cli) activity: Activity,
    /// The tool calls that have not ended, oldest first.
    pub(in crate::cli) open_calls: Vec<ToolCall>,
    pub(in crate::cli) call_count: usize,
    pub(in crate::cli) plan: Vec<PlanEntry>,
    /// Includes its descendants, and all turns of the session.
    pub(in crate::cli) usage: Usage,
    /// The time of its earlier tasks, and the start of the current task.
    worked: Duration,
    working_since: Option<Duration>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(in crate::cli) enum RunState {
    #[default]
    Queued,
    Running,
    NeedsPermission,
    Ended(AgentOutcome),
}

/// What the agent's model did last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::cli) enum Activity {
    #[default]
    Working,
    Thinking,
    Writing,
}

/// Why a turn or task stopped, or the message of its failure.
pub(in crate::cli) type AgentOutcome = Result<StopReason, String>;

/// A change in the tree that the view may report.
#[derive(Debug, PartialEq)]
pub(in crate::cli) enum TreeChange {
    Started,
    Ended(AgentOutcome),
    Text(String),
    /// A tool call or a delegation.
    CallStarted,
    CallEnded(Box<ToolCall>),
    Notice(Notice),
    Planned {
        before: Vec<PlanEntry>,
    },
}

impl Tree {
    pub(in crate::cli) fn new(lead: &str) -> Self {
        let mut lead = AgentNode {
            name: lead.to_owned(),
            label: lead.to_owned(),
            ..AgentNode::default()
        };
        lead.enter(RunState::Running, Duration::ZERO);
        Self {
            agents: vec![lead],
            sessions: HashMap::new(),
        }
    }

    pub(in crate::cli) fn open(&mut self, session: SessionId) {
        self.agents[LEAD.0].session_id = Some(session.clone());
        self.sessions.insert(session, LEAD);
    }

    pub(in crate::cli) fn agent(&self, id: AgentId) -> &AgentNode {
        &self.agents[id.0]
    }

    /// The session to which a message for this agent must go.
    pub(super) fn listener(&self, id: AgentId) -> Option<&SessionId> {
        let upwards = std::iter::successors(Some(id), |&id| self.agent(id).reached_through);
        self.agent(upwards.last()?).session_id.as_ref()
    }

    /// The agent of a session. Until the lead's session id is known, every id maps to the lead.
    pub(in crate::cli) fn find(&self, session: &SessionId) -> Option<AgentId> {
        let before_open = self.sessions.is_empty().then_some(LEAD);
        self.sessions.get(session).copied().or(before_open)
    }

    pub(in crate::cli) fn apply(
        &mut self,
        session: &SessionId,
        update: SessionUpdate,
        now: Duration,
    ) -> Option<(AgentId, TreeChange)> {
        let id = self.find(session)?;
        let agent = &mut self.agents[id.0];
        let change = match update {
            SessionUpdate::SubagentUpdate(update) => return self.update_child(id, update, now),
            SessionUpdate::AgentMessageChunk(chunk) => {
                agent.activity = Activity::Writing;
                match chunk.content {
                    ContentBlock::Text(content) => Some(TreeChange::Text(content.text)),
                    _ => None,
                }
            }
            SessionUpdate::AgentThoughtChunk(_) => {
                agent.activity = Activity::Thinking;
                None
            }
            SessionUpdate::SessionMessage(message)
                if message.sender_session_id.value() == Some(session) =>
            {
                agent.activity = Activity::Working;
                Some(TreeChange::CallStarted)
            }
            SessionUpdate::ToolCall(call) => Some(agent.start_call(call)),
            SessionUpdate::ToolCallUpdate(update) => agent.update_call(update),
            SessionUpdate::Notice(notice) => Some(TreeChange::Notice(notice)),
            SessionUpdate::Plan(plan) => {
                let before = std::mem::replace(&mut agent.plan, plan.entries);
                Some(TreeChange::Planned { before })
            }
            SessionUpdate::UsageUpdate(update) => {
                agent.usage.cost = update.cost.or(agent.usage.cost.take());
                let meta = agent.usage.cost.as_ref().and_then(|it| it.meta.as_ref());
                agent.usage.is_incomplete =
                    meta.is_some_and(|it| it.get("complete") == Some(&false.into()));
                None
            }
            _ => None,
        };
        Some((id, change?))
    }

    /// The known call, updated with the fields in a permission request.
    pub(in crate::cli) fn merge_call(&mut self, id: AgentId, part: ToolCallUpdate) -> ToolCall {
        let agent = &mut self.agents[id.0];
        let index = agent.call_index(&part.tool_call_id).unwrap_or_else(|| {
            agent.start_call(ToolCall::new(part.tool_call_id, ""));
            agent.open_calls.len() - 1
        });
        let mut call = agent.open_calls[index].clone();
        call.update(part.fields);
        call
    }

    /// Stops tracking a call, so that a result already reported is not reported again.
    pub(in crate::cli) fn forget_call(&mut self, id: AgentId, call: &ToolCallId) {
        let calls = &mut self.agents[id.0].open_calls;
        calls.retain(|open| open.tool_call_id != *call);
    }

    /// Takes the session's total from the prompt's response.
    pub(in crate::cli) fn set_tokens(&mut self, tokens: Option<&acp_schema::Usage>) {
        self.agents[LEAD.0].set_tokens(tokens);
    }

    /// Ends the lead, and with it any agent that the server did not report on.
    pub(in crate::cli) fn finish(&mut self, outcome: AgentOutcome, now: Duration) {
        self.agents[LEAD.0].enter(RunState::Ended(outcome), now);
        for agent in self.agents.iter_mut().filter(|agent| !agent.has_ended()) {
            agent.enter(RunState::Ended(Ok(StopReason::Cancelled)), now);
        }
    }

    fn update_child(
        &mut self,
        parent: AgentId,
        update: SubagentUpdate,
        now: Duration,
    ) -> Option<(AgentId, TreeChange)> {
        let id = match self.sessions.get(&update.session_id) {
            Some(&id) => id,
            None => self.add_child(parent, update.session_id, &json!(update.meta)),
        };
        let child = &mut self.agents[id.0];
        if let Some(description) = update.description.take() {
            child.description = description;
        }
        let state = match update.state.take()? {
            StateUpdate::Running(_) => RunState::Running,
            StateUpdate::RequiresAction(_) => RunState::NeedsPermission,
            StateUpdate::Idle(idle) => {
                child.set_tokens(idle.usage.as_deref());
                RunState::Ended(outcome(idle.stop_reason))
            }
            _ => return None,
        };
        Some((id, child.enter(state, now)?))
    }

    fn add_child(&mut self, parent: AgentId, session: SessionId, meta: &Value) -> AgentId {
        let id = AgentId(self.agents.len());
        let text = |key| meta[key].as_str().unwrap_or("subagent").to_owned();
        self.agents.push(AgentNode {
            session_id: Some(session.clone()),
            name: text("agent"),
            label: text("label"),
            reached_through: (meta["steering"]["supported"] != true).then_some(parent),
            ..AgentNode::default()
        });
        self.agents[parent.0].children.push(id);
        self.sessions.insert(session, id);
        id
    }
}

impl AgentNode {
    pub(in crate::cli) fn elapsed(&self, now: Duration) -> Duration {
        self.worked + now.saturating_sub(self.working_since.unwrap_or(now))
    }

    pub(in crate::cli) fn has_ended(&self) -> bool {
        matches!(self.state, RunState::Ended(_))
    }

    pub(in crate::cli) fn is_calling(&self, id: &ToolCallId) -> bool {
        self.call_index(id).is_some()
    }

    fn enter(&mut self, state: RunState, now: Duration) -> Option<TreeChange> {
        let change = match &state {
            RunState::Ended(outcome) => {
                self.worked = self.elapsed(now);
                self.working_since = None;
                self.activity = Activity::Working;
                self.open_calls.clear();
                (!self.has_ended()).then(|| TreeChange::Ended(outcome.clone()))
            }
            _ if self.working_since.is_none() => {
                self.working_since = Some(now);
                Some(TreeChange::Started)
            }
            _ => None,
        };
        self.state = state;
        change
    }

    fn set_tokens(&mut self, tokens: Option<&acp_schema::Usage>) {
        if let Some(tokens) = tokens {
            self.usage.input_tokens = tokens.input_tokens;
            self.usage.output_tokens = tokens.output_tokens;
            self.usage.cached_tokens = tokens.cached_read_tokens.unwrap_or(0);
            self.usage.cache_write_tokens = tokens.cached_write_tokens.unwrap_or(0);
        }
    }

    fn call_index(&self, id: &ToolCallId) -> Option<usize> {
        let mut calls = self.open_calls.iter();
        calls.position(|call| call.tool_call_id == *id)
    }

    fn start_call(&mut self, call: ToolCall) -> TreeChange {
        self.activity = Activity::Working;
        self.call_count += 1;
        if has_ended(&call) {
            return TreeChange::CallEnded(Box::new(call));
        }
        self.open_calls.push(call);
        TreeChange::CallStarted
    }

    fn update_call(&mut self, update: ToolCallUpdate) -> Option<TreeChange> {
        let index = self.call_index(&update.tool_call_id)?;
        self.open_calls[index].update(update.fields);
        has_ended(&self.open_calls[index])
            .then(|| TreeChange::CallEnded(Box::new(self.open_calls.remove(index))))
    }
}

fn has_ended(call: &ToolCall) -> bool {
    use ToolCallStatus::{Completed, Failed};
    matches!(call.status, Completed | Failed)
}

fn outcome(reason: Option<IdleStopReason>) -> AgentOutcome {
    match reason {
        Some(IdleStopReason::EndTurn) => Ok(StopReason::EndTurn),
        Some(IdleStopReason::MaxTokens) => Ok(StopReason::MaxTokens),
        Some(IdleStopReason::MaxTurnRequests) => Ok(StopReason::MaxTurnRequests),
        Some(IdleStopReason::Refusal) => Ok(StopReason::Refusal),
        Some(IdleStopReason::Cancelled) => Ok(StopReason::Cancelled),
        Some(IdleStopReason::Error(ErrorStopReason {
            error: Some(error), ..
        })) => Err(error.message),
        _ => Err("no reason was given".to_owned()),
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    fn apply(tree: &mut Tree, second: u64, session: &str, update: Value) -> Option<TreeChange> {
        let update = serde_json::from_value(update).unwrap();
        let now = Duration::from_secs(second);
        Some(tree.apply(&SessionId::new(session), update, now)?.1)
    }

    fn child(id: &str, name: &str, description: &str, state: Value) -> Value {
        let label = format!("{name}#{}", if matches!(id, "A" | "B") { 1 } else { 2 });
        json!({"sessionUpdate": "subagent_update", "sessionId": id,
               "_meta": {"agent": name, "label": label},
               "description": description, "state": state})
    }

    /// At second 5: one child is done, one is at work with a failed child, one is queued.
    pub(crate) fn busy_tree() -> Tree {
        let running = || json!({"state": "running"});
        let done = json!({"state": "idle", "stopReason": "end_turn",
                          "usage": {"totalTokens": 1500, "inputTokens": 1000, "outputTokens": 500}});
        let cost = json!({"sessionUpdate": "usage_update", "used": 1, "size": 2,
                          "cost": {"amount": 0.25, "currency": "USD"}});
        let failed = json!({"state": "idle", "stopReason": "error",
                            "error": {"code": -32603, "message": "no\nkey"}});
        let call = json!({"sessionUpdate": "tool_call", "toolCallId": "t",
                          "title": "Read \u{1b}[2J日本語.md"});
        let mut tree = Tree::new("lead");
        tree.open("L".into());
        for (second, session, update) in [
            (1, "L", child("A", "explorer", "Map it", running())),
            (1, "L", child("B", "worker", "Fix the parser", running())),
            (1, "L", child("Q", "worker", "Test it", Value::Null)),
            (2, "B", child("C", "explorer", "Find uses", running())),
            (2, "A", cost),
            (3, "L", child("A", "explorer", "Map it", done)),
            (3, "B", child("C", "explorer", "Find uses", failed)),
            (4, "B", call),
        ] {
            apply(&mut tree, second, session, update);
        }
        tree
    }

    #[test]
    fn a_child_with_a_second_task_keeps_its_place_and_adds_up_its_time() {
        let mut tree = busy_tree();
        let again = child("A", "explorer", "More", json!({"state": "running"}));
        assert_eq!(
            apply(&mut tree, 10, "L", again.clone()),
            Some(TreeChange::Started)
        );
        assert_eq!(apply(&mut tree, 11, "L", again), None);

        let children = &tree.agent(LEAD).children;
        assert_eq!(children.len(), 3);
        let elapsed = tree.agent(children[0]).elapsed(Duration::from_secs(13));
        assert_eq!(elapsed, Duration::from_secs(2 + 3));
    }

    #[test]
    fn the_end_of_a_forgotten_call_is_not_reported() {
        let mut tree = busy_tree();
        tree.forget_call(tree.find(&"B".into()).unwrap(), &"t".into());
        let end = json!({"sessionUpdate": "tool_call_update", "toolCallId": "t",
                         "status": "failed"});
        assert_eq!(apply(&mut tree, 5, "B", end), None);
    }

    #[test]
    fn a_call_ends_once_and_only_in_its_own_session() {
        let mut tree = busy_tree();
        let end = json!({"sessionUpdate": "tool_call_update", "toolCallId": "t",
                         "status": "completed"});
        assert_eq!(apply(&mut tree, 5, "L", end.clone()), None);
        assert_eq!(apply(&mut tree, 5, "unknown", end.clone()), None);
        let change = apply(&mut tree, 5, "B", end.clone());
        assert!(
            matches!(change, Some(TreeChange::CallEnded(_))),
            "{change:?}"
        );
        assert_eq!(apply(&mut tree, 5, "B", end), None);
    }
}
