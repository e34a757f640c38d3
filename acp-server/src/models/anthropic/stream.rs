//! The events of a messages reply.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::models::wire::Decoder;
use crate::models::wire::builder::{PART_OVERHEAD, PartId, ReplyBuilder};
use crate::models::wire::error::AttemptError;
use crate::models::wire::json::{JsonStr, arguments_text, parse};
use crate::models::{Finish, TokenUsage};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct AnthropicEvent<'a> {
    r#type: JsonStr<'a>,
    index: Option<u64>,
    message: Option<&'a RawValue>,
    content_block: Option<Box<AnthropicBlock<'a>>>,
    delta: Option<AnthropicBlock<'a>>,
    usage: Option<AnthropicUsage>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct AnthropicMessage<'a> {
    content: Option<Vec<AnthropicBlock<'a>>>,
    stop_reason: JsonStr<'a>,
    stop_details: Option<Value>,
    usage: Option<AnthropicUsage>,
}

/// A content block, or a delta to a block or to the message.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct AnthropicBlock<'a> {
    r#type: JsonStr<'a>,
    text: JsonStr<'a>,
    thinking: JsonStr<'a>,
    signature: JsonStr<'a>,
    data: JsonStr<'a>,
    id: JsonStr<'a>,
    name: JsonStr<'a>,
    input: Option<&'a RawValue>,
    partial_json: JsonStr<'a>,
    stop_reason: JsonStr<'a>,
    stop_details: Option<Value>,
}

#[derive(Deserialize)]
struct AnthropicUsage {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

/// A block that later deltas can add to. Text needs no entry.
enum OpenBlock {
    Thinking {
        part: PartId,
        signature: String,
    },
    /// `initial` is the input of the block's start, which counts only if no delta follows.
    Call {
        part: PartId,
        initial: String,
    },
    /// A kind that only the server acts on.
    Ignored,
}

#[derive(Default)]
pub(super) struct AnthropicDecoder {
    blocks: BTreeMap<Option<u64>, OpenBlock>,
    /// The highest value so far of each count of [`AnthropicUsage`].
    counts: [u64; 4],
}

impl Decoder for AnthropicDecoder {
    fn frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        let event: AnthropicEvent<'_> = parse(json)?;
        if event.error.is_some() || &*event.r#type == "error" {
            return Err(AttemptError::reported(json));
        }
        self.update_usage(event.usage, reply);
        match &*event.r#type {
            "content_block_delta" => {
                self.delta(event.index, &event.delta.unwrap_or_default(), reply)?
            }
            "content_block_start" => {
                let started = start(&event.content_block.unwrap_or_default(), reply)?;
                let replaced = match started {
                    Some(block) => self.blocks.insert(event.index, block),
                    None => self.blocks.remove(&event.index),
                };
                replaced.into_iter().for_each(|block| block.finish(reply));
            }
            "message_start" => self.message(event.message.map_or("{}", RawValue::get), reply)?,
            "message_delta" => {
                let delta = event.delta.unwrap_or_default();
                stop(&delta.stop_reason, delta.stop_details, reply)
            }
            "message_stop" => reply.close(),
            "message" => self.message(json, reply)?,
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        std::mem::take(&mut self.blocks)
            .into_values()
            .for_each(|block| block.finish(reply));
        Ok(())
    }
}

impl AnthropicDecoder {
    /// Reads the start of a streamed message, or the whole of an unstreamed one.
    fn message(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        let message: AnthropicMessage<'_> = parse(json)?;
        for block in message.content.iter().flatten() {
            start(block, reply)?
                .into_iter()
                .for_each(|block| block.finish(reply));
        }
        self.update_usage(message.usage, reply);
        stop(&message.stop_reason, message.stop_details, reply);
        Ok(())
    }

    fn delta(
        &mut self,
        index: Option<u64>,
        delta: &AnthropicBlock<'_>,
        reply: &mut ReplyBuilder,
    ) -> Result<(), AttemptError> {
        reply.text(&delta.text);
        if !delta.thinking.is_empty() && !self.blocks.contains_key(&index) {
            let (part, signature) = (reply.open_reasoning(), String::new());
            self.blocks
                .insert(index, OpenBlock::Thinking { part, signature });
        }
        match self.blocks.get_mut(&index) {
            Some(OpenBlock::Call { part, .. }) => reply.append(*part, &delta.partial_json),
            Some(OpenBlock::Ignored) => {}
            _ if !delta.partial_json.is_empty() => return Err(AttemptError::ORPHAN_ARGUMENTS),
            Some(OpenBlock::Thinking { part, signature }) => {
                reply.append(*part, &delta.thinking);
                reply.count_bytes(delta.signature.len());
                signature.push_str(&delta.signature);
            }
            None => {}
        }
        Ok(())
    }

    /// Counts are running totals, and each event has only some of them.
    fn update_usage(&mut self, usage: Option<AnthropicUsage>, reply: &mut ReplyBuilder) {
        let Some(new) = usage else { return };
        let new = [
            new.input_tokens,
            new.cache_creation_input_tokens,
            new.cache_read_input_tokens,
            new.output_tokens,
        ];
        self.counts = std::array::from_fn(|n| self.counts[n].max(new[n].unwrap_or(0)));
        let [uncached, cache_write, cached, output] = self.counts;
        reply.usage = Some(TokenUsage {
            input: uncached.saturating_add(cache_write).saturating_add(cached),
            cached,
            cache_write,
            output,
            cost: None,
        });
    }
}

fn start(
    block: &AnthropicBlock<'_>,
    reply: &mut ReplyBuilder,
) -> Result<Option<OpenBlock>, AttemptError> {
    Ok(match &*block.r#type {
        "text" => {
            reply.text(&block.text);
            None
        }
        "thinking" => {
            let part = reply.open_reasoning();
            reply.append(part, &block.thinking);
            reply.count_bytes(block.signature.len());
            Some(OpenBlock::Thinking {
                part,
                signature: block.signature.to_owned(),
            })
        }
        "redacted_thinking" => {
            let part = reply.open_reasoning();
            reply.sign(part, json!({ "redacted": &*block.data }));
            None
        }
        "tool_use" => {
            let initial = arguments_text(block.input)?.into_owned();
            reply.count_bytes(initial.len());
            Some(OpenBlock::Call {
                part: reply.open_call(&block.id, &block.name, ""),
                initial,
            })
        }
        _ => {
            reply.count_bytes(PART_OVERHEAD);
            Some(OpenBlock::Ignored)
        }
    })
}

impl OpenBlock {
    fn finish(self, reply: &mut ReplyBuilder) {
        match self {
            // Kept even if empty: compatible servers sign nothing, but want their thinking back.
            Self::Thinking { part, signature } => {
                reply.sign(part, json!({ "signature": signature }))
            }
            Self::Call { part, initial } if reply.content(part).is_empty() => {
                reply.append(part, &initial)
            }
            Self::Call { .. } | Self::Ignored => {}
        }
    }
}

fn stop(reason: &str, details: Option<Value>, reply: &mut ReplyBuilder) {
    if let Some(explanation) = details.unwrap_or_default()["explanation"].as_str() {
        explanation.clone_into(&mut reply.refusal_reason);
    }
    reply.finish = match reason {
        "" => reply.finish,
        "max_tokens" | "model_context_window_exceeded" => Some(Finish::MaxTokens),
        "refusal" => Some(Finish::Refusal),
        _ => Some(Finish::Stop),
    };
}
