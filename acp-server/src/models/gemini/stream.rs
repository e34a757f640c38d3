//! The chunks of a Gemini reply. Tool calls arrive whole, so there is no state.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::models::draft::Draft;
use crate::models::failure::{Failure, Reason};
use crate::models::model::{Finish, TokenUsage};
use crate::models::wire::{Decode, Text, arguments_text, parse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<Feedback<'a>>,
    usage_metadata: Option<Usage>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Candidate<'a> {
    content: Option<Content<'a>>,
    finish_reason: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Content<'a> {
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    text: Text<'a>,
    thought: Option<bool>,
    thought_signature: Text<'a>,
    function_call: Option<FunctionCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FunctionCall<'a> {
    id: Text<'a>,
    name: Text<'a>,
    args: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Feedback<'a> {
    block_reason: Text<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
}

pub(in crate::models) struct Decoder;

impl Decode for Decoder {
    fn frame(&mut self, json: &str, draft: &mut Draft) -> Result<(), Failure> {
        let chunk: Chunk<'_> = parse(json)?;
        if chunk.error.is_some() {
            return Err(Failure::reported(json));
        }
        if let Some(
            usage @ Usage {
                prompt_token_count: Some(input),
                ..
            },
        ) = chunk.usage_metadata
        {
            let output = [usage.candidates_token_count, usage.thoughts_token_count];
            let output = output.into_iter().flatten().fold(0, u64::saturating_add);
            draft.usage = Some(TokenUsage {
                input,
                output,
                cost: None,
            });
        }
        if chunk
            .prompt_feedback
            .is_some_and(|feedback| !feedback.block_reason.is_empty())
        {
            draft.finish = Some(Finish::Refusal);
        }
        for candidate in chunk.candidates.into_iter().flatten() {
            for part in candidate
                .content
                .and_then(|content| content.parts)
                .into_iter()
                .flatten()
            {
                add_part(&part, draft)?;
            }
            draft.finish = finish(&candidate.finish_reason)?.or(draft.finish);
        }
        Ok(())
    }
}

fn add_part(part: &Part<'_>, draft: &mut Draft) -> Result<(), Failure> {
    if part.thought == Some(true) {
        let reasoning = draft.current_reasoning();
        draft.append(reasoning, &part.text);
    } else {
        draft.text(&part.text);
    }
    if let Some(call) = &part.function_call {
        let opened = draft.open_call(&call.id, &call.name, &arguments_text(call.args)?);
        let seal: Map<_, _> = [
            ("id", &call.id),
            ("thoughtSignature", &part.thought_signature),
        ]
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| (key.to_owned(), Value::from(&**value)))
        .collect();
        if !seal.is_empty() {
            draft.seal(opened, seal.into());
        }
    } else if !part.thought_signature.is_empty() {
        // Text has no seal of its own, so its signature follows it as reasoning without words.
        let reasoning = draft.current_reasoning();
        draft.seal(
            reasoning,
            json!({ "thoughtSignature": &*part.thought_signature }),
        );
    }
    Ok(())
}

fn finish(reason: &str) -> Result<Option<Finish>, Failure> {
    Ok(match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => None,
        "STOP" => Some(Finish::Stop),
        "MAX_TOKENS" => Some(Finish::MaxTokens),
        "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
        | "IMAGE_SAFETY" => Some(Finish::Refusal),
        // The server has discarded a call; sampling again usually gives a sound one.
        "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" => {
            return Err(Failure::stopped(Reason::Passing, reason));
        }
        _ => return Err(Failure::stopped(Reason::Other, reason)),
    })
}
