//! OpenAI's responses, which give each item in deltas, then whole, then again at the end.

use serde_json::{Value, json};

use super::{Encoder, Finish, OUTPUT_TOKENS, ReplyInfo, ToolCall, event};

pub(super) struct Responses {
    reply: ReplyInfo,
    /// The items that are done.
    output: Vec<Value>,
    /// The text so far of the open message item.
    message: Option<String>,
}

impl Responses {
    pub(super) fn new(reply: ReplyInfo) -> Self {
        Self {
            reply,
            output: Vec::new(),
            message: None,
        }
    }

    fn response_id(&self) -> String {
        format!("resp_{}", self.reply.number)
    }

    /// The id of the open item, or else of the next.
    fn item_id(&self) -> String {
        format!("item_{}_{}", self.reply.number, self.output.len())
    }

    /// The frames that must precede a new item or the response's end.
    fn boundary(&mut self) -> String {
        match self.message.take() {
            Some(text) => self.done(message(&text)),
            None if self.output.is_empty() => event(
                "response.created",
                json!({"response": {"id": self.response_id()}}),
            ),
            None => String::new(),
        }
    }

    fn start(&mut self, mut item: Value) -> String {
        let boundary = self.boundary();
        item["id"] = self.item_id().into();
        let added = json!({"output_index": self.output.len(), "item": item});
        boundary + &event("response.output_item.added", added)
    }

    fn delta(&self, name: &str, mut data: Value) -> String {
        data["item_id"] = self.item_id().into();
        data["output_index"] = self.output.len().into();
        event(name, data)
    }

    fn done(&mut self, mut item: Value) -> String {
        item["id"] = self.item_id().into();
        let done = json!({"output_index": self.output.len(), "item": item});
        self.output.push(item);
        event("response.output_item.done", done)
    }
}

fn message(text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text}]);
    json!({"type": "message", "role": "assistant", "content": content})
}

impl Encoder for Responses {
    fn text(&mut self, text: &str) -> String {
        let start = match self.message {
            Some(_) => String::new(),
            None => self.start(message("")),
        };
        self.message.get_or_insert_default().push_str(text);
        let delta = json!({"content_index": 0, "delta": text});
        start + &self.delta("response.output_text.delta", delta)
    }

    fn thought(&mut self, text: &str, signature: &str) -> String {
        let summary = json!([{"type": "summary_text", "text": text}]);
        let item = json!({"type": "reasoning", "summary": summary, "encrypted_content": signature});
        let delta = json!({"summary_index": 0, "delta": text});
        self.start(json!({"type": "reasoning", "summary": []}))
            + &self.delta("response.reasoning_summary_text.delta", delta)
            + &self.done(item)
    }

    fn call(&mut self, id: &str, call: &ToolCall) -> String {
        let item = |arguments: &str| {
            json!({
                "type": "function_call", "call_id": id, "arguments": arguments,
                "namespace": call.namespace, "name": call.name,
            })
        };
        let mut frames = self.start(item(""));
        for fragment in call.fragments() {
            let delta = json!({"delta": fragment});
            frames += &self.delta("response.function_call_arguments.delta", delta);
        }
        frames + &self.done(item(&call.arguments))
    }

    fn finish(&mut self, reason: Finish) -> String {
        let (status, details) = match reason {
            Finish::Stop | Finish::ToolUse => ("completed", Value::Null),
            Finish::MaxTokens => ("incomplete", json!({"reason": "max_output_tokens"})),
            Finish::Refusal => ("incomplete", json!({"reason": "content_filter"})),
        };
        let (boundary, input) = (self.boundary(), self.reply.input_tokens);
        let response = json!({
            "id": self.response_id(), "status": status, "incomplete_details": details,
            "output": self.output,
            "usage": {
                "input_tokens": input,
                "input_tokens_details": {"cached_tokens": self.reply.cached.0, "cache_write_tokens": self.reply.cached.1},
                "output_tokens": OUTPUT_TOKENS,
                "total_tokens": input + OUTPUT_TOKENS,
            },
        });
        boundary + &event(&format!("response.{status}"), json!({"response": response}))
    }
}
