//! The chunks of a chat-completions reply.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::calls::{CallAssembler, Fragment};
use crate::models::wire::Decoder;
use crate::models::wire::builder::{PART_OVERHEAD, PartId, ReplyBuilder};
use crate::models::wire::error::{AttemptError, RejectionKind};
use crate::models::wire::json::{JsonStr, arguments_text, parse};
use crate::models::{Finish, TokenUsage, ToolSpec};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ChatChunk<'a> {
    object: JsonStr<'a>,
    choices: Option<Vec<Option<ChatChoice<'a>>>>,
    usage: Option<ChatUsage>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ChatChoice<'a> {
    delta: Option<ChatDelta<'a>>,
    /// In place of `delta`, from a server that does not stream.
    message: Option<Box<ChatDelta<'a>>>,
    finish_reason: JsonStr<'a>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ChatDelta<'a> {
    content: Option<ChatContent<'a>>,
    refusal: JsonStr<'a>,
    reasoning: JsonStr<'a>,
    reasoning_content: JsonStr<'a>,
    reasoning_details: Option<Vec<&'a RawValue>>,
    tool_calls: Option<Vec<Option<CallDelta<'a>>>>,
    /// The older form of a lone tool call.
    function_call: Option<ChatFunction<'a>>,
}

#[derive(Deserialize)]
#[serde(untagged, bound(deserialize = "'de: 'a"))]
enum ChatContent<'a> {
    Text(JsonStr<'a>),
    Blocks(Vec<ChatBlock<'a>>),
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ChatBlock<'a> {
    text: JsonStr<'a>,
    thinking: Option<ChatContent<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CallDelta<'a> {
    index: Option<i64>,
    id: JsonStr<'a>,
    function: Option<ChatFunction<'a>>,
    /// Where Gemini's compatible endpoint puts its thought signature.
    extra_content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ChatFunction<'a> {
    name: JsonStr<'a>,
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ChatUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    #[serde(default)]
    prompt_tokens_details: serde_json::Value,
    /// DeepSeek's.
    prompt_cache_hit_tokens: Option<u64>,
    /// For xAI, only this includes the reasoning.
    total_tokens: Option<u64>,
    /// OpenRouter gives a number; other servers, other things.
    #[serde(default)]
    cost: Value,
}

#[derive(Default)]
pub(super) struct ChatDecoder<'a> {
    calls: CallAssembler<'a>,
    /// The format has room for one reasoning text, however the server interleaves it.
    reasoning: Option<PartId>,
    /// The field that reasoning came in, and must be sent back in.
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Map<String, Value>>,
    has_streamed: bool,
}

impl Decoder for ChatDecoder<'_> {
    fn frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        let chunk: ChatChunk<'_> = parse(json)?;
        // OpenRouter follows `length` with an error that only repeats it.
        let is_error = chunk.error.is_some() || &*chunk.object == "error";
        if is_error && reply.finish != Some(Finish::MaxTokens) {
            return Err(AttemptError::reported(json));
        }
        if let Some(usage) = chunk.usage
            && let Some(input) = usage.prompt_tokens
        {
            let rest = usage.total_tokens.map(|total| total.saturating_sub(input));
            let detail = |name: &str| usage.prompt_tokens_details[name].as_u64();
            reply.usage = Some(TokenUsage {
                cached: (detail("cached_tokens").max(usage.prompt_cache_hit_tokens)).unwrap_or(0),
                cache_write: detail("cache_write_tokens").unwrap_or(0),
                input,
                output: usage.completion_tokens.max(rest).unwrap_or(0),
                cost: usage.cost.as_f64().filter(|cost| *cost >= 0.0),
            });
        }
        // One choice is requested, but some gateways put text and calls in separate choices.
        let mut choices = chunk.choices.into_iter().flatten().flatten();
        choices.try_for_each(|choice| self.choice(choice, reply))
    }

    fn done(&mut self, reply: &mut ReplyBuilder) {
        reply.close();
    }

    fn end(&mut self, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        if let Some(part) = self.reasoning {
            let details = std::mem::take(&mut self.reasoning_details);
            if !details.is_empty() {
                reply.sign(part, json!({ "reasoning_details": details }));
            } else if let Some(field) = self.reasoning_field {
                reply.sign(part, json!({ "field": field }));
            }
        }
        self.calls.end(reply)
    }
}

impl<'a> ChatDecoder<'a> {
    pub(super) fn new(tools: &'a [ToolSpec]) -> Self {
        Self {
            calls: CallAssembler::new(tools),
            ..Self::default()
        }
    }

