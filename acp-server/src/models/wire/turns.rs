//! Puts a conversation in the shape that the strictest provider asks for.
//!
//! What a message becomes depends only on the messages before it, so each
//! request starts with the bytes of the last and providers' caches keep working.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use crate::models::{AssistantPart, Message, ProviderSignature, ToolRequest, ToolResult, UserPart};

/// Replaces a blank prompt.
static EMPTY_PROMPT: LazyLock<UserPart> = LazyLock::new(|| UserPart::Text {
    text: "(empty message)".to_owned(),
});

/// User and assistant turns alternate, and neither is ever empty.
#[derive(Debug)]
pub(crate) enum WireTurn<'a> {
    /// The results of the turn before, in the order of its calls, and then what the user said.
    User {
        results: Vec<WireResult<'a>>,
        parts: Vec<&'a UserPart>,
    },
    Assistant(Vec<WireOutput<'a>>),
}

#[derive(Debug)]
pub(crate) enum WireOutput<'a> {
    Text {
        text: &'a str,
        phase: Option<&'a str>,
    },
    /// Only reasoning that this provider signed; other reasoning is left out.
    Reasoning {
        text: &'a str,
        signature: &'a Value,
    },
    Call(WireCall<'a>),
}

#[derive(Debug, Clone)]
pub(crate) struct WireCall<'a> {
    /// Unique in the whole conversation.
    pub(crate) id: String,
    /// Of letters, digits, `_` and `-`, whatever the model made up.
    pub(crate) name: String,
    /// Null unless this provider signed the call.
    pub(crate) signature: &'a Value,
    arguments: &'a str,
}

#[derive(Debug)]
pub(crate) struct WireResult<'a> {
    pub(crate) call: WireCall<'a>,
    pub(crate) text: &'a str,
    pub(crate) images: &'a [UserPart],
    pub(crate) is_error: bool,
}

impl<'a> WireCall<'a> {
    /// The arguments as an object. Servers refuse anything else, so a malformed text is wrapped.
    pub(crate) fn arguments(&self) -> Value {
        match self.parsed_arguments() {
            Some(object) => object.into(),
            None if self.arguments.trim().is_empty() => json!({}),
            None => json!({ "invalid_arguments": self.arguments }),
        }
    }

    /// The arguments as text, in the model's own spelling where that is valid.
    pub(crate) fn arguments_text(&self) -> Cow<'a, str> {
        match self.parsed_arguments() {
            Some(_) => self.arguments.into(),
            None => self.arguments().to_string().into(),
        }
    }

    fn parsed_arguments(&self) -> Option<Map<String, Value>> {
        serde_json::from_str(self.arguments).ok()
    }
}

/// The turns of `messages` for `provider`. Call ids that fail `accepts_id` are replaced.
pub(crate) fn turns<'a>(
    messages: &'a [Message],
    provider: &str,
    accepts_id: fn(&str) -> bool,
) -> Vec<WireTurn<'a>> {
    let mut history = TurnsBuilder {
        provider,
        accepts_id,
        turns: Vec::new(),
        ids: HashSet::new(),
    };
    for (position, message) in messages.iter().enumerate() {
        match message {
            Message::User { parts } => history.add_user(parts),
            Message::Assistant { parts } => history.add_assistant(parts, &messages[position + 1..]),
            Message::ToolResult(_) => {}
        }
    }
    history.turns
}

struct TurnsBuilder<'a, 'p> {
    provider: &'p str,
    accepts_id: fn(&str) -> bool,
    turns: Vec<WireTurn<'a>>,
    ids: HashSet<String>,
}

