//! What a scripted reply is made of. One description serves every wire format.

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
    Call {
        id: Option<String>,
        name: String,
        arguments: String,
    },
    Raw(String),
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

/// A block of reasoning. Only the Anthropic format carries its signature.
pub fn thought(text: &str, signature: &str) -> Step {
    Step(Action::Thought {
        text: text.to_owned(),
        signature: signature.to_owned(),
    })
}

/// A tool call with an id of its own. `arguments` need not be JSON.
pub fn call(name: &str, arguments: impl ToString) -> Step {
    Step(Action::Call {
        id: None,
        name: name.to_owned(),
        arguments: arguments.to_string(),
    })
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
    raw(&super::stream::chat_frame(delta, None))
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
    pub fn with_id(mut self, new_id: &str) -> Self {
        let Action::Call { id, .. } = &mut self.0 else {
            panic!("only a tool call has an id");
        };
        *id = Some(new_id.to_owned());
        self
    }
}
