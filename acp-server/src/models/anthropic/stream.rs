//! The events of a messages reply.

use std::collections::{BTreeMap, btree_map};

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::models::draft::{Draft, PART_OVERHEAD, PartId};
use crate::models::failure::Failure;
use crate::models::model::{Finish, TokenUsage};
use crate::models::wire::{Decode, Text, arguments_text, parse};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Text<'a>,
    index: Option<u64>,
    message: Option<&'a RawValue>,
    content_block: Option<Box<Block<'a>>>,
    delta: Option<Delta<'a>>,
    usage: Option<Usage>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    content: Option<Vec<Block<'a>>>,
    stop_reason: Text<'a>,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Text<'a>,
    text: Text<'a>,
    thinking: Text<'a>,
    signature: Text<'a>,
    data: Text<'a>,
    id: Text<'a>,
    name: Text<'a>,
    input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    text: Text<'a>,
    thinking: Text<'a>,
    signature: Text<'a>,
    partial_json: Text<'a>,
    stop_reason: Text<'a>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

/// A block that later deltas can add to. Text needs no entry.
enum Open {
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
pub(in crate::models) struct Decoder {
    blocks: BTreeMap<Option<u64>, Open>,
    usage: Usage,
}

impl Decode for Decoder {
    fn frame(&mut self, json: &str, draft: &mut Draft) -> Result<(), Failure> {
        let event: Event<'_> = parse(json)?;
        if event.error.is_some() || &*event.r#type == "error" {
            return Err(Failure::reported(json));
        }
        self.count(event.usage, draft);
        match &*event.r#type {
            "content_block_delta" => {
                self.delta(event.index, &event.delta.unwrap_or_default(), draft)?
            }
            "content_block_start" => {
                let started = start(&event.content_block.unwrap_or_default(), draft)?;
                let replaced = match started {
                    Some(block) => self.blocks.insert(event.index, block),
                    None => self.blocks.remove(&event.index),
                };
                replaced.into_iter().for_each(|block| block.finish(draft));
            }
            "message_start" => self.message(event.message.map_or("{}", RawValue::get), draft)?,
            "message_delta" => stop(&event.delta.unwrap_or_default().stop_reason, draft),
            "message_stop" => draft.close(),
            "message" => self.message(json, draft)?,
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, draft: &mut Draft) -> Result<(), Failure> {
        std::mem::take(&mut self.blocks)
            .into_values()
            .for_each(|block| block.finish(draft));
        Ok(())
    }
}

impl Decoder {
    /// Reads the start of a streamed message, or the whole of an unstreamed one.
    fn message(&mut self, json: &str, draft: &mut Draft) -> Result<(), Failure> {
        let message: Message<'_> = parse(json)?;
        for block in message.content.iter().flatten() {
            start(block, draft)?
                .into_iter()
                .for_each(|block| block.finish(draft));
        }
        self.count(message.usage, draft);
        stop(&message.stop_reason, draft);
        Ok(())
    }

    fn delta(
        &mut self,
        index: Option<u64>,
        delta: &Delta<'_>,
        draft: &mut Draft,
    ) -> Result<(), Failure> {
        draft.text(&delta.text);
        let block = match self.blocks.entry(index) {
            btree_map::Entry::Occupied(entry) => Some(entry.into_mut()),
            btree_map::Entry::Vacant(_) if delta.thinking.is_empty() => None,
            btree_map::Entry::Vacant(entry) => Some(entry.insert(Open::Thinking {
                part: draft.open_reasoning(),
                signature: String::new(),
            })),
        };
        match block {
            Some(Open::Call { part, .. }) => draft.append(*part, &delta.partial_json),
            Some(Open::Ignored) => {}
            _ if !delta.partial_json.is_empty() => {
                return Err(Failure::Ambiguous(
                    "arguments came for a call that never began",
                ));
            }
            Some(Open::Thinking { part, signature }) => {
                draft.append(*part, &delta.thinking);
                draft.hold(delta.signature.len());
                signature.push_str(&delta.signature);
            }
            None => {}
        }
        Ok(())
    }

    /// Counts are running totals, and each event has only some of them.
    fn count(&mut self, usage: Option<Usage>, draft: &mut Draft) {
        let Some(new) = usage else { return };
        let old = self.usage;
        self.usage = Usage {
            input_tokens: new.input_tokens.max(old.input_tokens),
            cache_creation_input_tokens: new
                .cache_creation_input_tokens
                .max(old.cache_creation_input_tokens),
            cache_read_input_tokens: new.cache_read_input_tokens.max(old.cache_read_input_tokens),
            output_tokens: new.output_tokens.max(old.output_tokens),
        };
        let usage = self.usage;
        let prompt = [
            usage.input_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
        ];
        draft.usage = Some(TokenUsage {
            input: prompt.into_iter().flatten().fold(0, u64::saturating_add),
            output: usage.output_tokens.unwrap_or(0),
            cost: None,
        });
    }
}

fn start(block: &Block<'_>, draft: &mut Draft) -> Result<Option<Open>, Failure> {
    Ok(match &*block.r#type {
        "text" => {
            draft.text(&block.text);
            None
        }
        "thinking" => {
            let part = draft.open_reasoning();
            draft.append(part, &block.thinking);
            draft.hold(block.signature.len());
            Some(Open::Thinking {
                part,
                signature: block.signature.to_owned(),
            })
        }
        "redacted_thinking" => {
            let part = draft.open_reasoning();
            draft.seal(part, json!({ "redacted": &*block.data }));
            None
        }
        "tool_use" => {
            let initial = arguments_text(block.input)?.into_owned();
            draft.hold(initial.len());
            Some(Open::Call {
                part: draft.open_call(&block.id, &block.name, ""),
                initial,
            })
        }
        _ => {
            draft.hold(PART_OVERHEAD);
            Some(Open::Ignored)
        }
    })
}

impl Open {
    fn finish(self, draft: &mut Draft) {
        match self {
            // Sealed even when unsigned: imitators sign nothing, but want their thinking back.
            Self::Thinking { part, signature } => {
                draft.seal(part, json!({ "signature": signature }))
            }
            Self::Call { part, initial } if draft.content(part).is_empty() => {
                draft.append(part, &initial)
            }
            Self::Call { .. } | Self::Ignored => {}
        }
    }
}

fn stop(reason: &str, draft: &mut Draft) {
    draft.finish = match reason {
        "" => draft.finish,
        "max_tokens" | "model_context_window_exceeded" => Some(Finish::MaxTokens),
        "refusal" => Some(Finish::Refusal),
        _ => Some(Finish::Stop),
    };
}
