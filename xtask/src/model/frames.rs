//! Server-sent events, each in an HTTP chunk of its own, as providers send them.

use serde_json::{Value, json};

/// A provider's wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's chat completions.
    Chat,
    /// Anthropic's messages.
    Anthropic,
    /// OpenAI's responses.
    Responses,
}

impl Api {
    /// A whole answer, one frame for each delta.
    pub fn answer(self, deltas: &[String]) -> String {
        let frames: String = deltas.iter().map(|text| self.delta(text)).collect();
        self.open() + &frames + &self.close(&deltas.concat())
    }

    /// What comes before an answer's first delta.
    pub fn open(self) -> String {
        match self {
            Self::Chat => chat(&json!({"role": "assistant", "content": ""}), None),
            Self::Anthropic => {
                let message = json!({
                    "id": "msg_1", "type": "message", "role": "assistant", "model": "mock",
                    "content": [], "usage": {"input_tokens": 100, "output_tokens": 1},
                });
                let block = json!({"index": 0, "content_block": {"type": "text", "text": ""}});
                event("message_start", json!({"message": message}))
                    + &event("content_block_start", block)
            }
            Self::Responses => {
                event("response.created", json!({"response": {"id": "resp_1"}}))
                    + &event("response.output_item.added", message_item(""))
            }
        }
    }

    /// A piece of an answer.
    pub fn delta(self, text: &str) -> String {
        match self {
            Self::Chat => chat(&json!({"content": text}), None),
            Self::Anthropic => event(
                "content_block_delta",
                json!({"index": 0, "delta": {"type": "text_delta", "text": text}}),
            ),
            Self::Responses => event(
                "response.output_text.delta",
                json!({"item_id": "msg_1", "output_index": 0, "content_index": 0, "delta": text}),
            ),
        }
    }

    /// What follows the last delta of the answer `whole`.
    pub fn close(self, whole: &str) -> String {
        match self {
            Self::Chat => chat_end("stop"),
            Self::Anthropic => {
                let end =
                    json!({"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 10}});
                event("content_block_stop", json!({"index": 0}))
                    + &event("message_delta", end)
                    + &event("message_stop", json!({}))
            }
            Self::Responses => {
                let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
                let response = json!({"id": "resp_1", "status": "completed", "usage": usage});
                event("response.output_item.done", message_item(whole))
                    + &event("response.completed", json!({"response": response}))
            }
        }
    }

    /// A piece of reasoning, in the chat format.
    pub fn chat_thought(text: &str) -> String {
        chat(&json!({"reasoning_content": text}), None)
    }

    /// A whole chat reply of tool calls, whose arguments come 32 characters at a time.
    pub fn chat_calls(name: &str, calls: impl IntoIterator<Item = Value>) -> String {
        let mut frames = String::new();
        for (index, arguments) in calls.into_iter().enumerate() {
            let start =
                json!({"index": index, "id": format!("call_{index}"), "function": {"name": name}});
            let letters: Vec<_> = arguments.to_string().chars().collect();
            let pieces = letters.chunks(32).map(|piece| {
                json!({"index": index, "function": {"arguments": String::from_iter(piece)}})
            });
            for call in [start].into_iter().chain(pieces) {
                frames += &chat(&json!({"tool_calls": [call]}), None);
            }
        }
        frames + &chat_end("tool_calls")
    }
}

fn chat(delta: &Value, finish_reason: Option<&str>) -> String {
    let frame = json!({
        "id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    });
    chunk(&format!("data: {frame}\n\n"))
}

fn chat_end(reason: &str) -> String {
    chat(&json!({}), Some(reason)) + &chunk("data: [DONE]\n\n")
}

fn message_item(text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text}]);
    let item = json!({"id": "msg_1", "type": "message", "role": "assistant", "content": content});
    json!({"output_index": 0, "item": item})
}

fn event(name: &str, mut data: Value) -> String {
    data["type"] = name.into();
    chunk(&format!("event: {name}\ndata: {data}\n\n"))
}

fn chunk(text: &str) -> String {
    format!("{:x}\r\n{text}\r\n", text.len())
}
