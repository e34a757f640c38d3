//! The chunks of a chat-completions reply.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::calls::{Assembler, Fragment};
use crate::models::ToolSpec;
use crate::models::draft::{Draft, PART_OVERHEAD, PartId};
use crate::models::failure::{Failure, Reason};
use crate::models::model::{Finish, TokenUsage};
use crate::models::wire::{Decode, Text, arguments_text, parse};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    object: Text<'a>,
    choices: Option<Vec<Option<Choice<'a>>>>,
    usage: Option<Usage>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    delta: Option<Delta<'a>>,
    /// In place of `delta`, from a server that does not stream.
    message: Option<Box<Delta<'a>>>,
    finish_reason: Text<'a>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    content: Option<Content<'a>>,
    refusal: Text<'a>,
    reasoning: Text<'a>,
    reasoning_content: Text<'a>,
    reasoning_details: Option<Vec<&'a RawValue>>,
    tool_calls: Option<Vec<Option<CallDelta<'a>>>>,
    /// The older form of a lone tool call.
    function_call: Option<Function<'a>>,
}

#[derive(Deserialize)]
#[serde(untagged, bound(deserialize = "'de: 'a"))]
enum Content<'a> {
    Text(Text<'a>),
    Blocks(Vec<Block<'a>>),
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    text: Text<'a>,
    thinking: Option<Content<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CallDelta<'a> {
    index: Option<i64>,
    id: Text<'a>,
    function: Option<Function<'a>>,
    /// Where Gemini's compatible endpoint puts its thought signature.
    extra_content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Text<'a>,
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Usage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    /// OpenRouter gives a number; other servers, other things.
    #[serde(default)]
    cost: Value,
}

pub(in crate::models) struct Decoder<'a> {
    calls: Assembler<'a>,
    /// The format has room for one reasoning text, however the server interleaves it.
    reasoning: Option<PartId>,
    /// The field that reasoning came in, which is the one the server reads it from.
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Map<String, Value>>,
    has_streamed: bool,
}

impl Decode for Decoder<'_> {
    fn frame(&mut self, json: &str, draft: &mut Draft) -> Result<(), Failure> {
        let chunk: Chunk<'_> = parse(json)?;
        if chunk.error.is_some() || &*chunk.object == "error" {
            return Err(Failure::reported(json));
        }
        if let Some(Usage {
            prompt_tokens: Some(input),
            completion_tokens,
            cost,
        }) = chunk.usage
        {
            draft.usage = Some(TokenUsage {
                input,
                output: completion_tokens.unwrap_or(0),
                cost: cost.as_f64().filter(|cost| *cost >= 0.0),
            });
        }
        // Only one is asked for, but some gateways put text and calls in separate choices.
        chunk
            .choices
            .into_iter()
            .flatten()
            .flatten()
            .try_for_each(|choice| self.choice(choice, draft))
    }

    fn done(&mut self, draft: &mut Draft) {
        draft.close();
    }

    fn end(&mut self, draft: &mut Draft) -> Result<(), Failure> {
        if let Some(part) = self.reasoning {
            let details = std::mem::take(&mut self.reasoning_details);
            if !details.is_empty() {
                draft.seal(part, json!({ "reasoning_details": details }));
            } else if let Some(field) = self.reasoning_field {
                draft.seal(part, json!({ "field": field }));
            }
        }
        self.calls.end(draft)
    }
}

impl<'a> Decoder<'a> {
    pub(in crate::models) fn new(tools: &'a [ToolSpec]) -> Self {
        Self {
            calls: Assembler::new(tools),
            reasoning: None,
            reasoning_field: None,
            reasoning_details: Vec::new(),
            has_streamed: false,
        }
    }

