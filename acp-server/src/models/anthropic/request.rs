//! The body of a messages request.

use serde_json::{Value, json};

use crate::config::{HttpModelConfig, ReasoningEffort};
use crate::models::wire::json::{set, tool_list};
use crate::models::wire::reasoning::thinking_budget;
use crate::models::wire::settings::{Version, temperature, version};
use crate::models::wire::turns::{
    WireOutput, WireResult, WireTurn, is_plain, turns, unless_blank, without_trailing_reasoning,
};
use crate::models::{ModelRequest, UserPart};

const MIN_THINKING_BUDGET: u32 = 1024;

pub(super) fn encode(config: &HttpModelConfig, request: ModelRequest<'_>) -> Value {
    let accepts_id = |id: &str| id.len() <= 64 && id.chars().all(is_plain);
    let turns = turns(request.messages, &config.provider.name, accepts_id);
    let version = version(&config.name, "claude-");
    // The field is required, and a value above the model's own limit is refused.
    let max_tokens = config.max_tokens.unwrap_or(match version {
        Some(version) if version >= (4, 6) => 128_000,
        Some((4, 5)) => 64_000,
        Some(version) if version >= (3, 7) => 32_000,
        Some(version) if version < (3, 5) => 4096,
        _ => 8192,
    });

    let mut body = json!({ "model": config.name, "stream": true, "max_tokens": max_tokens });
    let is = |name| config.name.contains(name);
    let is_recent = version >= Some((5, 5));
    let always_thinks = is("fable") || is("mythos") || is("opus") && is_recent;
    // Without `display`, the thinking is hidden, and only pings come while it lasts.
    let adaptive = json!({ "type": "adaptive", "display": "summarized" });
    let thinks = match (config.reasoning_effort, version) {
        (None, Some((5.., _))) => {
            body["thinking"] = adaptive;
            true
        }
        (None, _) => false,
        (Some(ReasoningEffort::None), _) if !always_thinks => {
            let kind = match is("sonnet") && is_recent {
                true => "between_tools",
                false => "disabled",
            };
            body["thinking"] = json!({ "type": kind });
            false
        }
        (Some(effort), Some(version)) if version >= (4, 6) => {
            body["thinking"] = adaptive;
            body["output_config"] = json!({ "effort": adaptive_effort(effort, version) });
            true
        }
        (Some(effort), _) => {
            // The budget is part of `max_tokens`, and the answer needs some too.
            let budget = thinking_budget(effort).min(max_tokens / 5 * 4);
            let thinks = budget >= MIN_THINKING_BUDGET && !resumes_without_thinking(&turns);
            if thinks {
                body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
            }
            thinks
        }
    };
    set(
        &mut body,
        "temperature",
        temperature(config).filter(|_| !thinks),
    );
    let tools = tool_list(request.tools, |tool| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": tool.parameters,
        })
    });
    set(&mut body, "tools", tools);
    let system = unless_blank(request.system).map(|text| json!([{ "type": "text", "text": text }]));
    set(&mut body, "system", system);
    body["messages"] = turns.iter().map(message).collect();
    mark_for_caching(&mut body);
    body
}

/// Sets the four breakpoints that are allowed. The user turn before the last is where the
/// previous request ended: the server itself looks back only 20 blocks for a cached prefix.
fn mark_for_caching(body: &mut Value) {
    let mark = |blocks: Option<&mut Value>| {
        if let Some(last) = blocks.and_then(|blocks| blocks.as_array_mut()?.last_mut()) {
            last["cache_control"] = json!({ "type": "ephemeral" });
        }
    };
    mark(body.get_mut("tools"));
    mark(body.get_mut("system"));
    let messages = body["messages"].as_array_mut().into_iter().flatten();
    let user_messages = messages.filter(|message| message["role"] == "user");
    for message in user_messages.rev().take(2) {
        mark(message.get_mut("content"));
    }
}

fn adaptive_effort(effort: ReasoningEffort, version: Version) -> &'static str {
    <&str>::from(match effort {
        ReasoningEffort::None | ReasoningEffort::Minimal => ReasoningEffort::Low,
        ReasoningEffort::XHigh if version < (4, 7) => ReasoningEffort::High,
        other => other,
    })
}

/// Whether the current run of tool calls began without a thinking block, as after a
/// change of model. Thinking with a budget cannot start in the middle of such a run.
fn resumes_without_thinking(turns: &[WireTurn<'_>]) -> bool {
    let is_prompt =
        |turn: &WireTurn<'_>| matches!(turn, WireTurn::User { results, .. } if results.is_empty());
    let run = turns.rsplit(is_prompt).next().unwrap_or_default();
    match run.first() {
        Some(WireTurn::Assistant(outputs)) => {
            !matches!(outputs[..], [WireOutput::Reasoning { .. }, ..])
        }
        _ => false,
    }
}

fn message(turn: &WireTurn<'_>) -> Value {
    match turn {
        WireTurn::User { results, parts } => {
            let parts = parts.iter().copied().map(input);
            let content: Value = results.iter().map(result).chain(parts).collect();
            json!({ "role": "user", "content": content })
        }
        WireTurn::Assistant(outputs) => {
            let outputs = without_trailing_reasoning(outputs);
            let content: Value = outputs.iter().filter_map(output).collect();
            json!({ "role": "assistant", "content": content })
        }
    }
}

fn result(result: &WireResult<'_>) -> Value {
    let mut block =
        json!({ "type": "tool_result", "tool_use_id": result.call.id, "content": result.text });
    if !result.images.is_empty() {
        let text = json!({ "type": "text", "text": result.text });
        block["content"] = [text]
            .into_iter()
            .chain(result.images.iter().map(input))
            .collect();
    }
    set(&mut block, "is_error", result.is_error.then_some(true));
    block
}

fn input(part: &UserPart) -> Value {
    match part {
        UserPart::Text { text } => json!({ "type": "text", "text": text }),
        UserPart::Image { mime_type, base64 } => {
            json!({
                "type": "image",
                "source": { "type": "base64", "media_type": mime_type, "data": base64 },
            })
        }
    }
}

fn output(output: &WireOutput<'_>) -> Option<Value> {
    Some(match output {
        WireOutput::Text { text, .. } => json!({ "type": "text", "text": text }),
        WireOutput::Reasoning { text, signature } => match signature.get("redacted") {
            Some(data) => json!({ "type": "redacted_thinking", "data": data }),
            None => {
                json!({ "type": "thinking", "thinking": text, "signature": signature.get("signature")? })
            }
        },
        WireOutput::Call(call) => {
            json!({
                "type": "tool_use",
                "id": call.id,
                "name": call.name,
                "input": call.arguments(),
            })
        }
    })
}
