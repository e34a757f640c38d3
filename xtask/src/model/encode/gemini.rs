//! Google's Gemini, in which a tool call arrives whole and needs no id.

use serde_json::{Value, json};

use super::{Encoder, Finish, OUTPUT_TOKENS, ReplyInfo, ToolCall, data};

pub(super) struct Gemini {
    reply: ReplyInfo,
    /// The signature of the last thought, which Gemini puts on the part that follows.
    signature: Option<String>,
}

impl Gemini {
    pub(super) fn new(reply: ReplyInfo) -> Self {
        Self {
            reply,
            signature: None,
        }
    }

    fn chunk(&mut self, mut part: Value) -> Value {
        if let Some(signature) = self.signature.take() {
            part["thoughtSignature"] = signature.into();
        }
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]})
    }
}

impl Encoder for Gemini {
    fn text(&mut self, text: &str) -> String {
        data(&self.chunk(json!({"text": text})))
    }

    fn thought(&mut self, text: &str, signature: &str) -> String {
        let chunk = self.chunk(json!({"text": text, "thought": true}));
        self.signature = Some(signature.to_owned());
        data(&chunk)
    }

    /// Sends only an id that the test chose. Arguments that are not JSON go as a string.
    fn call(&mut self, _id: &str, call: &ToolCall) -> String {
        let args = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!(call.arguments));
        let mut function = json!({"name": call.name, "args": args});
        if let Some(id) = &call.id {
            function["id"] = json!(id);
        }
        data(&self.chunk(json!({"functionCall": function})))
    }

    fn finish(&mut self, reason: Finish) -> String {
        let mut chunk = self.chunk(json!({"text": ""}));
        chunk["candidates"][0]["finishReason"] = json!(match reason {
            Finish::Stop | Finish::ToolUse => "STOP",
            Finish::MaxTokens => "MAX_TOKENS",
            Finish::Refusal => "SAFETY",
        });
        chunk["usageMetadata"] = json!({
            "promptTokenCount": self.reply.input_tokens,
            "cachedContentTokenCount": self.reply.cached.0,
            "candidatesTokenCount": OUTPUT_TOKENS,
        });
        data(&chunk)
    }
}