    fn choice(
        &mut self,
        choice: ChatChoice<'_>,
        reply: &mut ReplyBuilder,
    ) -> Result<(), AttemptError> {
        if let Some(error) = choice.error {
            return Err(AttemptError::reported(error.get()));
        }
        match (choice.delta, choice.message) {
            (Some(delta), message) if message.is_none() || delta.has_output() => {
                self.has_streamed |= delta.has_output();
                self.delta(delta, reply)?;
            }
            // After deltas, a message repeats them, but may be the only place that has the calls.
            (_, Some(message)) if self.has_streamed => {
                if self.calls.is_empty() {
                    let calls = ChatDelta {
                        tool_calls: message.tool_calls,
                        ..ChatDelta::default()
                    };
                    self.delta(calls, reply)?;
                }
            }
            (_, Some(message)) => {
                self.delta(*message, reply)?;
                reply.finish.get_or_insert(Finish::Stop);
            }
            (_, None) => {}
        }
        reply.finish = match &*choice.finish_reason {
            "" | "null" => reply.finish,
            "length" | "max_tokens" | "model_length" => Some(Finish::MaxTokens),
            "content_filter" => Some(Finish::Refusal),
            reason @ ("error" | "abort" | "network_error" | "insufficient_system_resource") => {
                return Err(AttemptError::stopped(RejectionKind::Transient, reason));
            }
            _ => Some(Finish::Stop),
        };
        Ok(())
    }

    fn delta(
        &mut self,
        delta: ChatDelta<'_>,
        reply: &mut ReplyBuilder,
    ) -> Result<(), AttemptError> {
        // Servers that fill several of these fields put the same text in each.
        let fields = [
            ("reasoning_content", &delta.reasoning_content),
            ("reasoning", &delta.reasoning),
        ];
        let plain = fields.into_iter().find(|(_, text)| !text.is_empty());
        if let Some((field, text)) = plain {
            self.reasoning_field = Some(field);
            self.add_reasoning(text, reply);
        }
        for raw in delta.reasoning_details.into_iter().flatten() {
            let Some(detail) = parse::<Option<Map<_, _>>>(raw.get())? else {
                continue;
            };
            let text = TEXT_KEYS.iter().find_map(|key| detail.get(*key)?.as_str());
            self.add_reasoning(text.filter(|_| plain.is_none()).unwrap_or(""), reply);
            let is_new = add_detail(&mut self.reasoning_details, detail);
            reply.count_bytes(raw.get().len() + if is_new { PART_OVERHEAD } else { 0 });
        }

        if let Some(content) = delta.content {
            self.content(content, false, reply);
        }
        reply.refusal(&delta.refusal);

        let lone = delta.function_call.map(|function| CallDelta {
            function: Some(function),
            ..CallDelta::default()
        });
        for call in delta.tool_calls.into_iter().flatten().flatten().chain(lone) {
            let function = call.function.unwrap_or_default();
            let fragment = Fragment {
                index: call.index,
                id: &call.id,
                name: &function.name,
                arguments: &arguments_text(function.arguments)?,
                extra: call.extra_content.map_or("", RawValue::get),
            };
            self.calls.push(fragment, reply);
        }
        Ok(())
    }

    fn content(&mut self, content: ChatContent<'_>, is_reasoning: bool, reply: &mut ReplyBuilder) {
        match content {
            ChatContent::Text(text) if is_reasoning => self.add_reasoning(&text, reply),
            ChatContent::Text(text) => reply.text(&text),
            ChatContent::Blocks(blocks) => {
                for block in blocks {
                    if let Some(thinking) = block.thinking {
                        self.content(thinking, true, reply);
                    }
                    self.content(ChatContent::Text(block.text), is_reasoning, reply);
                }
            }
        }
    }

    fn add_reasoning(&mut self, text: &str, reply: &mut ReplyBuilder) {
        let part = *self.reasoning.get_or_insert_with(|| reply.open_reasoning());
        reply.append(part, text);
    }
}

impl ChatDelta<'_> {
    fn has_output(&self) -> bool {
        let has_content = match &self.content {
            Some(ChatContent::Text(text)) => !text.is_empty(),
            other => other.is_some(),
        };
        has_content
            || !self.reasoning.is_empty()
            || !self.reasoning_content.is_empty()
            || self.tool_calls.iter().any(|calls| !calls.is_empty())
    }
}

/// The keys of a reasoning detail that are streamed in pieces.
const TEXT_KEYS: [&str; 2] = ["text", "summary"];

/// Joins a piece to the detail it continues, since a signature covers the whole
/// text. Returns whether the piece started a new detail instead.
fn add_detail(details: &mut Vec<Map<String, Value>>, piece: Map<String, Value>) -> bool {
    let is_blank = |value: &Value| value.is_null() || value == "";
    let continued = details.last_mut().filter(|last| {
        ["type", "index"]
            .iter()
            .all(|key| last.get(*key) == piece.get(*key))
            && ["signature", "data"]
                .iter()
                .all(|key| last.get(*key).is_none_or(is_blank))
    });
    let Some(last) = continued else {
        details.push(piece);
        return true;
    };
    for (key, value) in piece.into_iter().filter(|(_, value)| !is_blank(value)) {
        match (last.get_mut(&key), value) {
            (Some(Value::String(text)), Value::String(more)) if TEXT_KEYS.contains(&&*key) => {
                text.push_str(&more)
            }
            (_, value) => drop(last.insert(key, value)),
        }
    }
    false
}
