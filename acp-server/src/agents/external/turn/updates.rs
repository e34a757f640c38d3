//! Turns `session/update` into events of whoever spoke.

use acp_schema::{ContentBlock, EmbeddedResourceResource, Notice, SessionId, UsageUpdate};
use event_converter::{AgentEvent, Usage, one_line};
use serde_json::Value;

use super::nested::NestedAgentId;
use super::{Role, Turn};
use crate::acp_client::wire::{self, take};

impl Turn<'_> {
    pub(super) async fn on_update(&mut self, mut params: Value) {
        let mut update = take(&mut params, "update");
        let (Value::String(session), Value::String(kind)) = (
            take(&mut params, "sessionId"),
            take(&mut update, "sessionUpdate"),
        ) else {
            return;
        };
        let session = SessionId::new(session);
        let Some(speaker) = self.speaker_of(&session, &update) else {
            return;
        };
        self.cx.scope.heartbeat();
        let event = match &*kind {
            "agent_message_chunk" => self.message_chunk(&speaker, update).map(AgentEvent::Text),
            "agent_thought_chunk" => text_of(take(&mut update, "content")).map(AgentEvent::Thought),
            "plan" => wire::read(update).map(AgentEvent::Plan),
            "notice" => wire::read(update).map(notice),
            "usage_update" if speaker.is_none() => wire::read(update).map(|it| self.usage(it)),
            "session_info_update"
                if speaker.is_none() && matches!(self.role, Role::Lead { .. }) =>
            {
                update["title"]
                    .as_str()
                    .map(one_line)
                    .filter(|it| !it.is_empty())
                    .map(AgentEvent::Titled)
            }
            "tool_call" | "tool_call_update" => {
                return self
                    .on_tool_call(session, speaker, update, kind == "tool_call")
                    .await;
            }
            "subagent_update" => return self.on_subagent(speaker, &update).await,
            "session_message" | "session_message_chunk" => {
                return self.on_message(speaker, update).await;
            }
            _ => None,
        };
        if let Some(event) = event {
            self.emit(&speaker, event).await;
        }
    }

    pub(super) async fn emit(&mut self, speaker: &Option<NestedAgentId>, event: AgentEvent) {
        match &event {
            AgentEvent::Text(text) | AgentEvent::Thought(text) | AgentEvent::Notice(text) => {
                self.text_bytes += text.len()
            }
            AgentEvent::ToolCallStart(_) => drop(self.messages.remove(speaker)),
            _ => {}
        }
        let Some(kin) = speaker else {
            return self.cx.scope.emit(event).await;
        };
        if let Some(mirrored) = self.mirror_of(kin).await {
            mirrored.has_answered = match event {
                AgentEvent::Text(_) => true,
                AgentEvent::ToolCallStart(_) => false,
                _ => mirrored.has_answered,
            };
            let scope = mirrored.cx.scope.clone();
            let _waiting = self.cx.scope.waiting();
            scope.emit(event).await;
        }
    }

    /// Events have no message ids, so a new message starts a new paragraph.
    fn message_chunk(
        &mut self,
        speaker: &Option<NestedAgentId>,
        mut chunk: Value,
    ) -> Option<String> {
        let text = text_of(take(&mut chunk, "content"))?;
        let Value::String(id) = take(&mut chunk, "messageId") else {
            return Some(text);
        };
        let earlier = self.messages.insert(speaker.clone(), id);
        let is_new = earlier.is_some_and(|it| self.messages.get(speaker) != Some(&it));
        Some(if is_new { format!("\n\n{text}") } else { text })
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
                // A total that falls has started again, as some do in a new process.
                if cost.amount >= before {
                    cost.amount -= before;
                }
                cost
            });
        usage.into()
    }
}

fn notice(notice: Notice) -> AgentEvent {
    AgentEvent::Notice(match notice.description {
        Some(more) => format!("{}: {more}", notice.title),
        None => notice.title,
    })
}

/// A content block as Markdown. `None` if it is empty.
pub(super) fn text_of(mut block: Value) -> Option<String> {
    let text = match take(&mut block, "text") {
        Value::String(text) => text,
        _ => match wire::read(block)? {
            ContentBlock::ResourceLink(link) => format!("[{}]({})", link.name, link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => file.text,
                _ => "[a file]".to_owned(),
            },
            ContentBlock::Image(_) => "[an image]".to_owned(),
            _ => "[an attachment]".to_owned(),
        },
    };
    Some(text).filter(|text| !text.is_empty())
}
