//! The chunks of a Gemini reply. Tool calls arrive whole, so there is no state.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::models::wire::Decoder;
use crate::models::wire::builder::ReplyBuilder;
use crate::models::wire::error::{AttemptError, RejectionKind};
use crate::models::wire::json::{JsonStr, arguments_text, parse, set};
use crate::models::wire::turns::unless_blank;
use crate::models::{Finish, TokenUsage};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct GeminiChunk<'a> {
    candidates: Option<Vec<GeminiCandidate<'a>>>,
    prompt_feedback: Value,
    usage_metadata: Option<GeminiUsage>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct GeminiCandidate<'a> {
    content: Option<GeminiContent<'a>>,
    finish_reason: JsonStr<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct GeminiContent<'a> {
    parts: Option<Vec<GeminiPart<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct GeminiPart<'a> {
    text: JsonStr<'a>,
    thought: Option<bool>,
    thought_signature: JsonStr<'a>,
    function_call: Option<FunctionCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FunctionCall<'a> {
    id: JsonStr<'a>,
    name: JsonStr<'a>,
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GeminiUsage {
    prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
}

pub(super) struct GeminiDecoder;

impl Decoder for GeminiDecoder {
    fn frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        let chunk: GeminiChunk<'_> = parse(json)?;
        if chunk.error.is_some() {
            return Err(AttemptError::reported(json));
        }
        if let Some(usage) = chunk.usage_metadata
            && let Some(input) = usage.prompt_token_count
        {
            let output = [usage.candidates_token_count, usage.thoughts_token_count];
            let output = output.into_iter().flatten().fold(0, u64::saturating_add);
            reply.usage = Some(TokenUsage {
                input,
                output,
                cached: usage.cached_content_token_count.unwrap_or(0),
                ..TokenUsage::default()
            });
        }
        let block_reason = chunk.prompt_feedback["blockReason"].as_str();
        if let Some(reason) = block_reason.and_then(unless_blank) {
            reply.finish = Some(Finish::Refusal);
            reason.clone_into(&mut reply.refusal_reason);
        }
        for candidate in chunk.candidates.into_iter().flatten() {
            let content = candidate.content.unwrap_or_default();
            for part in content.parts.unwrap_or_default() {
                add_part(&part, reply)?;
            }
            let finish = finish(&candidate.finish_reason)?;
            if finish == Some(Finish::Refusal) {
                reply.refusal_reason = candidate.finish_reason.to_owned();
            }
            reply.finish = finish.or(reply.finish);
        }
        Ok(())
    }
}

fn add_part(part: &GeminiPart<'_>, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
    if part.thought == Some(true) {
        let reasoning = reply.current_reasoning();
        reply.append(reasoning, &part.text);
    } else {
        reply.text(&part.text);
    }
    if let Some(call) = &part.function_call {
        let opened = reply.open_call(&call.id, &call.name, &arguments_text(call.args)?);
        let mut signature = json!({});
        set(&mut signature, "id", unless_blank(&call.id));
        let signed = unless_blank(&part.thought_signature);
        set(&mut signature, "thoughtSignature", signed);
        if signature != json!({}) {
            reply.sign(opened, signature);
        }
    } else if !part.thought_signature.is_empty() {
        // A text part cannot hold a signature, so an empty reasoning part after it does.
        let reasoning = reply.current_reasoning();
        let signature = json!({ "thoughtSignature": &*part.thought_signature });
        reply.sign(reasoning, signature);
    }
    Ok(())
}

fn finish(reason: &str) -> Result<Option<Finish>, AttemptError> {
    Ok(match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => None,
        "STOP" => Some(Finish::Stop),
        "MAX_TOKENS" | "CONTINUATION" => Some(Finish::MaxTokens),
        "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
        | "IMAGE_SAFETY" | "MODEL_ARMOR" | "ESCALATION" => Some(Finish::Refusal),
        // The server has discarded a call; sampling again usually gives a valid one.
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => {
            return Err(AttemptError::stopped(RejectionKind::Transient, reason));
        }
        _ => return Err(AttemptError::stopped(RejectionKind::Other, reason)),
    })
}
