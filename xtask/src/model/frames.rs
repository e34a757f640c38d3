//! Server-sent events, each in an HTTP chunk of its own, as providers send them.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::Tool;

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
                let block = json!({"index": 0, "content_block": {"type": "text", "text": ""}});
                anthropic_start() + &event("content_block_start", block)
            }
            Self::Responses => {
                responses_start() + &event("response.output_item.added", message_item(""))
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
                event("content_block_stop", json!({"index": 0})) + &anthropic_end("end_turn")
            }
            Self::Responses => {
                event("response.output_item.done", message_item(whole)) + &responses_end()
            }
        }
    }

    /// A piece of reasoning, in the chat format.
    pub fn chat_thought(text: &str) -> String {
        chat(&json!({"reasoning_content": text}), None)
    }

    /// A whole chat reply that calls one tool several times.
    pub fn chat_calls(name: &str, calls: impl IntoIterator<Item = Value>) -> String {
        let tool = Tool {
            namespace: None,
            name: name.to_owned(),
        };
        let calls: Vec<_> = calls.into_iter().map(|it| (tool.clone(), it)).collect();
        Self::Chat.calls(&calls)
    }

    /// A whole reply of tool calls, each with its arguments.
    pub fn calls(self, calls: &[(Tool, Value)]) -> String {
        let frames = calls
            .iter()
            .enumerate()
            .map(|(index, (tool, arguments))| self.call(index, tool, &arguments.to_string()));
        let frames: String = frames.collect();
        match self {
            Self::Chat => frames + &chat_end("tool_calls"),
            Self::Anthropic => anthropic_start() + &frames + &anthropic_end("tool_use"),
            Self::Responses => responses_start() + &frames + &responses_end(),
        }
    }

    /// Where the format streams arguments, they come 32 characters at a time.
    fn call(self, index: usize, tool: &Tool, arguments: &str) -> String {
        let (id, name) = (fresh_id("call"), &tool.name);
        let letters: Vec<_> = arguments.chars().collect();
        let pieces = letters.chunks(32).map(String::from_iter);
        match self {
            Self::Chat => {
                let start = json!({"index": index, "id": id, "function": {"name": name}});
                let pieces =
                    pieces.map(|it| json!({"index": index, "function": {"arguments": it}}));
                let parts = [start].into_iter().chain(pieces);
                parts
                    .map(|it| chat(&json!({"tool_calls": [it]}), None))
                    .collect()
            }
            Self::Anthropic => {
                let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
                let deltas = pieces.map(|piece| {
                    let delta = json!({"type": "input_json_delta", "partial_json": piece});
                    event(
                        "content_block_delta",
                        json!({"index": index, "delta": delta}),
                    )
                });
                event(
                    "content_block_start",
                    json!({"index": index, "content_block": block}),
                ) + &deltas.collect::<String>()
                    + &event("content_block_stop", json!({"index": index}))
            }
            Self::Responses => {
                let item = json!({
                    "type": "function_call", "call_id": id, "arguments": arguments,
                    "namespace": tool.namespace, "name": name,
                });
                event(
                    "response.output_item.done",
                    json!({"output_index": index, "item": item}),
                )
            }
        }
    }
}

/// Agents merge the messages and the calls that share an id.
fn fresh_id(prefix: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    format!("{prefix}_{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

fn anthropic_start() -> String {
    let message = json!({
        "id": fresh_id("msg"), "type": "message", "role": "assistant", "model": "mock",
        "content": [], "usage": {"input_tokens": 100, "output_tokens": 1},
    });
    event("message_start", json!({"message": message}))
}

fn anthropic_end(reason: &str) -> String {
    let end = json!({"delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}});
    event("message_delta", end) + &event("message_stop", json!({}))
}

fn responses_start() -> String {
    event("response.created", json!({"response": {"id": "resp_1"}}))
}

fn responses_end() -> String {
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    let response = json!({"id": "resp_1", "status": "completed", "usage": usage});
    event("response.completed", json!({"response": response}))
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
