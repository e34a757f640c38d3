//! A reply while it arrives: its parts so far, and the events not yet handed on.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::conversation::{AssistantPart, ProviderSignature, Reasoning, ToolRequest};
use super::failure::Failure;
use super::history::fresh_id;
use super::model::{Finish, ModelEvent, Reply, TokenUsage};

pub(super) const MAX_REPLY_BYTES: usize = 64 << 20;

/// What a part counts for beyond its text, so that endless empty parts reach the limit too.
pub(super) const PART_OVERHEAD: usize = 1024;

/// Deltas that wait together are joined up to this size.
const MAX_JOINED_BYTES: usize = 16 << 10;

/// Names a part of one [`Draft`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct PartId(usize);

#[derive(Debug)]
pub(super) struct Draft {
    provider: String,
    parts: Vec<AssistantPart>,
    events: VecDeque<ModelEvent>,
    size: usize,
    has_refused: bool,
    /// Set once the server has said why the model stopped. Usage may still follow.
    pub(super) finish: Option<Finish>,
    pub(super) usage: Option<TokenUsage>,
    /// Whether the server has said that no frame follows.
    pub(super) closed: bool,
}

impl Draft {
    pub(super) fn new(provider: &str) -> Self {
        Self {
            provider: provider.to_owned(),
            parts: Vec::new(),
            events: VecDeque::new(),
            size: 0,
            has_refused: false,
            finish: None,
            usage: None,
            closed: false,
        }
    }

    /// Continues the text that the reply ends with, or starts some.
    pub(super) fn text(&mut self, delta: &str) {
        if delta.is_empty() {
            return;
        }
        let part = match self.parts.last() {
            Some(AssistantPart::Text { .. }) => PartId(self.parts.len() - 1),
            _ => self.open(AssistantPart::Text {
                text: String::new(),
            }),
        };
        self.append(part, delta);
    }

    /// Adds text by which the model declines, whatever finish reason follows.
    pub(super) fn refusal(&mut self, delta: &str) {
        self.has_refused |= !delta.is_empty();
        self.text(delta);
    }

    /// The unsealed reasoning that the reply ends with, started if there is none.
    pub(super) fn current_reasoning(&mut self) -> PartId {
        match self.parts.last() {
            Some(AssistantPart::Reasoning(Reasoning { seal: None, .. })) => {
                PartId(self.parts.len() - 1)
            }
            _ => self.open_reasoning(),
        }
    }

    pub(super) fn open_reasoning(&mut self) -> PartId {
        self.open(AssistantPart::Reasoning(Reasoning {
            text: String::new(),
            seal: None,
        }))
    }

    /// Starts a tool call. An empty or repeated id is replaced at the end.
    pub(super) fn open_call(&mut self, id: &str, name: &str, arguments: &str) -> PartId {
        self.hold(id.len() + name.len() + arguments.len());
        self.open(AssistantPart::ToolCall(ToolRequest {
            id: id.to_owned(),
            name: name.to_owned(),
            arguments: arguments.to_owned(),
            seal: None,
        }))
    }

    fn open(&mut self, part: AssistantPart) -> PartId {
        self.size += PART_OVERHEAD;
        self.parts.push(part);
        PartId(self.parts.len() - 1)
    }

    /// Extends a part: its text, or for a tool call its arguments.
    pub(super) fn append(&mut self, part: PartId, delta: &str) {
        if delta.is_empty() {
            return;
        }
        self.size += delta.len();
        // Events wait here only while more has already arrived, so joining them delays nothing.
        match (&mut self.parts[part.0], self.events.back_mut()) {
            (AssistantPart::Text { text }, Some(ModelEvent::Text(queued)))
            | (
                AssistantPart::Reasoning(Reasoning { text, .. }),
                Some(ModelEvent::Reasoning(queued)),
            ) if queued.len() + delta.len() <= MAX_JOINED_BYTES => {
                text.push_str(delta);
                queued.push_str(delta);
            }
            (AssistantPart::Text { text }, _) => {
                text.push_str(delta);
                self.events.push_back(ModelEvent::Text(delta.to_owned()));
            }
            (AssistantPart::Reasoning(reasoning), _) => {
                reasoning.text.push_str(delta);
                self.events
                    .push_back(ModelEvent::Reasoning(delta.to_owned()));
            }
            (AssistantPart::ToolCall(call), _) => {
                call.arguments.push_str(delta);
                self.progress();
            }
        }
    }

    /// A part's text, or for a tool call its arguments.
    pub(super) fn content(&self, part: PartId) -> &str {
        match &self.parts[part.0] {
            AssistantPart::Text { text } | AssistantPart::Reasoning(Reasoning { text, .. }) => text,
            AssistantPart::ToolCall(call) => &call.arguments,
        }
    }

    /// Replaces a call's streamed arguments with the server's final word, if it has one.
    pub(super) fn settle_arguments(&mut self, part: PartId, arguments: &str) {
        if let AssistantPart::ToolCall(call) = &mut self.parts[part.0]
            && !arguments.is_empty()
        {
            self.size = self.size - call.arguments.len() + arguments.len();
            arguments.clone_into(&mut call.arguments);
        }
    }

    /// Attaches what the provider wants back with this reasoning or call.
    pub(super) fn seal(&mut self, part: PartId, data: Value) {
        self.hold(data.to_string().len());
        if let AssistantPart::Reasoning(Reasoning { seal, .. })
        | AssistantPart::ToolCall(ToolRequest { seal, .. }) = &mut self.parts[part.0]
        {
            *seal = Some(ProviderSignature {
                provider: self.provider.clone(),
                data,
            });
        }
    }

    /// Accounts for unshown bytes of the reply, also those that a decoder still keeps.
    pub(super) fn hold(&mut self, bytes: usize) {
        self.size += bytes;
        self.progress();
    }

    fn progress(&mut self) {
        if self.events.is_empty() {
            self.events.push_back(ModelEvent::Progress);
        }
    }

    /// Records the server's end marker, which means `Stop` unless it gave another reason.
    pub(super) fn close(&mut self) {
        self.finish.get_or_insert(Finish::Stop);
        self.closed = true;
    }

    pub(super) fn check_size(&self) -> Result<(), Failure> {
        if self.size > MAX_REPLY_BYTES {
            return Err(Failure::TooLarge {
                what: "reply",
                limit: MAX_REPLY_BYTES,
            });
        }
        Ok(())
    }

    /// Whether the next event is one that further deltas could be joined to.
    pub(super) fn can_join(&self) -> bool {
        self.events.len() == 1 && self.events[0] != ModelEvent::Progress
    }

    pub(super) fn next_event(&mut self) -> Option<ModelEvent> {
        self.events.pop_front()
    }

    /// Takes the finished reply, with each call made to keep the promises of [`ToolRequest`].
    pub(super) fn take_reply(&mut self, finish: Finish) -> Result<Reply, Failure> {
        let mut parts = std::mem::take(&mut self.parts);
        parts.retain(|part| match part {
            AssistantPart::Reasoning(Reasoning { text, seal: None }) => !text.is_empty(),
            _ => true,
        });
        let mut ids = HashSet::new();
        for part in &mut parts {
            let AssistantPart::ToolCall(call) = part else {
                continue;
            };
            if call.name.is_empty() {
                return Err(Failure::Ambiguous("a tool call has no name"));
            }
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = fresh_id(&mut ids);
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
        Ok(Reply {
            parts,
            finish,
            usage: self.usage,
        })
    }
}
