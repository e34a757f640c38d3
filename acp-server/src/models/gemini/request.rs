//! The body of a `streamGenerateContent` request.

use serde_json::{Value, json};

use crate::config::{HttpModelConfig, ReasoningEffort};
use crate::models::wire::json::{set, tool_list};
use crate::models::wire::reasoning::thinking_budget;
use crate::models::wire::settings::version;
use crate::models::wire::turns::{
    WireOutput, WireResult, WireTurn, after_images, turns, unless_blank,
};
use crate::models::{ModelRequest, UserPart};

const SIGNATURE: &str = "thoughtSignature";

/// Google's placeholder for the signature of a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn encode(config: &HttpModelConfig, request: ModelRequest<'_>) -> Value {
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
    let tools = tools.map(|tools| json!([{ "functionDeclarations": tools }]));
    set(&mut body, "tools", tools);
    let system = unless_blank(request.system).map(|text| json!({ "parts": [{ "text": text }] }));
    set(&mut body, "systemInstruction", system);

    let mut contents = Vec::new();
    let mut add = |role: &str, parts: Vec<Value>| {
        contents.extend((!parts.is_empty()).then(|| json!({ "role": role, "parts": parts })));
    };
    for turn in turns(request.messages, &config.provider.name, |_| true) {
        match turn {
            WireTurn::Assistant(outputs) => {
                add("model", model_parts(&outputs, is_before_3(&config.name)))
            }
            // The content that answers calls must have one part for each and no other.
            WireTurn::User {
                mut results,
                mut parts,
            } => {
                if is_before_3(&config.name) {
                    parts = after_images(&results, parts);
                    results.iter_mut().for_each(|result| result.images = &[]);
                }
                add("user", results.iter().map(result).collect());
                add("user", parts.into_iter().map(input).collect());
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
        let lowest = if model.contains("-pro") { 128 } else { 0 };
        thinking["thinkingBudget"] = thinking_budget(effort).max(lowest).into();
    } else {
        let has_minimal = !model.contains("-pro") && version(model, "gemini-") < Some((3, 7));
        let level = match effort {
            ReasoningEffort::None | ReasoningEffort::Minimal if has_minimal => "minimal",
            ReasoningEffort::None | ReasoningEffort::Minimal | ReasoningEffort::Low => "low",
            ReasoningEffort::Medium => "medium",
            ReasoningEffort::High | ReasoningEffort::XHigh | ReasoningEffort::Max => "high",
        };
        thinking["thinkingLevel"] = level.into();
    }
    Some(thinking)
}

fn model_parts(outputs: &[WireOutput<'_>], accepts_unsigned: bool) -> Vec<Value> {
    let mut parts: Vec<Value> = Vec::new();
    // A signature that came before any text belongs to the part after it.
    let mut early = None;
    let mut needs_signature = !accepts_unsigned;
    for output in outputs {
        match output {
            WireOutput::Reasoning { signature, .. } => {
                let signature = signature.get(SIGNATURE).cloned();
                match parts.last_mut() {
                    Some(last) if last.get(SIGNATURE).is_none() => set(last, SIGNATURE, signature),
                    _ => early = signature,
                }
            }
            WireOutput::Text { text, .. } => {
                let mut part = json!({ "text": text });
                set(&mut part, SIGNATURE, early.take());
                parts.push(part);
            }
            WireOutput::Call(call) => {
                let mut function = json!({ "name": call.name, "args": call.arguments() });
                set(&mut function, "id", call.signature.get("id").cloned());
                let mut part = json!({ "functionCall": function });
                // Of parallel calls, only the first is signed.
                let fallback = std::mem::take(&mut needs_signature).then(|| NO_SIGNATURE.into());
                let own = call.signature.get(SIGNATURE).cloned();
                set(&mut part, SIGNATURE, own.or(early.take()).or(fallback));
                parts.push(part);
            }
        }
    }
    parts
}

/// Results match calls by order, and by id only where Gemini gave one.
fn result(result: &WireResult<'_>) -> Value {
    let key = if result.is_error { "error" } else { "output" };
    let mut function = json!({ "name": result.call.name, "response": { key: result.text } });
    set(
        &mut function,
        "id",
        result.call.signature.get("id").cloned(),
    );
    if !result.images.is_empty() {
        function["parts"] = result.images.iter().map(input).collect();
    }
    json!({ "functionResponse": function })
}

fn input(part: &UserPart) -> Value {
    match part {
        UserPart::Text { text } => json!({ "text": text }),
        UserPart::Image { mime_type, base64 } => {
            json!({ "inlineData": { "mimeType": mime_type, "data": base64 } })
        }
    }
}
