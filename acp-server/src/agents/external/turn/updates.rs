//! Turns the agent's updates into events of the agent or of one of its own subagents.

use acp_schema::{SessionId, UsageUpdate};
use event_converter::{AgentEvent, Usage};

use super::{ExternalTurn, Role};
use crate::acp_client::incoming::Update;
use crate::acp_client::vendors::VendorMeta;
use crate::agents::external::nested_agents::NestedAgentId;

impl ExternalTurn<'_> {
    pub(super) async fn on_update(&mut self, session: SessionId, update: Update, meta: VendorMeta) {
        let Some(speaker) = self.speaker_of(&session, &meta) else {
            return;
        };
        self.cx.scope.heartbeat();
        let is_lead = speaker.is_none() && matches!(self.role, Role::Lead { .. });
        let event = match update {
            Update::Text { text, message_id } => {
                if speaker.is_none() {
                    self.open_announced_mirrors().await;
                }
                AgentEvent::Text(self.message_chunk(&speaker, text, message_id))
            }
            Update::Thought(text) => AgentEvent::Thought(text),
            Update::Plan(plan) => AgentEvent::Plan(plan),
            Update::Notice(text) => AgentEvent::Notice(text),
            Update::Usage(usage) if speaker.is_none() => self.usage(usage),
            Update::Title(title) if is_lead => AgentEvent::Titled(title),
            Update::ToolCall { change, is_start } => {
                // Its model calls cannot be held back, but a new call shows that it works on.
                if is_start && !self.cx.may_spend().await {
                    return;
                }
                return self
                    .on_tool_call(session, speaker, change, meta, is_start)
                    .await;
            }
            Update::Subagent(update) => return self.on_subagent(speaker, update).await,
            Update::Message(message) => return self.on_message(speaker, message).await,
            Update::Usage(_) | Update::Title(_) | Update::Other => return,
        };
        self.emit(&speaker, event).await;
    }

    pub(super) async fn emit(&mut self, speaker: &Option<NestedAgentId>, mut event: AgentEvent) {
        self.show_workspace_paths(&mut event);
        match &event {
            AgentEvent::Text(text) | AgentEvent::Thought(text) | AgentEvent::Notice(text) => {
                self.text_bytes += text.len();
                self.has_advanced |= self.calls.values().all(|call| call.speaker != *speaker);
            }
            AgentEvent::ToolCallStart(_) => drop(self.messages.remove(speaker)),
            _ => {}
        }
        let Some(nested_id) = speaker else {
            return self.cx.emit(event).await;
        };
        if let Some(mirrored) = self.mirror_of(nested_id).await {
            mirrored.has_answered = match event {
                AgentEvent::Text(_) => true,
                AgentEvent::ToolCallStart(_) => false,
                _ => mirrored.has_answered,
            };
            let cx = mirrored.cx.clone();
            let _waiting = self.cx.scope.waiting();
            cx.emit(event).await;
        }
    }

    /// Events have no message ids, so a new message starts a new paragraph.
    fn message_chunk(
        &mut self,
        speaker: &Option<NestedAgentId>,
        text: String,
        message_id: Option<String>,
    ) -> String {
        let Some(id) = message_id else {
            return text;
        };
        let earlier = self.messages.insert(speaker.clone(), id);
        let is_new = earlier.is_some_and(|it| self.messages.get(speaker) != Some(&it));
        if is_new { format!("\n\n{text}") } else { text }
    }

    /// The cost includes that of the agent's own subagents, so theirs is never added.
    fn usage(&mut self, update: UsageUpdate) -> AgentEvent {
        let mut usage = Usage::default();
        usage.context = Some((update.used, update.size));
        usage.cost = update
            .cost
            .filter(|cost| cost.amount >= 0.0)
            .map(|mut cost| {
                let before = std::mem::replace(&mut self.conversation.cost, cost.amount);
                // A lower total means that the agent counts from zero again, as some do in a new process.
                if cost.amount >= before {
                    cost.amount -= before;
                }
                cost
            });
        self.has_cost |= usage.cost.is_some();
        usage.into()
    }
}