impl<'a> TurnsBuilder<'a, '_> {
    fn add_user(&mut self, parts: &'a [UserPart]) {
        let is_blank = |part: &UserPart| part.text().is_some_and(|text| text.trim().is_empty());
        let mut inputs: Vec<_> = parts.iter().filter(|part| !is_blank(part)).collect();
        if inputs.is_empty() {
            inputs.push(&EMPTY_PROMPT);
        }
        match self.turns.last_mut() {
            Some(WireTurn::User { parts, .. }) => parts.append(&mut inputs),
            _ => self.turns.push(WireTurn::User {
                results: Vec::new(),
                parts: inputs,
            }),
        }
    }

    fn add_assistant(&mut self, parts: &'a [AssistantPart], later: &'a [Message]) {
        let answers = results_by_id(later);
        let (mut outputs, mut results) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                AssistantPart::Text { text, phase } => {
                    let phase = phase.as_deref();
                    outputs.extend(unless_blank(text).map(|text| WireOutput::Text { text, phase }))
                }
                AssistantPart::Reasoning(reasoning) => {
                    let signature = self.own_signature(reasoning.signature.as_ref());
                    outputs.extend(signature.map(|signature| WireOutput::Reasoning {
                        text: &reasoning.text,
                        signature,
                    }));
                }
                AssistantPart::ToolCall(request) => {
                    let call = self.call(request);
                    let answer = answers.get(request.id.as_str());
                    results.push(WireResult {
                        call: call.clone(),
                        text: answer
                            .and_then(|answer| unless_blank(&answer.text))
                            .unwrap_or("(no output)"),
                        images: answer.map_or(&[], |answer| &answer.images),
                        is_error: answer.is_none_or(|answer| answer.is_error),
                    });
                    outputs.push(WireOutput::Call(call));
                }
            }
        }
        if without_trailing_reasoning(&outputs).is_empty() {
            return;
        }
        match self.turns.last_mut() {
            Some(WireTurn::Assistant(earlier)) => earlier.append(&mut outputs),
            _ => self.turns.push(WireTurn::Assistant(outputs)),
        }
        if !results.is_empty() {
            self.turns.push(WireTurn::User {
                results,
                parts: Vec::new(),
            });
        }
    }

    fn call(&mut self, request: &'a ToolRequest) -> WireCall<'a> {
        let keeps_id = (self.accepts_id)(&request.id) && self.ids.insert(request.id.clone());
        let plain = |c| if is_plain(c) { c } else { '_' };
        WireCall {
            id: if keeps_id {
                request.id.clone()
            } else {
                fresh_id(&mut self.ids)
            },
            name: request.name.chars().map(plain).take(64).collect(),
            signature: self
                .own_signature(request.signature.as_ref())
                .unwrap_or(&Value::Null),
            arguments: &request.arguments,
        }
    }

    fn own_signature(&self, signature: Option<&'a ProviderSignature>) -> Option<&'a Value> {
        signature
            .filter(|signature| signature.provider == self.provider)
            .map(|signature| &signature.data)
    }
}

/// What the user said, after the images of `results`, for an API that takes none in a result.
pub(crate) fn after_images<'a>(
    results: &[WireResult<'a>],
    parts: Vec<&'a UserPart>,
) -> Vec<&'a UserPart> {
    static LABEL: LazyLock<UserPart> = LazyLock::new(|| UserPart::Text {
        text: "The images that the tools returned:".to_owned(),
    });
    let mut images = results.iter().flat_map(|result| result.images).peekable();
    let label = images.peek().map(|_| &*LABEL);
    label.into_iter().chain(images).chain(parts).collect()
}

/// Leaves out reasoning that led to nothing, which some providers refuse.
pub(crate) fn without_trailing_reasoning<'o, 'a>(
    mut outputs: &'o [WireOutput<'a>],
) -> &'o [WireOutput<'a>] {
    while let [earlier @ .., WireOutput::Reasoning { .. }] = outputs {
        outputs = earlier;
    }
    outputs
}

/// The results up to the next reply.
pub(crate) fn results_by_id(messages: &[Message]) -> HashMap<&str, &ToolResult> {
    messages
        .iter()
        .take_while(|message| !matches!(message, Message::Assistant { .. }))
        .filter_map(|message| match message {
            Message::ToolResult(result) => Some((result.call_id.as_str(), result)),
            _ => None,
        })
        .collect()
}

/// Makes and records an id that is not `taken`. All providers accept nine letters and digits.
pub(crate) fn fresh_id(taken: &mut HashSet<String>) -> String {
    let mut number = taken.len();
    loop {
        let id = format!("call{number:05}");
        if taken.insert(id.clone()) {
            return id;
        }
        number += 1;
    }
}

/// Whether every provider allows this character in a name.
pub(crate) fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(crate) fn unless_blank(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim_start().is_empty())
}
