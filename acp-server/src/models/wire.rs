//! What the wire formats have in common, and the choice between them.

use std::borrow::Cow;
use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::draft::Draft;
use super::failure::Failure;
use super::model::ModelRequest;
use super::{ToolSpec, anthropic, chat, gemini, responses};
use crate::config::{Api, HttpModelConfig, ReasoningEffort};

/// Reads the frames of one reply.
pub(super) trait Decode: Send {
    /// Adds one JSON frame, or a whole unstreamed reply, to the draft.
    fn frame(&mut self, json: &str, draft: &mut Draft) -> Result<(), Failure>;

    /// Notes a `[DONE]` frame. Gateways append one to any format, even to a broken stream.
    fn done(&mut self, draft: &mut Draft) {
        draft.closed = true;
    }

    /// Adds what could not be settled before the last frame.
    fn end(&mut self, _draft: &mut Draft) -> Result<(), Failure> {
        Ok(())
    }
}

pub(super) fn encode(config: &HttpModelConfig, request: ModelRequest<'_>) -> Value {
    match config.provider.api {
        Api::OpenAiChat => chat::encode(config, request),
        Api::OpenAiResponses => responses::encode(config, request),
        Api::Anthropic => anthropic::encode(config, request),
        Api::Gemini => gemini::encode(config, request),
    }
}

pub(super) fn decoder<'a>(api: Api, tools: &'a [ToolSpec]) -> Box<dyn Decode + 'a> {
    match api {
        Api::OpenAiChat => Box::new(chat::Decoder::new(tools)),
        Api::OpenAiResponses => Box::<responses::Decoder>::default(),
        Api::Anthropic => Box::<anthropic::Decoder>::default(),
        Api::Gemini => Box::new(gemini::Decoder),
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| Failure::Unreadable(format!("{error}: {json}")))
}

/// A JSON string, borrowed unless it has escapes. Null reads as empty.
///
/// Serde copies a `Cow` that is inside an `Option`, hence the wrapper.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] Option<Borrowed<'a>>);

#[derive(Debug, Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_ref().map_or("", |text| &text.0)
    }
}

/// Tool arguments as text, whether they came as a JSON string or as an object.
pub(super) fn arguments_text(raw: Option<&RawValue>) -> Result<Cow<'_, str>, Failure> {
    match raw.map_or("", RawValue::get) {
        string if string.starts_with('"') => parse(string).map(|Borrowed(text)| text),
        other => Ok(Cow::Borrowed(other)),
    }
}

/// Sets a key of an object, unless there is no value for it.
pub(super) fn set(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[key] = value.into();
    }
}

/// The tools in a format's shape. No tools give `None`: servers refuse an empty list.
pub(super) fn tool_list(tools: &[ToolSpec], shape: fn(&ToolSpec) -> Value) -> Option<Value> {
    (!tools.is_empty()).then(|| tools.iter().map(shape).collect())
}

pub(super) fn effort_name(effort: ReasoningEffort) -> &'static str {
    match effort {
        ReasoningEffort::None => "none",
        ReasoningEffort::Minimal => "minimal",
        ReasoningEffort::Low => "low",
        ReasoningEffort::Medium => "medium",
        ReasoningEffort::High => "high",
        ReasoningEffort::XHigh => "xhigh",
        ReasoningEffort::Max => "max",
    }
}

/// An effort in tokens, for models that take a budget and not a level.
pub(super) fn thinking_budget(effort: ReasoningEffort) -> u32 {
    match effort {
        ReasoningEffort::None => 0,
        ReasoningEffort::Minimal => 1024,
        ReasoningEffort::Low => 2048,
        ReasoningEffort::Medium => 8192,
        ReasoningEffort::High => 16_384,
        ReasoningEffort::XHigh | ReasoningEffort::Max => 24_576,
    }
}

/// Whether this names one of OpenAI's reasoning models: the o series, or GPT-5 and later.
pub(super) fn is_openai_reasoner(model: &str) -> bool {
    let version = |prefix| model.strip_prefix(prefix)?.chars().next()?.to_digit(10);
    version("o").is_some()
        || version("gpt-").is_some_and(|major| major >= 5)
        || model.starts_with("codex")
}
