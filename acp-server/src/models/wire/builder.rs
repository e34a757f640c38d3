//! Builds a reply as it arrives, and queues an event for each delta.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::error::AttemptError;
use super::think_tags::ThinkTags;
use super::turns::fresh_id;
use crate::models::{
    AssistantPart, Finish, ModelEvent, ModelReply, ProviderSignature, Reasoning, TokenUsage,
    ToolRequest,
};

const MAX_REPLY_BYTES: usize = 64 << 20;

/// Added to each part's size, so that endless empty parts reach the limit too.
pub(crate) const PART_OVERHEAD: usize = 1024;

/// Queued deltas are joined up to this size.
const MAX_JOINED_BYTES: usize = 16 << 10;

/// Names a part of one [`ReplyBuilder`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PartId(usize);

#[derive(Debug, Default)]
pub(crate) struct ReplyBuilder {
    provider: String,
    parts: Vec<AssistantPart>,
    events: VecDeque<ModelEvent>,
    size: usize,
    has_refused: bool,
    think_tags: ThinkTags,
    /// The latest text part, and whether its message has ended.
    message: Option<(PartId, bool)>,
    pub(crate) refusal_reason: String,
    /// Set once the server has said why the model stopped. Usage may still follow.
    pub(crate) finish: Option<Finish>,
    pub(crate) usage: Option<TokenUsage>,
    /// Whether the server has said that no frame follows.
    pub(crate) closed: bool,
}

impl ReplyBuilder {
    pub(crate) fn new(provider: &str) -> Self {
        Self {
            provider: provider.to_owned(),
            ..Self::default()
        }
    }

    /// Adds to the answer, or to the reasoning in the tags that it starts with.
    pub(crate) fn text(&mut self, delta: &str) {
        if self.think_tags.is_done() {
            return self.answer(delta);
        }
        let sorted = self.think_tags.push(delta);
        self.add_sorted(sorted);
    }

    fn add_sorted(&mut self, (reasoning, answer): (String, String)) {
        if !reasoning.is_empty() {
            let part = self.current_reasoning();
            self.append(part, &reasoning);
        }
        self.answer(&answer);
    }

    fn flush_text(&mut self) {
        let held = self.think_tags.flush();
        self.add_sorted(held);
    }

    fn answer(&mut self, delta: &str) {
        let part = match self.message {
            _ if delta.is_empty() => return,
            Some((part, false)) if part.0 + 1 == self.parts.len() => part,
            earlier => {
                let part = self.open(AssistantPart::text(String::new()));
                if matches!(earlier, Some((_, true))) {
                    self.append(part, "\n\n");
                }
                part
            }
        };
        self.message = Some((part, false));
        self.append(part, delta);
    }

    /// Ends a message, which `mark` may name the phase of. Later text starts a new paragraph.
    pub(crate) fn end_message(&mut self, mark: &str) {
        self.flush_text();
        if let Some((part, has_ended @ false)) = &mut self.message
            && let AssistantPart::Text { phase, .. } = &mut self.parts[part.0]
        {
            (*phase, *has_ended) = ((!mark.is_empty()).then(|| mark.to_owned()), true);
            self.size += mark.len();
        }
    }

    /// Adds text by which the model declines, whatever finish reason follows.
    pub(crate) fn refusal(&mut self, delta: &str) {
        self.has_refused |= !delta.is_empty();
        self.text(delta);
    }

    /// The last part if it is unsigned reasoning, or else a new reasoning part.
    pub(crate) fn current_reasoning(&mut self) -> PartId {
        match self.parts.last() {
            Some(AssistantPart::Reasoning(Reasoning {
                signature: None, ..
            })) => PartId(self.parts.len() - 1),
            _ => self.open_reasoning(),
        }
    }

    pub(crate) fn open_reasoning(&mut self) -> PartId {
        self.open(AssistantPart::Reasoning(Reasoning::default()))
    }

    /// Starts a tool call. An empty or repeated id is replaced at the end.
    pub(crate) fn open_call(&mut self, id: &str, name: &str, arguments: &str) -> PartId {
        self.flush_text();
        self.count_bytes(id.len() + name.len() + arguments.len());
        self.open(AssistantPart::ToolCall(ToolRequest::new(
            id, name, arguments,
        )))
    }

    fn open(&mut self, part: AssistantPart) -> PartId {
        self.size += PART_OVERHEAD;
        self.parts.push(part);
        PartId(self.parts.len() - 1)
    }

