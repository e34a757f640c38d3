//! OpenAI's chat completions.

use serde_json::{Value, json};

use super::{Encoder, Finish, OUTPUT_TOKENS, ReplyInfo, ToolCall, data};

pub(super) struct Chat {
    reply: ReplyInfo,
    calls: usize,
}

impl Chat {
    pub(super) fn new(reply: ReplyInfo) -> Self {
        Self { reply, calls: 0 }
    }
}

pub(in crate::model) fn chat_frame(delta: &Value, finish_reason: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    data(&json!({
        "id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock",
        "choices": [choice],
    }))
}

impl Encoder for Chat {
    fn text(&mut self, text: &str) -> String {
        chat_frame(&json!({"content": text}), None)
    }

    fn thought(&mut self, text: &str, _signature: &str) -> String {
        chat_frame(&json!({"reasoning_content": text}), None)
    }

    fn call(&mut self, id: &str, call: &ToolCall) -> String {
        let index = self.calls;
        self.calls += 1;
        let function = json!({"name": call.name, "arguments": ""});
        let start = json!({"index": index, "id": id, "type": "function", "function": function});
        let fragment = |it| json!({"index": index, "function": {"arguments": it}});
        let entries = [start].into_iter().chain(call.fragments().map(fragment));
        entries
            .map(|it| chat_frame(&json!({"tool_calls": [it]}), None))
            .collect()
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
            "prompt_tokens": self.reply.input_tokens,
            "prompt_tokens_details": {"cached_tokens": self.reply.cached.0, "cache_write_tokens": self.reply.cached.1},
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": self.reply.input_tokens + OUTPUT_TOKENS,
        }});
        format!("{last}data: {usage}\n\ndata: [DONE]\n\n")
    }
}
