//! Follows an agent's own subagents, which are shown as mirrors: children that we display but do not run.
//!
//! In the protocol's form, each has a session. In the two tagged forms, its
//! updates are on the agent's session and name the tool call that started it.

use acp_schema::{ContentBlock, SessionId, ToolCall, ToolCallContent, ToolCallStatus};
use event_converter::{AgentEvent, Outcome, one_line};
use session_manager::Task;

use super::ExternalTurn;
use crate::acp_client::incoming::{Activity, SessionMessage, SubagentUpdate};
use crate::acp_client::vendors::{VendorMeta, correct_subagent};
use crate::agents::external::nested_agents::{NestedAgentId, NestedState};

const MAX_STREAMED_PROMPT_BYTES: usize = 64 * 1024;

impl ExternalTurn<'_> {
    /// Whose update this is: `Some(None)` for the agent itself, and `None` for an unknown session.
    pub(super) fn speaker_of(
        &mut self,
        session: &SessionId,
        meta: &VendorMeta,
    ) -> Option<Option<NestedAgentId>> {
        let nested_agents = &mut self.conversation.nested_agents;
        if *session != self.conversation.id {
            let nested_id = NestedAgentId::Session(session.clone());
            return nested_agents
                .0
                .contains_key(&nested_id)
                .then_some(Some(nested_id));
        }
        let Some(tag) = &meta.parent_call else {
            return Some(None);
        };
        let nested_id = NestedAgentId::Tagged(tag.clone());
        if !nested_agents.0.contains_key(&nested_id) {
            let call = self.calls.get(&(session.clone(), tag.clone()));
            let task = task_of(call.map(|call| &call.state), meta);
            nested_agents.add(&nested_id, call.and_then(|call| call.speaker.clone()), task)?;
        }
        Some(Some(nested_id))
    }

    pub(super) async fn on_subagent(
        &mut self,
        parent: Option<NestedAgentId>,
        update: SubagentUpdate,
    ) {
        if update.session == self.conversation.id {
            return;
        }
        let nested_id = NestedAgentId::Session(update.session);
        let Some(nested) =
            self.conversation
                .nested_agents
                .add(&nested_id, parent, Task::new("subagent", "", ""))
        else {
            return;
        };
        let task = &mut nested.task;
        if let Some(name) = update.name {
            task.agent = name;
        }
        if let Some(description) = update.description {
            task.description = description;
        }
        correct_subagent(&mut task.agent, &mut task.description);
        if let Some(cwd) = update.cwd {
            let own = self.conversation.program.launch.cwd();
            task.cwd = Some(own.join(cwd)).filter(|cwd| cwd != own);
        }
        if matches!(update.activity, Some(Activity::Working))
            && self.reported_running.insert(nested_id.clone())
        {
            self.announced.push(nested_id.clone());
        }
        match update.activity {
            Some(Activity::Working) if nested.state == NestedState::Idle => {
                nested.state = NestedState::Working
            }
            // A subagent with no mirror and no stop reason has done no work.
            Some(Activity::Idle(None)) if !self.mirrors.contains_key(&nested_id) => {
                nested.state = NestedState::Idle
            }
            Some(Activity::Idle(outcome)) => {
                self.mirror_of(&nested_id).await;
                self.end_mirror(
                    &nested_id,
                    outcome.unwrap_or(Outcome::Completed),
                    NestedState::Idle,
                )
                .await;
            }
            _ => {}
        }
    }

    /// A message to a subagent is its task, and one from it to its parent is its answer.
    pub(super) async fn on_message(
        &mut self,
        speaker: Option<NestedAgentId>,
        message: SessionMessage,
    ) {
        let Some(nested_id @ NestedAgentId::Session(id)) = &speaker else {
            return;
        };
        let SessionMessage {
            sender,
            recipient,
            text,
            is_whole,
        } = message;
        let Some(nested) = self
            .conversation
            .nested_agents
            .0
            .get_mut(nested_id)
            .filter(|_| !text.is_empty())
        else {
            return;
        };
        let mirrored = self.mirrors.get(nested_id);
        if sender.as_ref() == Some(id) {
            let parent = match &nested.parent {
                Some(NestedAgentId::Session(parent)) => parent,
                _ => &self.conversation.id,
            };
            if recipient.as_ref() == Some(parent) {
                let gap = if mirrored.is_some_and(|it| it.has_answered) {
                    "\n\n"
                } else {
                    ""
                };
                self.emit(&speaker, AgentEvent::Text(format!("{gap}{text}")))
                    .await;
            }
        } else if mirrored.is_none() && is_whole {
            nested.task.prompt = text;
            self.mirror_of(nested_id).await;
        } else if mirrored.is_none() && nested.task.prompt.len() < MAX_STREAMED_PROMPT_BYTES {
            nested.task.prompt += &text;
        }
    }

    /// Ends the subagent that this call started, whose answer may be only in the call's result.
    pub(super) async fn end_tagged(&mut self, session: &SessionId, call: &ToolCall) {
        // Tags name calls of the agent's own session, and another session may use the same ids.
        if *session != self.conversation.id {
            return;
        }
        let nested_id = NestedAgentId::Tagged(call.tool_call_id.clone());
        if let Some(mirrored) = self.mirrors.get(&nested_id).filter(|it| !it.has_answered) {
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
        self.end_mirror(&nested_id, outcome, NestedState::Working)
            .await;
        if self
            .conversation
            .nested_agents
            .0
            .values()
            .all(|it| it.parent.as_ref() != Some(&nested_id))
        {
            self.conversation.nested_agents.0.remove(&nested_id);
        }
    }
}

fn task_of(call: Option<&ToolCall>, meta: &VendorMeta) -> Task {
    let input = call.and_then(|call| call.raw_input.as_ref());
    let given = |key: &str| input?[key].as_str();
    let agent = meta.subagent_name.as_deref().or(given("subagent_type"));
    let description = given("description").or(call.map(|call| &*call.title));
    let mut task = Task::new(
        one_line(agent.unwrap_or("subagent")),
        one_line(description.unwrap_or("Work in the background")),
        given("prompt").unwrap_or_default(),
    );
    task.tool_call_id = call.map(|call| call.tool_call_id.clone());
    task
}