    /// Extends a part: its text, or for a tool call its arguments.
    pub(crate) fn append(&mut self, part: PartId, delta: &str) {
        if delta.is_empty() {
            return;
        }
        self.size += delta.len();
        // Events stay queued only while more has already arrived, so joining them delays nothing.
        let (text, event): (_, fn(String) -> ModelEvent) = match &mut self.parts[part.0] {
            AssistantPart::Text { text, .. } => (text, ModelEvent::Text),
            AssistantPart::Reasoning(reasoning) => (&mut reasoning.text, ModelEvent::Reasoning),
            AssistantPart::ToolCall(call) => {
                call.arguments.push_str(delta);
                return self.progress();
            }
        };
        text.push_str(delta);
        match (self.events.back_mut(), &self.parts[part.0]) {
            (Some(ModelEvent::Text(queued)), AssistantPart::Text { .. })
            | (Some(ModelEvent::Reasoning(queued)), AssistantPart::Reasoning(_))
                if queued.len() + delta.len() <= MAX_JOINED_BYTES =>
            {
                queued.push_str(delta)
            }
            _ => self.events.push_back(event(delta.to_owned())),
        }
    }

    /// A part's text, or for a tool call its arguments.
    pub(crate) fn content(&self, part: PartId) -> &str {
        match &self.parts[part.0] {
            AssistantPart::Text { text, .. } | AssistantPart::Reasoning(Reasoning { text, .. }) => {
                text
            }
            AssistantPart::ToolCall(call) => &call.arguments,
        }
    }

    /// Replaces a call's streamed arguments with the server's final ones, unless those are empty.
    pub(crate) fn replace_arguments(&mut self, part: PartId, arguments: &str) {
        if let AssistantPart::ToolCall(call) = &mut self.parts[part.0]
            && !arguments.is_empty()
        {
            self.size = self.size - call.arguments.len() + arguments.len();
            arguments.clone_into(&mut call.arguments);
        }
    }

    /// Attaches what the provider wants back with this reasoning or call.
    pub(crate) fn sign(&mut self, part: PartId, data: Value) {
        self.count_bytes(data.to_string().len());
        if let Some(signature) = self.parts[part.0].signature_mut() {
            *signature = Some(ProviderSignature {
                provider: self.provider.clone(),
                data,
            });
        }
    }

    /// Counts bytes that are not shown towards the size limit, including a decoder's buffers.
    pub(crate) fn count_bytes(&mut self, bytes: usize) {
        self.size += bytes;
        self.progress();
    }

    pub(crate) fn progress(&mut self) {
        if self.events.is_empty() {
            self.events.push_back(ModelEvent::Progress);
        }
    }

    /// Records the server's end marker, which means `Stop` unless it gave another reason.
    pub(crate) fn close(&mut self) {
        self.finish.get_or_insert(Finish::Stop);
        self.closed = true;
    }

    pub(crate) fn check_size(&self) -> Result<(), AttemptError> {
        if self.size > MAX_REPLY_BYTES {
            return Err(AttemptError::TooLarge("reply", MAX_REPLY_BYTES));
        }
        Ok(())
    }

    /// Whether the next event is one that further deltas could be joined to.
    pub(crate) fn can_join(&self) -> bool {
        self.events.len() == 1 && self.events[0] != ModelEvent::Progress
    }

    pub(crate) fn next_event(&mut self) -> Option<ModelEvent> {
        self.events.pop_front()
    }

    /// Takes the finished reply, and repairs each call to meet the invariants of [`ToolRequest`].
    pub(crate) fn take_reply(&mut self, finish: Finish) -> Result<ModelReply, AttemptError> {
        self.flush_text();
        let mut parts = std::mem::take(&mut self.parts);
        parts.retain(|part| *part != AssistantPart::Reasoning(Reasoning::default()));
        let mut ids = HashSet::new();
        for part in &mut parts {
            let AssistantPart::ToolCall(call) = part else {
                continue;
            };
            if call.name.is_empty() {
                return Err(AttemptError::Ambiguous("a tool call has no name"));
            }
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = fresh_id(&mut ids);
                // Gemini's own id is kept in the signature, and would be sent back twice.
                if let Some(Value::Object(data)) = call.signature.as_mut().map(|it| &mut it.data) {
                    data.remove("id");
                }
            }
            if call.arguments.trim().is_empty() {
                "{}".clone_into(&mut call.arguments);
            }
        }
        let finish = if self.has_refused {
            Finish::Refusal
        } else {
            finish
        };
        Ok(ModelReply {
            parts,
            finish,
            usage: self.usage,
            refusal_reason: std::mem::take(&mut self.refusal_reason),
        })
    }
}
