//! The events of a responses reply.
//!
//! The format says everything up to three times: in deltas, when an item is
//! done, and in the final response. Servers leave out any of the three.

use std::collections::{HashMap, VecDeque};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::models::wire::Decoder;
use crate::models::wire::builder::{PartId, ReplyBuilder};
use crate::models::wire::error::{AttemptError, RejectionKind};
use crate::models::wire::json::{JsonStr, arguments_text, parse};
use crate::models::{Finish, TokenUsage};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ResponsesEvent<'a> {
    r#type: JsonStr<'a>,
    output_index: Option<u64>,
    item_id: JsonStr<'a>,
    delta: JsonStr<'a>,
    arguments: Option<&'a RawValue>,
    item: Option<Box<OutputItem<'a>>>,
    response: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct OutputItem<'a> {
    r#type: JsonStr<'a>,
    id: JsonStr<'a>,
    call_id: JsonStr<'a>,
    name: JsonStr<'a>,
    arguments: Option<&'a RawValue>,
    content: Option<Vec<ItemContent<'a>>>,
    summary: Option<Vec<ItemContent<'a>>>,
    encrypted_content: JsonStr<'a>,
    phase: JsonStr<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ItemContent<'a> {
    text: JsonStr<'a>,
    refusal: JsonStr<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ResponseObject<'a> {
    status: JsonStr<'a>,
    output: Option<Vec<OutputItem<'a>>>,
    incomplete_details: Value,
    usage: Option<ResponsesUsage>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ResponsesUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    #[serde(default)]
    input_tokens_details: serde_json::Value,
}

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    /// Each call's `call_id` and part, in order.
    calls: Vec<(String, PartId)>,
    /// The latest call under each index and item id, and under either or both left out.
    call_by_labels: HashMap<(Option<u64>, String), usize>,
    /// The reasoning item that is not done yet.
    reasoning: Option<PartId>,
    has_reasoning: bool,
    /// Whether the message item that is not done yet had deltas.
    message_streamed: bool,
    has_message: bool,
}

