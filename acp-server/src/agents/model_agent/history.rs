//! A stored conversation in which every tool call has exactly one result.

use acp_schema::{ContentBlock, SessionId};
use event_converter::AgentEvent;
use serde::{Deserialize, Serialize};
use session_manager::{Scope, StoreError};

use super::{prompt, tokens};
use crate::agents::{Context, delegation};
use crate::models::{AssistantPart, Message, ToolRequest, ToolResult};

const TOPIC: &str = "conversation";
/// What the model has been shown of files. `null` stands where it lost messages, and so all that.
pub(super) const SEEN_TOPIC: &str = "seen";

const NO_RESULT: &str =
    "This call has no result: the work stopped first. It may or may not have run.";

const REJECTED_RESULT: &str = "The call ran, but the model's provider refused its result.";

const REJECTED_IMAGES: &str = "\n\n[Only the user sees the images: your provider refused them.]";

const INHERITED: &str = "[All of the above is the conversation of the agent that gives you a \
    task. You are another agent: do only that task, which follows.]";

const UNKNOWN_NOTE: &str = "A newer acp-server stored a part of this conversation, which the \
    model does not get; upgrade to include it.";

/// How the conversation is stored. No variant is renamed or removed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note<M = Message> {
    Message(M),
    /// The next message is the prompt that opens a turn.
    Turn,
    /// The model refused, so the turn is left out from its prompt on.
    Refused,
    /// The provider refused the request, so what is new since the last reply is left out.
    Rejected,
    /// The provider refused the signatures, so those so far are left out.
    Unsigned,
    /// The provider may take no images, so those in the results so far are left out.
    WithoutImages,
    /// What the provider counted for the conversation so far, with the instructions and tools.
    Measured {
        tokens: u64,
    },
    /// The whole conversation from here on: a summary, and what was kept.
    Compacted {
        messages: Vec<M>,
        turn: usize,
    },
    /// A call of the last reply has started a child.
    Delegated {
        call_id: String,
        session_id: SessionId,
    },
    /// A kind that a later release added.
    #[serde(untagged)]
    Unknown(serde_json::Value),
}

#[derive(Debug)]
pub(super) struct History {
    scope: Scope,
    messages: Vec<Message>,
    /// Where the latest turn starts in `messages`.
    turn: usize,
    starts_with_summary: bool,
    /// A number of messages, and the provider's count of tokens for them.
    measured: Option<(usize, u64)>,
    unanswered: Vec<UnansweredCall>,
    /// Set when messages are left out, which may have held the text of files.
    pub(super) has_lost_messages: bool,
}

/// A call of the last reply that has no result yet.
#[derive(Debug)]
struct UnansweredCall {
    /// The result to use if none arrives.
    result: ToolResult,
    children: Vec<SessionId>,
}

impl History {
    fn new(scope: &Scope) -> Self {
        Self {
            scope: scope.clone(),
            messages: Vec::new(),
            turn: 0,
            starts_with_summary: false,
            measured: None,
            unanswered: Vec::new(),
            has_lost_messages: false,
        }
    }

    /// Stores the conversation of `parent` as the start of that of `child`, if that has none.
    /// Reasoning and signatures are for one model, and a call without a result would be refused.
    pub(super) async fn inherit(parent: &Scope, child: &Scope) -> Result<(), StoreError> {
        if !child.recall::<Note>(TOPIC).await?.is_empty() {
            return Ok(());
        }
        let mut history = Self::new(parent);
        (parent.recall(TOPIC).await?.into_iter()).for_each(|note| history.apply(note));
        history.drop_signatures();
        let mut open = Vec::from_iter(history.unanswered.iter().map(|it| &it.result.call_id));
        for message in history.messages.iter_mut().rev() {
            if let Message::Assistant { parts } = message {
                parts.retain(|part| match part {
                    AssistantPart::Text { .. } => true,
                    AssistantPart::Reasoning(_) => false,
                    AssistantPart::ToolCall(call) => !open.contains(&&call.id),
                });
                open.clear();
            }
        }
        let is_empty =
            |it: &Message| matches!(it, Message::Assistant { parts } if parts.is_empty());
        let kept = history.messages.into_iter().filter(|it| !is_empty(it));
        for message in kept.chain([Message::user(INHERITED)]) {
            child.remember(TOPIC, &Note::Message(message));
        }
        Ok(())
    }

