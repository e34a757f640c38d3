//! A stored conversation in which every tool call has exactly one result.

use acp_schema::SessionId;
use serde::{Deserialize, Serialize};
use session_manager::{Scope, StoreError};

use crate::agents::conversation::{AssistantPart, Message, ToolResult};
use crate::agents::{Context, delegation};

const TOPIC: &str = "conversation";

const NO_RESULT: &str =
    "This call has no result: the work stopped first. It may or may not have run.";

/// How the conversation is stored. Variants may be added, but none renamed or removed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note<M = Message> {
    Message(M),
    /// A call of the last reply has started a child.
    Delegated {
        call_id: String,
        session_id: SessionId,
    },
}

#[derive(Debug)]
pub(super) struct History {
    scope: Scope,
    messages: Vec<Message>,
    unanswered: Vec<OpenCall>,
}

/// A call of the last reply that has no result yet.
#[derive(Debug)]
struct OpenCall {
    /// The result to give if it stays so.
    result: ToolResult,
    children: Vec<SessionId>,
}

impl History {
    /// The conversation as the store has it, which another process may have added to.
    pub(super) async fn load(cx: &Context) -> Result<Self, StoreError> {
        let mut history = Self {
            scope: cx.scope.clone(),
            messages: Vec::new(),
            unanswered: Vec::new(),
        };
        for note in cx.scope.recall(TOPIC).await? {
            match note {
                Note::Message(message) => history.add(message),
                Note::Delegated {
                    call_id,
                    session_id,
                } => {
                    let mut open = history.unanswered.iter_mut();
                    let call = open.find(|call| call.result.call_id == call_id);
                    call.into_iter()
                        .for_each(|call| call.children.push(session_id.clone()));
                }
            }
        }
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

    /// Providers refuse a call without a result and a result without a call,
    /// so this fills in the one and drops the other.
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
            self.unanswered.extend(parts.iter().filter_map(open_call));
        }
        self.messages.push(message);
    }
}

fn open_call(part: &AssistantPart) -> Option<OpenCall> {
    let AssistantPart::ToolCall(call) = part else {
        return None;
    };
    let result = ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        text: NO_RESULT.to_owned(),
        is_error: true,
    };
    let children = Vec::new();
    Some(OpenCall { result, children })
}
