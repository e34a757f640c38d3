//! What a scripted reply is made of. One description serves every wire format.

use std::sync::Arc;
use std::{fmt, iter};

use serde_json::{Value, json};

use super::{Flood, Gate};

/// One piece of a reply. After its last step, a reply ends as a provider would end it.
#[derive(Debug, Clone)]
pub struct Step(pub(super) Action);

#[derive(Debug, Clone)]
pub(super) enum Action {
    Text(String),
    Thought {
        text: String,
        signature: String,
    },
    Call(ToolCall),
    Raw(String),
    /// The HTTP chunks of a whole reply.
    Encoded(Arc<str>),
    InputTokens(u32),
    CachedTokens(u32, u32),
    Run(Callback),
    Wait(Gate),
    Flood(Flood),
    Finish(Finish),
    HttpError {
        status: u16,
        headers: String,
        message: String,
    },
    Truncate,
    Disconnect,
}

#[derive(Debug, Clone)]
pub(super) struct ToolCall {
    pub(super) id: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) name: String,
    pub(super) arguments: String,
    fragment_bytes: usize,
}

impl ToolCall {
    /// Its id, as step `index` of the reply to request `number`.
    pub(super) fn id_at(&self, number: usize, index: usize) -> String {
        self.id
            .clone()
            .unwrap_or_else(|| format!("call_{number}_{index}"))
    }

    /// Providers stream arguments in fragments, which are not JSON alone.
    pub(super) fn fragments(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.arguments.as_str();
        iter::from_fn(move || {
            let fragment;
            (fragment, rest) = rest.split_at(rest.ceil_char_boundary(self.fragment_bytes));
            (!fragment.is_empty()).then_some(fragment)
        })
    }
}

#[derive(Clone)]
pub(super) struct Callback(pub(super) Arc<dyn Fn() + Send + Sync>);

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Callback")
    }
}

/// The reason that a provider gives for the end of a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    /// The model is done.
    Stop,
    /// The model wants its tool calls answered.
    ToolUse,
    /// The reply hit the token limit.
    MaxTokens,
    /// The model or a filter declined.
    Refusal,
}

/// One delta of the answer.
pub fn text(text: &str) -> Step {
    Step(Action::Text(text.to_owned()))
}

/// A block of reasoning. Chat completions do not carry its signature.
pub fn thought(text: &str, signature: &str) -> Step {
    Step(Action::Thought {
        text: text.to_owned(),
        signature: signature.to_owned(),
    })
}

/// A tool call with an id of its own. `arguments` need not be JSON.
pub fn call(name: &str, arguments: impl ToString) -> Step {
    let arguments = arguments.to_string();
    Step(Action::Call(ToolCall {
        id: None,
        namespace: None,
        name: name.to_owned(),
        fragment_bytes: arguments.len().div_ceil(2),
        arguments,
    }))
}

/// A call of `task`, whose prompt is `Please {description}`.
pub fn task(agent: &str, description: &str) -> Step {
    let prompt = format!("Please {description}");
    call(
        "task",
        json!({"agent": agent, "prompt": prompt, "description": description}),
    )
}

/// A call of `read`.
pub fn read(path: &str) -> Step {
    call("read", json!({"path": path}))
}

/// A call of `write`.
pub fn write(path: &str, content: &str) -> Step {
    call("write", json!({"path": path, "content": content}))
}

/// A call of `edit`.
pub fn edit(path: &str, old_text: &str, new_text: &str) -> Step {
    call(
        "edit",
        json!({"path": path, "old_text": old_text, "new_text": new_text}),
    )
}

/// A call of `bash`.
pub fn bash(command: &str) -> Step {
    call("bash", json!({"command": command}))
}

/// Bytes for the event stream, sent as they are.
pub fn raw(frames: &str) -> Step {
    Step(Action::Raw(frames.to_owned()))
}

/// A chat-completions frame with this `delta`, for shapes that no other step makes.
pub fn raw_delta(delta: &Value) -> Step {
    raw(&super::encode::chat_frame(delta, None))
}

/// Makes the reply say that so many of its input tokens were read from a cache, and written to one.
pub fn cached_tokens(read: u32, written: u32) -> Step {
    Step(Action::CachedTokens(read, written))
}

/// Makes the reply report this many input tokens, in place of 100.
pub fn input_tokens(count: u32) -> Step {
    Step(Action::InputTokens(count))
}

/// Calls `callback` when the reply gets this far.
pub fn run(callback: impl Fn() + Send + Sync + 'static) -> Step {
    Step(Action::Run(Callback(Arc::new(callback))))
}

/// Ends the reply with this reason, whatever the reply holds.
pub fn finish(reason: Finish) -> Step {
    Step(Action::Finish(reason))
}

/// An error response. Only a gate may come before it.
pub fn http_error(status: u16, headers: &[(&str, &str)], message: &str) -> Step {
    let lines = headers
        .iter()
        .flat_map(|(name, value)| [name, ": ", value, "\r\n"]);
    Step(Action::HttpError {
        status,
        headers: lines.collect(),
        message: message.to_owned(),
    })
}

/// Ends the HTTP response properly, but without the frames that end a reply.
pub fn truncate() -> Step {
    Step(Action::Truncate)
}

/// Drops the connection in the middle of the response.
pub fn disconnect() -> Step {
    Step(Action::Disconnect)
}

impl Step {
    /// Gives a tool call the id that the model would have chosen.
    #[must_use]
    #[track_caller]
    pub fn with_id(self, id: &str) -> Self {
        self.change_call(|call| call.id = Some(id.to_owned()))
    }

    /// Names the group of the called tool, in the Responses API.
    pub(crate) fn in_namespace(self, namespace: Option<&str>) -> Self {
        self.change_call(|call| call.namespace = namespace.map(str::to_owned))
    }

    /// Streams a call's arguments in fragments of this size, in place of two halves.
    pub(crate) fn in_fragments_of(self, bytes: usize) -> Self {
        self.change_call(|call| call.fragment_bytes = bytes)
    }

    #[track_caller]
    fn change_call(mut self, change: impl FnOnce(&mut ToolCall)) -> Self {
        let Action::Call(call) = &mut self.0 else {
            panic!("this step is not a tool call");
        };
        change(call);
        self
    }
}