    /// Loads the stored conversation, which another process may have extended.
    pub(super) async fn load(cx: &Context) -> Result<Self, StoreError> {
        let mut history = Self::new(&cx.scope);
        let notes: Vec<Note> = cx.scope.recall(TOPIC).await?;
        if notes.iter().any(|note| matches!(note, Note::Unknown(_))) {
            cx.scope.emit(AgentEvent::Notice(UNKNOWN_NOTE.into())).await;
        }
        notes.into_iter().for_each(|note| history.apply(note));
        for call in &mut history.unanswered {
            if let Some(verdict) = delegation::recover(&call.children, cx).await {
                (call.result.text, call.result.is_error) = (verdict.text, verdict.is_error);
            }
        }
        Ok(history)
    }

    /// Notes which child a call has started, so that the call has a result even after a kill.
    pub(super) fn note_child(scope: &Scope, call_id: &str, child: &SessionId) {
        let note: Note = Note::Delegated {
            call_id: call_id.to_owned(),
            session_id: child.clone(),
        };
        scope.remember(TOPIC, &note);
    }

    pub(super) fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Adds a message and stores it.
    pub(super) fn push(&mut self, message: Message) {
        let stored = self.messages.len();
        self.add(message);
        for message in &self.messages[stored..] {
            self.scope.remember(TOPIC, &Note::Message(message));
        }
    }

    /// Adds a message of the user, unless it has no content.
    pub(super) fn push_user(&mut self, content: Vec<ContentBlock>) {
        if !content.is_empty() {
            let parts = content.into_iter().map(prompt::to_part).collect();
            self.push(Message::User { parts });
        }
    }

    /// Opens a turn, whose prompt is the next message.
    pub(super) fn begin_turn(&mut self) {
        self.close_calls();
        self.record(Note::Turn);
    }

    /// Leaves out the turn, as the protocol asks after a refusal.
    pub(super) fn withdraw_turn(&mut self) {
        self.record(Note::Refused);
        self.note_loss();
    }

    /// Leaves out what is new since the last reply, which would fail every later request too.
    pub(super) fn withdraw_rejected(&mut self) {
        self.record(Note::Rejected);
        self.note_loss();
    }

    /// Leaves out all signatures so far, and says whether there were any.
    pub(super) fn withdraw_signatures(&mut self) -> bool {
        let had_any = self.drop_signatures();
        if had_any {
            self.scope.remember(TOPIC, &Note::<Message>::Unsigned);
        }
        had_any
    }

    /// Leaves out the images of all results so far, and says whether there were any.
    pub(super) fn withdraw_result_images(&mut self) -> bool {
        let had_any = self.drop_result_images();
        if had_any {
            self.scope.remember(TOPIC, &Note::<Message>::WithoutImages);
        }
        had_any
    }

    /// Records the provider's token count for the messages so far.
    pub(super) fn measure(&mut self, tokens: u64) {
        self.record(Note::Measured { tokens });
    }

    /// The size of the next request. `overhead` is an estimate of its instructions and tools.
    pub(super) fn tokens(&self, overhead: u64) -> u64 {
        let (counted, known) = self.measured.unwrap_or((0, overhead));
        known.saturating_add(tokens::in_messages(&self.messages[counted..]))
    }

    /// The index of the oldest message to keep within `budget` tokens, with calls and results
    /// paired. `None` if there is nothing before them that a summary could replace.
    pub(super) fn recent_start(&self, budget: u64) -> Option<usize> {
        let (mut start, mut size) = (self.messages.len(), 0);
        for (index, message) in self.messages.iter().enumerate().rev() {
            size += tokens::in_message(message);
            if size > budget {
                break;
            }
            if !matches!(message, Message::ToolResult(_)) {
                start = index;
            }
        }
        if start == self.turn + 1 {
            start = self.turn;
        }
        (start > usize::from(self.starts_with_summary)).then_some(start)
    }