    fn choice(&mut self, choice: Choice<'_>, draft: &mut Draft) -> Result<(), Failure> {
        if let Some(error) = choice.error {
            return Err(Failure::reported(error.get()));
        }
        match (choice.delta, choice.message) {
            (Some(delta), message) if message.is_none() || delta.has_output() => {
                self.has_streamed |= delta.has_output();
                self.delta(delta, draft)?;
            }
            // After deltas, a message repeats them, but may be the only place that has the calls.
            (_, Some(message)) if self.has_streamed => {
                if self.calls.is_empty() {
                    self.delta(
                        Delta {
                            tool_calls: message.tool_calls,
                            ..Delta::default()
                        },
                        draft,
                    )?;
                }
            }
            (_, Some(message)) => {
                self.delta(*message, draft)?;
                draft.finish.get_or_insert(Finish::Stop);
            }
            (_, None) => {}
        }
        draft.finish = match &*choice.finish_reason {
            "" | "null" => draft.finish,
            "length" | "max_tokens" | "model_length" => Some(Finish::MaxTokens),
            "content_filter" => Some(Finish::Refusal),
            reason @ ("error" | "abort" | "network_error" | "insufficient_system_resource") => {
                return Err(Failure::stopped(Reason::Passing, reason));
            }
            _ => Some(Finish::Stop),
        };
        Ok(())
    }

    fn delta(&mut self, delta: Delta<'_>, draft: &mut Draft) -> Result<(), Failure> {
        // Servers that fill several of these fields put the same words in each.
        let fields = [
            ("reasoning_content", &delta.reasoning_content),
            ("reasoning", &delta.reasoning),
        ];
        let plain = fields.into_iter().find(|(_, text)| !text.is_empty());
        if let Some((field, text)) = plain {
            self.reasoning_field = Some(field);
            self.reason(text, draft);
        }
        for raw in delta.reasoning_details.into_iter().flatten() {
            let Some(detail) = parse::<Option<Map<_, _>>>(raw.get())? else {
                continue;
            };
            let words = WORD_KEYS.iter().find_map(|key| detail.get(*key)?.as_str());
            self.reason(words.filter(|_| plain.is_none()).unwrap_or(""), draft);
            let is_new = add_detail(&mut self.reasoning_details, detail);
            draft.hold(raw.get().len() + if is_new { PART_OVERHEAD } else { 0 });
        }

        if let Some(content) = &delta.content {
            self.content(content, false, draft);
        }
        draft.refusal(&delta.refusal);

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
            self.calls.push(fragment, draft);
        }
        Ok(())
    }

    fn content(&mut self, content: &Content<'_>, is_reasoning: bool, draft: &mut Draft) {
        let mut add = |decoder: &mut Self, text: &str, thinking: Option<&Content<'_>>| {
            if let Some(thinking) = thinking {
                decoder.content(thinking, true, draft);
            }
            if is_reasoning {
                decoder.reason(text, draft)
            } else {
                draft.text(text)
            }
        };
        match content {
            Content::Text(text) => add(self, text, None),
            Content::Blocks(blocks) => {
                for block in blocks {
                    add(self, &block.text, block.thinking.as_ref());
                }
            }
        }
    }

    fn reason(&mut self, text: &str, draft: &mut Draft) {
        let part = *self.reasoning.get_or_insert_with(|| draft.open_reasoning());
        draft.append(part, text);
    }
}

impl Delta<'_> {
    fn has_output(&self) -> bool {
        let has_content = match &self.content {
            Some(Content::Text(text)) => !text.is_empty(),
            other => other.is_some(),
        };
        has_content
            || !self.reasoning.is_empty()
            || !self.reasoning_content.is_empty()
            || self
                .tool_calls
                .as_ref()
                .is_some_and(|calls| !calls.is_empty())
    }
}

/// The keys of a reasoning detail that are streamed in pieces.
const WORD_KEYS: [&str; 2] = ["text", "summary"];

/// Joins a piece to the detail it continues, since a signature covers the whole
/// text. Returns whether it started a new detail instead.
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
            (Some(Value::String(words)), Value::String(more)) if WORD_KEYS.contains(&&*key) => {
                words.push_str(&more)
            }
            (_, value) => drop(last.insert(key, value)),
        }
    }
    false
}
