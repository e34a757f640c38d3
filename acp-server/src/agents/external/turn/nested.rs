//! An agent's own subagents, which become our mirrors.
//!
//! In the protocol's form, each has a session. In the two tagged forms, its
//! updates are on the agent's session and name the tool call that started it.

use std::collections::HashMap;

use acp_schema::{ContentBlock, SessionId, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus};
use event_converter::{AgentEvent, Outcome, one_line};
use serde_json::Value;
use session_manager::Task;

use super::updates::text_of;
use super::{Turn, outcome_of};
use crate::acp_client::wire::take;

/// Any more are not shown.
const MAX_RELATIVES: usize = 4096;
const MAX_STREAMED_PROMPT_BYTES: usize = 64 * 1024;

/// How an agent names one of its subagents.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum NestedAgentId {
    Session(SessionId),
    Tagged(ToolCallId),
}

/// The subagents of one conversation, which may get more work in a later turn.
#[derive(Default)]
pub(crate) struct NestedAgents(pub(super) HashMap<NestedAgentId, NestedAgent>);

pub(super) struct NestedAgent {
    /// Known before its child and never changed, so there are no cycles.
    pub(super) parent: Option<NestedAgentId>,
    /// What its next mirror is opened with.
    pub(super) task: Task,
    /// That of its last mirror.
    pub(super) handle: Option<SessionId>,
    pub(super) state: State,
}

#[derive(PartialEq)]
pub(super) enum State {
    /// Its next word opens a mirror, if it has none. By then its name and task are known.
    Working,
    Idle,
    /// The user has stopped it, and the agent has yet to follow.
    Stopped,
}

impl NestedAgents {
    fn add(
        &mut self,
        kin: &NestedAgentId,
        parent: Option<NestedAgentId>,
        task: Task,
    ) -> Option<&mut NestedAgent> {
        if self.0.len() < MAX_RELATIVES {
            self.0.entry(kin.clone()).or_insert(NestedAgent {
                parent,
                task,
                handle: None,
                state: State::Working,
            });
        }
        self.0.get_mut(kin)
    }
}

