//! The body of a responses request.

use serde_json::{Value, json};

use crate::config::{HttpModelConfig, ReasoningEffort};
use crate::models::history::{self, Input, Output, Turn, unless_blank, without_trailing_reasoning};
use crate::models::model::ModelRequest;
use crate::models::wire::{effort_name, is_openai_reasoner, set, tool_list};

pub(in crate::models) fn encode(config: &HttpModelConfig, request: ModelRequest<'_>) -> Value {
    let mut body = json!({ "model": config.name, "stream": true, "store": false });
    set(&mut body, "max_output_tokens", config.max_tokens);
    set(&mut body, "temperature", config.temperature);
    let reasoning = config.reasoning_effort.map(|effort| match effort {
        ReasoningEffort::None => json!({ "effort": "none" }),
        _ => json!({ "effort": effort_name(effort), "summary": "auto" }),
    });
    // Models that do not reason refuse to be asked for it.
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
    for turn in history::turns(request.messages, provider, |id| id.len() <= 64) {
        match turn {
            Turn::Assistant(outputs) => items.extend(
                without_trailing_reasoning(&outputs)
                    .iter()
                    .filter_map(output),
            ),
            Turn::User { results, parts } => {
                items.extend(results.iter().map(|result| {
                    json!({
                        "type": "function_call_output",
                        "call_id": result.call.id,
                        "output": result.text,
                    })
                }));
                if !parts.is_empty() {
                    let content: Value = parts.iter().map(input).collect();
                    items.push(json!({ "type": "message", "role": "user", "content": content }));
                }
            }
        }
    }
    items
}

fn input(part: &Input<'_>) -> Value {
    match part {
        Input::Text(text) => json!({ "type": "input_text", "text": text }),
        Input::Image { mime_type, base64 } => {
            json!({
                "type": "input_image",
                "image_url": format!("data:{mime_type};base64,{base64}"),
                "detail": "auto",
            })
        }
    }
}

/// Items go back without their ids, which name stored state that does not exist.
fn output(output: &Output<'_>) -> Option<Value> {
    Some(match output {
        Output::Text(text) => {
            json!({
                "type": "message",
                "role": "assistant",
                "content": [{ "type": "output_text", "text": text }],
            })
        }
        Output::Reasoning { text, seal } => {
            let summary =
                unless_blank(text).map(|text| json!({ "type": "summary_text", "text": text }));
            let sealed = seal.get("encrypted_content")?;
            json!({
                "type": "reasoning",
                "summary": summary.as_slice(),
                "encrypted_content": sealed,
            })
        }
        Output::Call(call) => {
            json!({
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": call.arguments_text(),
            })
        }
    })
}
