//! Anthropic's messages, in which each part is a block that starts and stops.

use serde_json::{Value, json};

use super::{Encoder, Finish, OUTPUT_TOKENS, ReplyInfo, ToolCall, event};

pub(super) struct Anthropic {
    reply: ReplyInfo,
    started: bool,
    /// The index of the open block, or else of the next.
    index: usize,
    in_text: bool,
}

impl Anthropic {
    pub(super) fn new(reply: ReplyInfo) -> Self {
        Self {
            reply,
            started: false,
            index: 0,
            in_text: false,
        }
    }

    /// The frames that must precede a new block or the message's end.
    fn boundary(&mut self) -> String {
        if !self.started {
            self.started = true;
            let (read, written) = self.reply.cached;
            let usage = json!({
                "input_tokens": self.reply.input_tokens - read - written, "output_tokens": 1,
                "cache_read_input_tokens": read, "cache_creation_input_tokens": written,
            });
            let message = json!({
                "id": format!("msg_{}", self.reply.number), "type": "message", "role": "assistant",
                "model": "mock", "content": [], "usage": usage,
            });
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

impl Encoder for Anthropic {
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

    fn call(&mut self, id: &str, call: &ToolCall) -> String {
        let block = json!({"type": "tool_use", "id": id, "name": call.name, "input": {}});
        let mut frames = self.start(&block);
        for fragment in call.fragments() {
            frames += &self.delta(&json!({"type": "input_json_delta", "partial_json": fragment}));
        }
        frames + &self.stop()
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