    /// Puts `summary` in place of the messages before `start`. The turn's prompt stays word for word.
    pub(super) fn replace_before(&mut self, start: usize, summary: Message) {
        let prompt = self.messages[..start].get(self.turn);
        let kept = prompt.into_iter().chain(&self.messages[start..]).cloned();
        let note = Note::Compacted {
            messages: [summary].into_iter().chain(kept).collect(),
            turn: 1 + self.turn.saturating_sub(start),
        };
        self.scope.remember_only(TOPIC, &note);
        self.apply(note);
        self.note_loss();
    }

    fn note_loss(&mut self) {
        self.has_lost_messages = true;
        self.scope.remember_only(SEEN_TOPIC, &());
    }

    fn record(&mut self, note: Note) {
        self.scope.remember(TOPIC, &note);
        self.apply(note);
    }

    fn apply(&mut self, note: Note) {
        match note {
            Note::Message(message) => self.add(message),
            Note::Turn => self.turn = self.messages.len(),
            Note::Refused => self.truncate(self.turn),
            Note::Measured { tokens } => self.measured = Some((self.messages.len(), tokens)),
            Note::Compacted { messages, turn } => {
                self.truncate(0);
                (self.messages, self.turn) = (messages, turn);
                self.starts_with_summary = true;
            }
            Note::Unknown(_) => {}
            Note::Rejected => self.drop_rejected(),
            Note::Unsigned => _ = self.drop_signatures(),
            Note::WithoutImages => _ = self.drop_result_images(),
            Note::Delegated {
                call_id,
                session_id,
            } => {
                let mut open = self.unanswered.iter_mut();
                if let Some(call) = open.find(|call| call.result.call_id == call_id) {
                    call.children.push(session_id);
                }
            }
        }
    }

    fn drop_signatures(&mut self) -> bool {
        let parts = self.messages.iter_mut().flat_map(|message| match message {
            Message::Assistant { parts } => &mut parts[..],
            _ => &mut [],
        });
        parts
            .filter_map(|part| part.signature_mut()?.take())
            .count()
            > 0
    }

    fn drop_result_images(&mut self) -> bool {
        let mut had_any = false;
        for message in &mut self.messages {
            if let Message::ToolResult(result) = message
                && !std::mem::take(&mut result.images).is_empty()
            {
                result.text += REJECTED_IMAGES;
                had_any = true;
            }
        }
        had_any
    }

    /// Prompts are the likelier cause, so results are replaced only if there is no new prompt.
    fn drop_rejected(&mut self) {
        let is_prompt = |message: &&Message| matches!(message, Message::User { .. });
        let said = self.messages.iter().skip(self.starts_with_summary.into());
        let prompts = said.rev().take_while(is_prompt).count();
        if prompts > 0 {
            return self.truncate(self.messages.len() - prompts);
        }
        for message in self.messages.iter_mut().rev() {
            let Message::ToolResult(result) = message else {
                break;
            };
            REJECTED_RESULT.clone_into(&mut result.text);
            result.images.clear();
        }
    }

    fn truncate(&mut self, length: usize) {
        self.messages.truncate(length);
        self.unanswered.clear();
        self.turn = self.turn.min(length);
        self.measured = self
            .measured
            .filter(|(counted, _)| *counted <= length && length > 0);
    }

    /// Gives each unanswered call its default result.
    fn close_calls(&mut self) {
        while let Some(open) = self.unanswered.first() {
            self.push(Message::ToolResult(open.result.clone()));
        }
    }

    /// Providers refuse a call without a result and a result without a call,
    /// so this adds missing results and drops unmatched results.
    fn add(&mut self, message: Message) {
        if let Message::ToolResult(result) = &message {
            let mut open = self.unanswered.iter();
            let Some(open) = open.position(|open| open.result.call_id == result.call_id) else {
                return;
            };
            self.unanswered.remove(open);
        } else {
            let missing = self.unanswered.drain(..).map(|open| open.result);
            self.messages.extend(missing.map(Message::ToolResult));
        }
        if let Message::Assistant { parts } = &message {
            let calls = parts.iter().filter_map(AssistantPart::call);
            self.unanswered.extend(calls.map(unanswered_call));
        }
        self.messages.push(message);
    }
}

fn unanswered_call(call: &ToolRequest) -> UnansweredCall {
    let result = ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        text: NO_RESULT.to_owned(),
        is_error: true,
        images: Vec::new(),
    };
    let children = Vec::new();
    UnansweredCall { result, children }
}
