//! Plays a reply's steps as server-sent events, in either wire format.

use std::io;

use serde_json::{Value, json};

use super::Api;
use super::http::Connection;
use super::step::{Action, Finish, Step};

const INPUT_TOKENS: u32 = 100;
const OUTPUT_TOKENS: u32 = 10;

/// `number` counts the model's requests, and keeps the ids of tool calls apart.
pub(super) fn play(
    api: Api,
    number: usize,
    steps: Vec<Step>,
    connection: &mut Connection,
) -> io::Result<()> {
    let format: &mut dyn Format = match api {
        Api::OpenAiChat => &mut Chat::default(),
        Api::Anthropic => &mut Messages::default(),
    };
    let mut reason = Finish::Stop;
    for (index, Step(action)) in steps.into_iter().enumerate() {
        match action {
            Action::Text(text) => connection.send(&format.text(&text))?,
            Action::Thought { text, signature } => {
                connection.send(&format.thought(&text, &signature))?
            }
            Action::Call {
                id,
                name,
                arguments,
            } => {
                let id = id.unwrap_or_else(|| format!("call_{number}_{index}"));
                // Providers stream arguments in fragments, which are not JSON alone.
                let (head, tail) =
                    arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
                connection.send(&format.call(&id, &name, [head, tail]))?;
                reason = Finish::ToolUse;
            }
            Action::Raw(frames) => connection.send(&frames)?,
            Action::Wait(gate) => gate.pass(connection)?,
            Action::Flood(flood) => flood.pour(connection, |line| format.text(line))?,
            Action::Finish(given) => {
                reason = given;
                break;
            }
            Action::HttpError {
                status,
                headers,
                message,
            } => {
                let body =
                    json!({"type": "error", "error": {"type": "api_error", "message": message}});
                return connection.respond(status, &headers, &body.to_string());
            }
            Action::Truncate => return connection.end(),
            Action::Disconnect => return Ok(()),
        }
    }
    connection.send(&format.finish(reason))?;
    connection.end()
}

/// Gives the frames for each part of one reply.
trait Format {
    fn text(&mut self, text: &str) -> String;
    fn thought(&mut self, text: &str, signature: &str) -> String;
    fn call(&mut self, id: &str, name: &str, fragments: [&str; 2]) -> String;
    fn finish(&mut self, reason: Finish) -> String;
}

/// OpenAI's chat completions.
#[derive(Default)]
struct Chat {
    calls: usize,
}

pub(super) fn chat_frame(delta: &Value, finish_reason: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    let chunk = json!({"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [choice]});
    format!("data: {chunk}\n\n")
}

impl Format for Chat {
    fn text(&mut self, text: &str) -> String {
        chat_frame(&json!({"content": text}), None)
    }

    fn thought(&mut self, text: &str, _signature: &str) -> String {
        chat_frame(&json!({"reasoning_content": text}), None)
    }

    fn call(&mut self, id: &str, name: &str, [head, tail]: [&str; 2]) -> String {
        let index = self.calls;
        self.calls += 1;
        [
            json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}),
            json!({"index": index, "function": {"arguments": head}}),
            json!({"index": index, "function": {"arguments": tail}}),
        ]
        .map(|call| chat_frame(&json!({"tool_calls": [call]}), None))
        .concat()
    }

    fn finish(&mut self, reason: Finish) -> String {
        let reason = match reason {
            Finish::Stop => "stop",
            Finish::ToolUse => "tool_calls",
            Finish::MaxTokens => "length",
            Finish::Refusal => "content_filter",
        };
        let last = chat_frame(&json!({}), Some(reason));
        let usage = json!({"choices": [], "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }});
        format!("{last}data: {usage}\n\ndata: [DONE]\n\n")
    }
}

/// Anthropic's messages, in which each part is a block that starts and stops.
#[derive(Default)]
struct Messages {
    started: bool,
    /// The index of the open block, or else of the next.
    index: usize,
    in_text: bool,
}

fn event(name: &str, mut data: Value) -> String {
    data["type"] = name.into();
    format!("event: {name}\ndata: {data}\n\n")
}

impl Messages {
    /// The frames that must precede a new block or the message's end.
    fn boundary(&mut self) -> String {
        if !self.started {
            self.started = true;
            let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": 1});
            let message = json!({"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": usage});
            event("message_start", json!({"message": message})) + &event("ping", json!({}))
        } else if self.in_text {
            self.in_text = false;
            self.stop()
        } else {
            String::new()
        }
    }

    fn start(&mut self, block: &Value) -> String {
        self.boundary()
            + &event(
                "content_block_start",
                json!({"index": self.index, "content_block": block}),
            )
    }

    fn delta(&self, delta: &Value) -> String {
        event(
            "content_block_delta",
            json!({"index": self.index, "delta": delta}),
        )
    }

    fn stop(&mut self) -> String {
        self.index += 1;
        event("content_block_stop", json!({"index": self.index - 1}))
    }
}

impl Format for Messages {
    fn text(&mut self, text: &str) -> String {
        let mut frames = String::new();
        if !self.in_text {
            frames = self.start(&json!({"type": "text", "text": ""}));
            self.in_text = true;
        }
        frames + &self.delta(&json!({"type": "text_delta", "text": text}))
    }

    fn thought(&mut self, text: &str, signature: &str) -> String {
        self.start(&json!({"type": "thinking", "thinking": "", "signature": ""}))
            + &self.delta(&json!({"type": "thinking_delta", "thinking": text}))
            + &self.delta(&json!({"type": "signature_delta", "signature": signature}))
            + &self.stop()
    }

    fn call(&mut self, id: &str, name: &str, [head, tail]: [&str; 2]) -> String {
        self.start(&json!({"type": "tool_use", "id": id, "name": name, "input": {}}))
            + &self.delta(&json!({"type": "input_json_delta", "partial_json": head}))
            + &self.delta(&json!({"type": "input_json_delta", "partial_json": tail}))
            + &self.stop()
    }

    fn finish(&mut self, reason: Finish) -> String {
        let reason = match reason {
            Finish::Stop => "end_turn",
            Finish::ToolUse => "tool_use",
            Finish::MaxTokens => "max_tokens",
            Finish::Refusal => "refusal",
        };
        let delta =
            json!({"delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}});
        self.boundary() + &event("message_delta", delta) + &event("message_stop", json!({}))
    }
}