impl Turn<'_> {
    /// Whose update this is: `Some(None)` for the agent itself, and `None` for a stranger.
    pub(super) fn speaker_of(
        &mut self,
        session: &SessionId,
        update: &Value,
    ) -> Option<Option<NestedAgentId>> {
        let relatives = &mut self.conversation.relatives;
        if *session != self.conversation.id {
            let kin = NestedAgentId::Session(session.clone());
            return relatives.0.contains_key(&kin).then_some(Some(kin));
        }
        let meta = &update["_meta"];
        let claude = meta["claudeCode"]["parentToolUseId"].as_str();
        let Some(tag) = claude.or(meta["parentToolCallId"].as_str()) else {
            return Some(None);
        };
        let kin = NestedAgentId::Tagged(tag.to_owned().into());
        if !relatives.0.contains_key(&kin) {
            let call = self.calls.get(&(session.clone(), tag.to_owned().into()));
            let task = task_of(call.map(|call| &call.state), meta);
            relatives.add(&kin, call.and_then(|call| call.speaker.clone()), task)?;
        }
        Some(Some(kin))
    }

    pub(super) async fn on_subagent(&mut self, parent: Option<NestedAgentId>, update: &Value) {
        let Some(id) = update["sessionId"]
            .as_str()
            .filter(|id| **id != *self.conversation.id.0)
        else {
            return;
        };
        let kin = NestedAgentId::Session(id.to_owned().into());
        let Some(relative) =
            self.conversation
                .relatives
                .add(&kin, parent, Task::new("subagent", "", ""))
        else {
            return;
        };
        let task = &mut relative.task;
        for (field, key) in [
            (&mut task.agent, "title"),
            (&mut task.description, "description"),
        ] {
            if let Some(text) = update[key].as_str().filter(|text| !text.trim().is_empty()) {
                *field = one_line(text);
            }
        }
        // Claude Code has the task as the title, and the agent's name as the description.
        if task.agent.contains(' ')
            && !task.description.is_empty()
            && !task.description.contains(' ')
        {
            std::mem::swap(&mut task.agent, &mut task.description);
        }
        if let Some(cwd) = update["cwd"].as_str() {
            let own = self.conversation.program.launch.cwd();
            task.cwd = Some(own.join(cwd)).filter(|cwd| cwd != own);
        }
        let state = &update["state"];
        match state["state"].as_str() {
            Some("running" | "requires_action") if relative.state == State::Idle => {
                relative.state = State::Working
            }
            // Without a stop reason, one that has had no work has not finished any.
            Some("idle") if state["stopReason"].is_null() && !self.mirrors.contains_key(&kin) => {
                relative.state = State::Idle
            }
            Some("idle") => {
                self.mirror_of(&kin).await;
                self.end_mirror(&kin, idle_outcome(state), State::Idle)
                    .await;
            }
            _ => {}
        }
    }

    /// A message to a subagent is its task, and one from it to its parent is its answer.
    pub(super) async fn on_message(&mut self, speaker: Option<NestedAgentId>, mut message: Value) {
        let Some(kin @ NestedAgentId::Session(id)) = &speaker else {
            return;
        };
        let (text, is_whole) = match take(&mut message, "content") {
            Value::Array(blocks) => (blocks.into_iter().filter_map(text_of).collect(), true),
            block => (text_of(block).unwrap_or_default(), false),
        };
        let Some(relative) = self
            .conversation
            .relatives
            .0
            .get_mut(kin)
            .filter(|_| !text.is_empty())
        else {
            return;
        };
        let mirrored = self.mirrors.get(kin);
        if message["senderSessionId"] == *id.0 {
            let parent = match &relative.parent {
                Some(NestedAgentId::Session(parent)) => parent,
                _ => &self.conversation.id,
            };
            if message["recipientSessionId"] == *parent.0 {
                let gap = if mirrored.is_some_and(|it| it.has_answered) {
                    "\n\n"
                } else {
                    ""
                };
                self.emit(&speaker, AgentEvent::Text(format!("{gap}{text}")))
                    .await;
            }
        } else if mirrored.is_none() && is_whole {
            relative.task.prompt = text;
            self.mirror_of(kin).await;
        } else if mirrored.is_none() && relative.task.prompt.len() < MAX_STREAMED_PROMPT_BYTES {
            relative.task.prompt += &text;
        }
    }

    /// Ends the subagent that this call started, whose answer may be only in the call's result.
    pub(super) async fn end_tagged(&mut self, session: &SessionId, call: &ToolCall) {
        // Tags name calls of the agent's own session, and another session may use the same ids.
        if *session != self.conversation.id {
            return;
        }
        let kin = NestedAgentId::Tagged(call.tool_call_id.clone());
        if let Some(mirrored) = self.mirrors.get(&kin).filter(|it| !it.has_answered) {
            for item in &call.content {
                if let ToolCallContent::Content(item) = item
                    && let ContentBlock::Text(block) = &item.content
                {
                    mirrored
                        .cx
                        .scope
                        .emit(AgentEvent::Text(block.text.clone()))
                        .await;
                }
            }
        }
        let outcome = match call.status {
            ToolCallStatus::Completed => Outcome::Completed,
            _ => Outcome::Failed("the call that started it failed".to_owned()),
        };
        // It may go on in the background, and a later call may have the same id.
        self.end_mirror(&kin, outcome, State::Working).await;
        if self
            .conversation
            .relatives
            .0
            .values()
            .all(|it| it.parent.as_ref() != Some(&kin))
        {
            self.conversation.relatives.0.remove(&kin);
        }
    }
}

fn task_of(call: Option<&ToolCall>, meta: &Value) -> Task {
    let input = call.and_then(|call| call.raw_input.as_ref());
    let given = |key: &str| input?[key].as_str();
    let agent = meta["subagentType"].as_str().or(given("subagent_type"));
    let description = given("description").or(call.map(|call| &*call.title));
    let mut task = Task::new(
        one_line(agent.unwrap_or("subagent")),
        one_line(description.unwrap_or("Work in the background")),
        given("prompt").unwrap_or_default(),
    );
    task.tool_call_id = call.map(|call| call.tool_call_id.clone());
    task
}

fn idle_outcome(state: &Value) -> Outcome {
    if state["stopReason"].is_null() {
        return Outcome::Completed;
    }
    outcome_of(&state["stopReason"]).unwrap_or_else(|| {
        let reason = state["error"]["message"].as_str();
        Outcome::Failed(one_line(reason.unwrap_or("its agent gave no reason")))
    })
}
