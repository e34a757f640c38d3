//! Puts a conversation in the shape that the strictest provider asks for.
//!
//! What a message becomes depends only on the messages before it, so each
//! request starts with the bytes of the last and providers' caches keep working.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::conversation::{
    AssistantPart, Message, ProviderSignature, ToolRequest, ToolResult, UserPart,
};

/// User and assistant turns alternate, and neither is ever empty.
#[derive(Debug)]
pub(super) enum Turn<'a> {
    /// The results of the turn before, in the order of its calls, and then what the user said.
    User {
        results: Vec<Outcome<'a>>,
        parts: Vec<Input<'a>>,
    },
    Assistant(Vec<Output<'a>>),
}

#[derive(Debug)]
pub(super) enum Input<'a> {
    Text(&'a str),
    Image { mime_type: &'a str, base64: &'a str },
}

#[derive(Debug)]
pub(super) enum Output<'a> {
    Text(&'a str),
    /// Only reasoning that this provider sealed; other reasoning is left out.
    Reasoning {
        text: &'a str,
        seal: &'a Value,
    },
    Call(Call<'a>),
}

#[derive(Debug, Clone)]
pub(super) struct Call<'a> {
    /// Unique in the whole conversation.
    pub(super) id: String,
    /// Of letters, digits, `_` and `-`, whatever the model made up.
    pub(super) name: String,
    /// Null unless this provider sealed the call.
    pub(super) seal: &'a Value,
    arguments: &'a str,
}

#[derive(Debug)]
pub(super) struct Outcome<'a> {
    pub(super) call: Call<'a>,
    pub(super) text: &'a str,
    pub(super) is_error: bool,
}

impl<'a> Call<'a> {
    /// The arguments as an object. Servers refuse anything else, so a malformed text is wrapped.
    pub(super) fn arguments(&self) -> Value {
        self.parsed_arguments()
            .map_or_else(|| self.wrapped_arguments(), Value::Object)
    }

    /// The same as text, in the model's own spelling where that is valid.
    pub(super) fn arguments_text(&self) -> Cow<'a, str> {
        match self.parsed_arguments() {
            Some(_) => self.arguments.into(),
            None => self.wrapped_arguments().to_string().into(),
        }
    }

    fn parsed_arguments(&self) -> Option<Map<String, Value>> {
        serde_json::from_str(self.arguments).ok()
    }

    fn wrapped_arguments(&self) -> Value {
        match self.arguments.trim() {
            "" => json!({}),
            _ => json!({ "invalid_arguments": self.arguments }),
        }
    }
}

/// The turns of `messages` for `provider`. Call ids that fail `accepts_id` are replaced.
pub(super) fn turns<'a>(
    messages: &'a [Message],
    provider: &str,
    accepts_id: fn(&str) -> bool,
) -> Vec<Turn<'a>> {
    let mut history = History {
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

struct History<'a, 'p> {
    provider: &'p str,
    accepts_id: fn(&str) -> bool,
    turns: Vec<Turn<'a>>,
    ids: HashSet<String>,
}

impl<'a> History<'a, '_> {
    fn add_user(&mut self, parts: &'a [UserPart]) {
        let mut inputs: Vec<_> = parts
            .iter()
            .filter_map(|part| match part {
                UserPart::Text { text } => unless_blank(text).map(Input::Text),
                UserPart::Image { mime_type, base64 } => Some(Input::Image { mime_type, base64 }),
            })
            .collect();
        if inputs.is_empty() {
            inputs.push(Input::Text("(empty message)"));
        }
        match self.turns.last_mut() {
            Some(Turn::User { parts, .. }) => parts.append(&mut inputs),
            _ => self.turns.push(Turn::User {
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
                AssistantPart::Text { text } => {
                    outputs.extend(unless_blank(text).map(Output::Text))
                }
                AssistantPart::Reasoning(reasoning) => {
                    let seal = self.own(reasoning.seal.as_ref());
                    outputs.extend(seal.map(|seal| Output::Reasoning {
                        text: &reasoning.text,
                        seal,
                    }));
                }
                AssistantPart::ToolCall(request) => {
                    let call = self.call(request);
                    let answer = answers.get(request.id.as_str());
                    results.push(Outcome {
                        call: call.clone(),
                        text: answer
                            .and_then(|answer| unless_blank(&answer.text))
                            .unwrap_or("(no output)"),
                        is_error: answer.is_none_or(|answer| answer.is_error),
                    });
                    outputs.push(Output::Call(call));
                }
            }
        }
        if without_trailing_reasoning(&outputs).is_empty() {
            return;
        }
        match self.turns.last_mut() {
            Some(Turn::Assistant(earlier)) => earlier.append(&mut outputs),
            _ => self.turns.push(Turn::Assistant(outputs)),
        }
        if !results.is_empty() {
            self.turns.push(Turn::User {
                results,
                parts: Vec::new(),
            });
        }
    }

    fn call(&mut self, request: &'a ToolRequest) -> Call<'a> {
        let keeps_id = (self.accepts_id)(&request.id) && self.ids.insert(request.id.clone());
        let plain = |c| if is_plain(c) { c } else { '_' };
        Call {
            id: if keeps_id {
                request.id.clone()
            } else {
                fresh_id(&mut self.ids)
            },
            name: request.name.chars().map(plain).take(64).collect(),
            seal: self.own(request.seal.as_ref()).unwrap_or(&Value::Null),
            arguments: &request.arguments,
        }
    }

    fn own(&self, seal: Option<&'a ProviderSignature>) -> Option<&'a Value> {
        seal.filter(|seal| seal.provider == self.provider)
            .map(|seal| &seal.data)
    }
}

/// Leaves out reasoning that led to nothing, which some providers refuse.
pub(super) fn without_trailing_reasoning<'o, 'a>(
    mut outputs: &'o [Output<'a>],
) -> &'o [Output<'a>] {
    while let [earlier @ .., Output::Reasoning { .. }] = outputs {
        outputs = earlier;
    }
    outputs
}

/// The results up to the next reply.
fn results_by_id(messages: &[Message]) -> HashMap<&str, &ToolResult> {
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
pub(super) fn fresh_id(taken: &mut HashSet<String>) -> String {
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
pub(super) fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(super) fn unless_blank(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim_start().is_empty())
}
