//! The body of a chat-completions request.

use serde_json::{Value, json};

use crate::config::{HttpModelConfig, ReasoningEffort};
use crate::models::wire::json::{set, tool_list};
use crate::models::wire::settings::{is_openai, is_openai_reasoner, openai_settings};
use crate::models::wire::turns::{
    WireCall, WireOutput, WireTurn, after_images, turns, unless_blank,
};
use crate::models::{ModelRequest, UserPart};

/// The servers and models that refuse a request which suits the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Dialect {
    OpenAi,
    DeepSeek,
    OpenRouter,
    /// Mistral's rules are in the chat template, so they hold wherever the model runs.
    Mistral,
    Common,
}

impl Dialect {
    fn of(config: &HttpModelConfig) -> Self {
        let provider = &config.provider;
        let model = config.name.to_lowercase();
        if provider.name == "openrouter" || provider.base_url.contains("openrouter.ai") {
            Self::OpenRouter
        } else if provider.name == "deepseek" || provider.base_url.contains("api.deepseek.com") {
            Self::DeepSeek
        } else if provider.base_url.contains("api.openai.com") || is_openai_reasoner(&model) {
            Self::OpenAi
        } else if model.contains("stral") || model.contains("xtral") {
            Self::Mistral
        } else {
            Self::Common
        }
    }
}

pub(super) fn encode(config: &HttpModelConfig, request: ModelRequest<'_>) -> Value {
    let dialect = Dialect::of(config);
    let mut body = json!({ "model": config.name, "stream": true });
    if !config.provider.base_url.contains("api.mistral.ai") {
        body["stream_options"] = json!({ "include_usage": true });
    }
    let limit_key = if dialect == Dialect::OpenAi {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    set(&mut body, limit_key, config.max_tokens);
    let (effort, temperature) = openai_settings(config);
    set(&mut body, "temperature", temperature);
    set(
        &mut body,
        "prompt_cache_key",
        is_openai(config).then_some(request.cache_key),
    );
    match (effort, dialect) {
        (None, _) => {}
        (Some(effort), Dialect::OpenRouter) => {
            body["reasoning"] = json!({ "effort": <&str>::from(effort) })
        }
        (Some(ReasoningEffort::None), Dialect::DeepSeek) => {
            body["thinking"] = json!({ "type": "disabled" })
        }
        (Some(effort), Dialect::DeepSeek) => {
            body["thinking"] = json!({ "type": "enabled" });
            body["reasoning_effort"] = <&str>::from(effort).into();
        }
        (Some(effort), _) => body["reasoning_effort"] = <&str>::from(effort).into(),
    }
    let tools = tool_list(request.tools, |tool| {
        let function = json!({
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
        });
        json!({ "type": "function", "function": function })
    });
    set(&mut body, "tools", tools);
    let mut messages = messages(&config.provider.name, dialect, request);
    if dialect == Dialect::OpenRouter && config.name.contains("claude") {
        mark_for_caching(&mut messages);
    }
    body["messages"] = messages.into();
    body
}

/// Claude caches only up to a mark. These go on the system prompt, and on the ends of this
/// request and of the one before.
fn mark_for_caching(messages: &mut [Value]) {
    let system = usize::from(messages.first().is_some_and(|it| it["role"] == "system"));
    let (system, rest) = messages.split_at_mut(system);
    let user_turns = rest.rsplit_mut(|message| message["role"] == "assistant");
    let ends = user_turns.filter_map(<[_]>::last_mut).take(2);
    for content in system.iter_mut().chain(ends).map(|it| &mut it["content"]) {
        if content.is_string() {
            *content = json!([{ "type": "text", "text": content.take() }]);
        }
        if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
            last["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
}

fn messages(provider: &str, dialect: Dialect, request: ModelRequest<'_>) -> Vec<Value> {
    let accepts_id: fn(&str) -> bool = match dialect {
        Dialect::Mistral => {
            |id| id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        }
        _ => |id| id.len() <= 40,
    };
    let mut messages = Vec::new();
    messages.extend(
        unless_blank(request.system).map(|text| json!({ "role": "system", "content": text })),
    );
    for turn in turns(request.messages, provider, accepts_id) {
        match turn {
            WireTurn::Assistant(outputs) => messages.push(assistant(&outputs, dialect)),
            WireTurn::User { results, parts } => {
                messages.extend(results.iter().map(|result| {
                    json!({
                        "role": "tool",
                        "tool_call_id": result.call.id,
                        "content": result.text,
                    })
                }));
                let parts = after_images(&results, parts);
                if parts.is_empty() {
                    continue;
                }
                if dialect == Dialect::Mistral && !results.is_empty() {
                    messages.push(json!({ "role": "assistant", "content": "(interrupted)" }));
                }
                messages.push(json!({ "role": "user", "content": user_content(&parts) }));
            }
        }
    }
    messages
}

/// A plain string unless there is an image: servers for text models take nothing else.
fn user_content(parts: &[&UserPart]) -> Value {
    let texts = parts.iter().map(|part| part.text());
    if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
        return texts.join("\n\n").into();
    }
    parts
        .iter()
        .map(|part| match part {
            UserPart::Text { text } => json!({ "type": "text", "text": text }),
            UserPart::Image { mime_type, base64 } => {
                json!({
                    "type": "image_url",
                    "image_url": { "url": format!("data:{mime_type};base64,{base64}") },
                })
            }
        })
        .collect()
}

fn assistant(outputs: &[WireOutput<'_>], dialect: Dialect) -> Value {
    let mut message = json!({ "role": "assistant" });
    let (mut content, mut calls) = (String::new(), Vec::new());
    if dialect == Dialect::DeepSeek {
        // When thinking, DeepSeek wants the field even on replies that another model wrote.
        message["reasoning_content"] = "".into();
    }
    for output in outputs {
        match output {
            WireOutput::Text { text, .. } => content.push_str(text),
            WireOutput::Call(call) => calls.push(tool_call(call)),
            WireOutput::Reasoning { text, signature } => {
                match (
                    signature.get("reasoning_details"),
                    signature["field"].as_str(),
                ) {
                    (Some(details), _) => message["reasoning_details"] = details.clone(),
                    (None, Some(field)) => message[field] = (*text).into(),
                    (None, None) => {}
                }
            }
        }
    }
    message["content"] = content.into();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn tool_call(call: &WireCall<'_>) -> Value {
    let function = json!({ "name": call.name, "arguments": call.arguments_text() });
    let mut encoded = json!({ "id": call.id, "type": "function", "function": function });
    let extra = call.signature.get("extra_content");
    set(&mut encoded, "extra_content", extra.cloned());
    encoded
}