impl Decoder for ResponsesDecoder {
    fn frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        let event: ResponsesEvent<'_> = parse(json)?;
        let index = event.output_index;
        let kind = event.r#type.strip_prefix("response.");
        match (kind.unwrap_or(&event.r#type), &event.item) {
            (kind @ ("output_text.delta" | "refusal.delta"), _) => {
                self.message_streamed |= !event.delta.is_empty();
                self.has_message |= self.message_streamed;
                if kind == "refusal.delta" {
                    reply.refusal(&event.delta)
                } else {
                    reply.text(&event.delta)
                }
            }
            ("reasoning_summary_text.delta" | "reasoning_text.delta", _) => {
                let part = self.reasoning(reply);
                reply.append(part, &event.delta);
            }
            ("reasoning_summary_part.added", _) => start_paragraph(self.reasoning(reply), reply),
            ("function_call_arguments.delta", _) => {
                reply.append(self.call_of(&event)?, &event.delta);
            }
            ("function_call_arguments.done", _) => {
                reply.replace_arguments(self.call_of(&event)?, &arguments_text(event.arguments)?);
            }
            ("output_item.added", Some(item)) if &*item.r#type == "function_call" => {
                self.open_call(item, index, reply)?;
            }
            ("output_item.done", Some(item)) => self.item_done(item, index, reply)?,
            (status @ ("completed" | "incomplete" | "failed"), _) => {
                let response = parse(event.response.map_or("{}", RawValue::get))?;
                self.response(&response, status, reply)?;
            }
            ("error", _) => return Err(AttemptError::reported(json)),
            // Not an event: an unstreamed response or a bare error.
            ("", _) => {
                let response: ResponseObject<'_> = parse(json)?;
                self.response(&response, &response.status, reply)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl ResponsesDecoder {
    fn reasoning(&mut self, reply: &mut ReplyBuilder) -> PartId {
        self.has_reasoning = true;
        *self.reasoning.get_or_insert_with(|| reply.open_reasoning())
    }

    /// Some gateways change an item's id with each event, so the index serves as well.
    fn find_call(&self, item_id: &str, index: Option<u64>) -> Option<&(String, PartId)> {
        let find = |item_id: &str| self.call_by_labels.get(&(index, item_id.to_owned()));
        let position = find(item_id).or_else(|| index.and(find("")))?;
        self.calls.get(*position)
    }

    fn call_of(&self, event: &ResponsesEvent<'_>) -> Result<PartId, AttemptError> {
        let call = self.find_call(&event.item_id, event.output_index);
        Ok(call.ok_or(AttemptError::ORPHAN_ARGUMENTS)?.1)
    }

    fn open_call(
        &mut self,
        item: &OutputItem<'_>,
        index: Option<u64>,
        reply: &mut ReplyBuilder,
    ) -> Result<(), AttemptError> {
        let part = reply.open_call(&item.call_id, &item.name, &arguments_text(item.arguments)?);
        let position = self.calls.len();
        self.calls.push((item.call_id.to_owned(), part));
        for index in [index, None] {
            for id in [item.label(), ""] {
                self.call_by_labels.insert((index, id.to_owned()), position);
            }
        }
        reply.count_bytes(item.id.len());
        Ok(())
    }

    fn item_done(
        &mut self,
        item: &OutputItem<'_>,
        index: Option<u64>,
        reply: &mut ReplyBuilder,
    ) -> Result<(), AttemptError> {
        let contents = item.summary.iter().chain(&item.content).flatten();
        match &*item.r#type {
            "function_call" => match self.find_call(item.label(), index) {
                Some((call_id, part)) if *call_id == *item.call_id => {
                    reply.replace_arguments(*part, &arguments_text(item.arguments)?);
                }
                _ => self.open_call(item, index, reply)?,
            },
            "message" => {
                let was_streamed = std::mem::take(&mut self.message_streamed);
                for content in contents.filter(|_| !was_streamed) {
                    self.has_message = true;
                    reply.text(&content.text);
                    reply.refusal(&content.refusal);
                }
                reply.end_message(&item.phase);
            }
            "reasoning" => {
                let part = self.reasoning(reply);
                self.reasoning = None;
                if reply.content(part).is_empty() {
                    for content in contents {
                        start_paragraph(part, reply);
                        reply.append(part, &content.text);
                    }
                }
                if !item.encrypted_content.is_empty() {
                    let signature = json!({ "encrypted_content": &*item.encrypted_content });
                    reply.sign(part, signature);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn response(
        &mut self,
        response: &ResponseObject<'_>,
        status: &str,
        reply: &mut ReplyBuilder,
    ) -> Result<(), AttemptError> {
        if let Some(error) = response.error {
            return Err(AttemptError::reported(error.get()));
        }
        let finish = match (status, response.incomplete_details["reason"].as_str()) {
            ("completed", _) => Finish::Stop,
            ("incomplete", Some("content_filter")) => Finish::Refusal,
            ("incomplete", _) => Finish::MaxTokens,
            ("failed" | "cancelled", _) => {
                return Err(AttemptError::stopped(RejectionKind::Transient, status));
            }
            _ => return Ok(()),
        };
        self.add_unstreamed(response.output.as_deref().unwrap_or_default(), reply)?;
        reply.usage = response.usage.as_ref().map(|usage| TokenUsage {
            input: usage.input_tokens.unwrap_or(0),
            output: usage.output_tokens.unwrap_or(0),
            cached: usage.input_tokens_details["cached_tokens"]
                .as_u64()
                .unwrap_or(0),
            cache_write: usage.input_tokens_details["cache_write_tokens"]
                .as_u64()
                .unwrap_or(0),
            cost: None,
        });
        reply.finish = Some(finish);
        reply.close();
        Ok(())
    }

    /// Adds what the final response holds and the stream did not.
    fn add_unstreamed(
        &mut self,
        items: &[OutputItem<'_>],
        reply: &mut ReplyBuilder,
    ) -> Result<(), AttemptError> {
        let mut streamed: HashMap<String, VecDeque<PartId>> = HashMap::new();
        for (call_id, part) in self.calls.clone() {
            streamed.entry(call_id).or_default().push_back(part);
        }
        let (had_message, had_reasoning) = (self.has_message, self.has_reasoning);
        for item in items {
            match &*item.r#type {
                "function_call" => match streamed
                    .get_mut(&*item.call_id)
                    .and_then(VecDeque::pop_front)
                {
                    Some(part) => reply.replace_arguments(part, &arguments_text(item.arguments)?),
                    None => self.open_call(item, None, reply)?,
                },
                "message" if had_message => reply.end_message(&item.phase),
                "reasoning" if had_reasoning && self.reasoning.is_none() => {}
                _ => self.item_done(item, None, reply)?,
            }
        }
        Ok(())
    }
}

impl OutputItem<'_> {
    /// The `item_id` of this item's deltas. llama.cpp gives a call no id, and uses its `call_id`.
    fn label(&self) -> &str {
        if self.id.is_empty() {
            &self.call_id
        } else {
            &self.id
        }
    }
}

fn start_paragraph(part: PartId, reply: &mut ReplyBuilder) {
    if !reply.content(part).is_empty() {
        reply.append(part, "\n\n");
    }
}
