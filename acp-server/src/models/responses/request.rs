//! The body of a responses request.

use serde_json::{Value, json};

use crate::config::{HttpModelConfig, ReasoningEffort};
use crate::models::wire::json::{set, tool_list};
use crate::models::wire::settings::{is_openai, is_openai_reasoner, openai_settings};
use crate::models::wire::turns::{
    WireOutput, WireResult, WireTurn, turns, unless_blank, without_trailing_reasoning,
};
use crate::models::{ModelRequest, UserPart};

pub(super) fn encode(config: &HttpModelConfig, request: ModelRequest<'_>) -> Value {
    let mut body = json!({ "model": config.name, "stream": true, "store": false });
    set(&mut body, "max_output_tokens", config.max_tokens);
    let (effort, temperature) = openai_settings(config);
    set(&mut body, "temperature", temperature);
    set(
        &mut body,
        "prompt_cache_key",
        is_openai(config).then_some(request.cache_key),
    );
    let reasoning = effort.map(|effort| match effort {
        ReasoningEffort::None => json!({ "effort": "none" }),
        _ => json!({ "effort": <&str>::from(effort), "summary": "auto" }),
    });
    // Models that do not reason refuse this field.
    if reasoning.is_some() || is_openai_reasoner(&config.name) {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    set(&mut body, "reasoning", reasoning);
    // Strict is the default here, and would make every optional parameter required.
    let tools = tool_list(request.tools, |tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "strict": false,
        })
    });
    set(&mut body, "tools", tools);
    set(&mut body, "instructions", unless_blank(request.system));
    body["input"] = items(&config.provider.name, request).into();
    body
}

fn items(provider: &str, request: ModelRequest<'_>) -> Vec<Value> {
    let mut items = Vec::new();
    for turn in turns(request.messages, provider, |id| id.len() <= 64) {
        match turn {
            WireTurn::Assistant(outputs) => {
                let outputs = without_trailing_reasoning(&outputs);
                items.extend(outputs.iter().filter_map(output));
            }
            WireTurn::User { results, parts } => {
                items.extend(results.iter().map(result));
                if !parts.is_empty() {
                    let content: Value = parts.into_iter().map(input).collect();
                    items.push(json!({ "type": "message", "role": "user", "content": content }));
                }
            }
        }
    }
    items
}

fn result(result: &WireResult<'_>) -> Value {
    let text = json!({ "type": "input_text", "text": result.text });
    let output: Value = match result.images {
        [] => result.text.into(),
        images => [text].into_iter().chain(images.iter().map(input)).collect(),
    };
    json!({ "type": "function_call_output", "call_id": result.call.id, "output": output })
}

fn input(part: &UserPart) -> Value {
    match part {
        UserPart::Text { text } => json!({ "type": "input_text", "text": text }),
        UserPart::Image { mime_type, base64 } => {
            json!({
                "type": "input_image",
                "image_url": format!("data:{mime_type};base64,{base64}"),
                "detail": "auto",
            })
        }
    }
}

/// Items go back without their ids, which name stored state that does not exist.
fn output(output: &WireOutput<'_>) -> Option<Value> {
    Some(match output {
        WireOutput::Text { text, phase } => {
            let content = json!([{ "type": "output_text", "text": text.trim_start_matches('\n') }]);
            let mut message = json!({ "type": "message", "role": "assistant", "content": content });
            set(&mut message, "phase", *phase);
            message
        }
        WireOutput::Reasoning { text, signature } => {
            let summary =
                unless_blank(text).map(|text| json!({ "type": "summary_text", "text": text }));
            let encrypted = signature.get("encrypted_content")?;
            json!({
                "type": "reasoning",
                "summary": summary.as_slice(),
                "encrypted_content": encrypted,
            })
        }
        WireOutput::Call(call) => {
            json!({
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": call.arguments_text(),
            })
        }
    })
}
