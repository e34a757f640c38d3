//! The body of a `streamGenerateContent` request.

use serde_json::{Value, json};

use crate::config::{HttpModelConfig, ReasoningEffort};
use crate::models::history::{self, Input, Outcome, Output, Turn, unless_blank};
use crate::models::model::ModelRequest;
use crate::models::wire::{set, thinking_budget, tool_list};

const SIGNATURE: &str = "thoughtSignature";

/// Google's stand-in for the signature of a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(in crate::models) fn encode(config: &HttpModelConfig, request: ModelRequest<'_>) -> Value {
    let mut generation = json!({});
    set(&mut generation, "maxOutputTokens", config.max_tokens);
    set(&mut generation, "temperature", config.temperature);
    set(&mut generation, "thinkingConfig", thinking(config));

    let mut body = json!({ "generationConfig": generation });
    // Unlike `parameters`, this field takes any JSON Schema.
    let tools = tool_list(request.tools, |tool| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "parametersJsonSchema": tool.parameters,
        })
    });
    set(
        &mut body,
        "tools",
        tools.map(|tools| json!([{ "functionDeclarations": tools }])),
    );
    let system = unless_blank(request.system).map(|text| json!({ "parts": [{ "text": text }] }));
    set(&mut body, "systemInstruction", system);

    let mut contents = Vec::new();
    let mut add = |role: &str, parts: Vec<Value>| {
        contents.extend((!parts.is_empty()).then(|| json!({ "role": role, "parts": parts })));
    };
    for turn in history::turns(request.messages, &config.provider.name, |_| true) {
        match turn {
            Turn::Assistant(outputs) => {
                add("model", model_parts(&outputs, is_before_3(&config.name)))
            }
            // The content that answers calls must have one part for each and no other.
            Turn::User { results, parts } => {
                add("user", results.iter().map(result).collect());
                add("user", parts.iter().map(input).collect());
            }
        }
    }
    body["contents"] = contents.into();
    body
}

fn is_before_3(model: &str) -> bool {
    model.contains("gemini-1.") || model.contains("gemini-2.")
}

fn thinking(config: &HttpModelConfig) -> Option<Value> {
    let model = &config.name;
    let Some(effort) = config.reasoning_effort else {
        // Models that cannot think refuse the field.
        let thinks =
            model.contains("gemini-2.5") || model.contains("gemini-") && !is_before_3(model);
        return thinks.then(|| json!({ "includeThoughts": true }));
    };
    let mut thinking = json!({ "includeThoughts": effort != ReasoningEffort::None });
    if is_before_3(model) {
        thinking["thinkingBudget"] = thinking_budget(effort).into();
    } else {
        let level = match effort {
            ReasoningEffort::None | ReasoningEffort::Minimal if !model.contains("-pro") => {
                "minimal"
            }
            ReasoningEffort::None | ReasoningEffort::Minimal | ReasoningEffort::Low => "low",
            ReasoningEffort::Medium => "medium",
            ReasoningEffort::High | ReasoningEffort::XHigh | ReasoningEffort::Max => "high",
        };
        thinking["thinkingLevel"] = level.into();
    }
    Some(thinking)
}

fn model_parts(outputs: &[Output<'_>], accepts_unsigned: bool) -> Vec<Value> {
    let mut parts: Vec<Value> = Vec::new();
    // A signature that came before any text belongs to the part after it.
    let mut early = None;
    let mut needs_signature = !accepts_unsigned;
    for output in outputs {
        match output {
            Output::Reasoning { seal, .. } => match parts
                .last_mut()
                .filter(|last| last.get(SIGNATURE).is_none())
            {
                Some(last) => set(last, SIGNATURE, seal.get(SIGNATURE).cloned()),
                None => early = seal.get(SIGNATURE).cloned(),
            },
            Output::Text(text) => {
                let mut part = json!({ "text": text });
                set(&mut part, SIGNATURE, early.take());
                parts.push(part);
            }
            Output::Call(call) => {
                let mut function = json!({ "name": call.name, "args": call.arguments() });
                set(&mut function, "id", call.seal.get("id").cloned());
                let mut part = json!({ "functionCall": function });
                // Of parallel calls, only the first is signed.
                let stand_in = std::mem::take(&mut needs_signature).then(|| NO_SIGNATURE.into());
                set(
                    &mut part,
                    SIGNATURE,
                    call.seal
                        .get(SIGNATURE)
                        .cloned()
                        .or(early.take())
                        .or(stand_in),
                );
                parts.push(part);
            }
        }
    }
    parts
}

/// Results match calls by order, and by id only where Gemini gave one.
fn result(result: &Outcome<'_>) -> Value {
    let key = if result.is_error { "error" } else { "output" };
    let mut function = json!({ "name": result.call.name, "response": { key: result.text } });
    set(&mut function, "id", result.call.seal.get("id").cloned());
    json!({ "functionResponse": function })
}

fn input(part: &Input<'_>) -> Value {
    match part {
        Input::Text(text) => json!({ "text": text }),
        Input::Image { mime_type, base64 } => {
            json!({ "inlineData": { "mimeType": mime_type, "data": base64 } })
        }
    }
}
