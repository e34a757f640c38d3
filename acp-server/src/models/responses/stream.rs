//! The events of a responses reply.
//!
//! The format says everything up to three times: in deltas, when an item is
//! done, and in the final response. Servers leave out any of the three.

use std::collections::{HashMap, VecDeque};

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::models::draft::{Draft, PartId};
use crate::models::failure::{Failure, Reason};
use crate::models::model::{Finish, TokenUsage};
use crate::models::wire::{Decode, Text, arguments_text, parse};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Text<'a>,
    output_index: Option<u64>,
    item_id: Text<'a>,
    delta: Text<'a>,
    arguments: Option<&'a RawValue>,
    item: Option<Box<Item<'a>>>,
    response: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    r#type: Text<'a>,
    id: Text<'a>,
    call_id: Text<'a>,
    name: Text<'a>,
    arguments: Option<&'a RawValue>,
    content: Option<Vec<Content<'a>>>,
    summary: Option<Vec<Content<'a>>>,
    encrypted_content: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Content<'a> {
    text: Text<'a>,
    refusal: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    status: Text<'a>,
    output: Option<Vec<Item<'a>>>,
    incomplete_details: Option<Incomplete<'a>>,
    usage: Option<Usage>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Incomplete<'a> {
    reason: Text<'a>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

#[derive(Default)]
pub(in crate::models) struct Decoder {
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

impl Decode for Decoder {
    fn frame(&mut self, json: &str, draft: &mut Draft) -> Result<(), Failure> {
        let event: Event<'_> = parse(json)?;
        let index = event.output_index;
        match (
            event
                .r#type
                .strip_prefix("response.")
                .unwrap_or(&event.r#type),
            &event.item,
        ) {
            (kind @ ("output_text.delta" | "refusal.delta"), _) => {
                self.message_streamed |= !event.delta.is_empty();
                self.has_message |= self.message_streamed;
                if kind == "refusal.delta" {
                    draft.refusal(&event.delta)
                } else {
                    draft.text(&event.delta)
                }
            }
            ("reasoning_summary_text.delta" | "reasoning_text.delta", _) => {
                let part = self.reasoning(draft);
                draft.append(part, &event.delta);
            }
            ("reasoning_summary_part.added", _) => start_paragraph(self.reasoning(draft), draft),
            ("function_call_arguments.delta", _) => {
                let (_, part) = self.find_call(&event.item_id, index).ok_or(ORPHAN)?;
                draft.append(*part, &event.delta);
            }
            ("function_call_arguments.done", _) => {
                let (_, part) = self.find_call(&event.item_id, index).ok_or(ORPHAN)?;
                draft.settle_arguments(*part, &arguments_text(event.arguments)?);
            }
            ("output_item.added", Some(item)) if &*item.r#type == "function_call" => {
                self.open_call(item, index, draft)?;
            }
            ("output_item.done", Some(item)) => self.item_done(item, index, draft)?,
            (status @ ("completed" | "incomplete" | "failed"), _) => {
                self.response(
                    &parse(event.response.map_or("{}", RawValue::get))?,
                    status,
                    draft,
                )?;
            }
            ("error", _) => return Err(Failure::reported(json)),
            // No event, but an unstreamed response or a bare error.
            ("", _) => {
                let response: Response<'_> = parse(json)?;
                self.response(&response, &response.status, draft)?;
            }
            _ => {}
        }
        Ok(())
    }
}

const ORPHAN: Failure = Failure::Ambiguous("arguments came for a call that never began");

impl Decoder {
    fn reasoning(&mut self, draft: &mut Draft) -> PartId {
        self.has_reasoning = true;
        *self.reasoning.get_or_insert_with(|| draft.open_reasoning())
    }

    /// Some gateways change an item's id with each event, so the index serves as well.
    fn find_call(&self, item_id: &str, index: Option<u64>) -> Option<&(String, PartId)> {
        let find = |item_id: &str| self.call_by_labels.get(&(index, item_id.to_owned()));
        let position = find(item_id).or_else(|| index.and(find("")))?;
        self.calls.get(*position)
    }

    fn open_call(
        &mut self,
        item: &Item<'_>,
        index: Option<u64>,
        draft: &mut Draft,
    ) -> Result<(), Failure> {
        let part = draft.open_call(&item.call_id, &item.name, &arguments_text(item.arguments)?);
        let position = self.calls.len();
        self.calls.push((item.call_id.to_owned(), part));
        for labels in [
            (index, item.label()),
            (index, ""),
            (None, item.label()),
            (None, ""),
        ] {
            self.call_by_labels
                .insert((labels.0, labels.1.to_owned()), position);
        }
        draft.hold(item.id.len());
        Ok(())
    }

    fn item_done(
        &mut self,
        item: &Item<'_>,
        index: Option<u64>,
        draft: &mut Draft,
    ) -> Result<(), Failure> {
        let contents = item.summary.iter().chain(&item.content).flatten();
        match &*item.r#type {
            "function_call" => match self.find_call(item.label(), index) {
                Some((call_id, part)) if *call_id == *item.call_id => {
                    draft.settle_arguments(*part, &arguments_text(item.arguments)?);
                }
                _ => self.open_call(item, index, draft)?,
            },
            "message" if !std::mem::take(&mut self.message_streamed) => {
                for content in contents {
                    self.has_message = true;
                    draft.text(&content.text);
                    draft.refusal(&content.refusal);
                }
            }
            "reasoning" => {
                let part = self.reasoning(draft);
                self.reasoning = None;
                if draft.content(part).is_empty() {
                    for content in contents {
                        start_paragraph(part, draft);
                        draft.append(part, &content.text);
                    }
                }
                if !item.encrypted_content.is_empty() {
                    draft.seal(
                        part,
                        json!({ "encrypted_content": &*item.encrypted_content }),
                    );
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn response(
        &mut self,
        response: &Response<'_>,
        status: &str,
        draft: &mut Draft,
    ) -> Result<(), Failure> {
        if let Some(error) = response.error {
            return Err(Failure::reported(error.get()));
        }
        let reason = response
            .incomplete_details
            .as_ref()
            .map(|details| &*details.reason);
        let finish = match (status, reason) {
            ("completed", _) => Finish::Stop,
            ("incomplete", Some("content_filter")) => Finish::Refusal,
            ("incomplete", _) => Finish::MaxTokens,
            ("failed" | "cancelled", _) => return Err(Failure::stopped(Reason::Passing, status)),
            _ => return Ok(()),
        };
        self.add_unstreamed(response.output.as_deref().unwrap_or_default(), draft)?;
        draft.usage = response.usage.as_ref().map(|usage| TokenUsage {
            input: usage.input_tokens.unwrap_or(0),
            output: usage.output_tokens.unwrap_or(0),
            cost: None,
        });
        draft.finish = Some(finish);
        draft.close();
        Ok(())
    }

    /// Adds what the final response holds and the stream did not.
    fn add_unstreamed(&mut self, items: &[Item<'_>], draft: &mut Draft) -> Result<(), Failure> {
        let mut streamed: HashMap<String, VecDeque<PartId>> = HashMap::new();
        for (call_id, part) in &self.calls {
            streamed
                .entry(call_id.clone())
                .or_default()
                .push_back(*part);
        }
        let (had_message, had_reasoning) = (self.has_message, self.has_reasoning);
        for item in items {
            match &*item.r#type {
                "function_call" => match streamed
                    .get_mut(&*item.call_id)
                    .and_then(VecDeque::pop_front)
                {
                    Some(part) => draft.settle_arguments(part, &arguments_text(item.arguments)?),
                    None => self.open_call(item, None, draft)?,
                },
                "message" if had_message => {}
                "reasoning" if had_reasoning && self.reasoning.is_none() => {}
                _ => self.item_done(item, None, draft)?,
            }
        }
        Ok(())
    }
}

impl Item<'_> {
    /// What deltas call this item. llama.cpp gives a call no id, and uses its `call_id`.
    fn label(&self) -> &str {
        if self.id.is_empty() {
            &self.call_id
        } else {
            &self.id
        }
    }
}

fn start_paragraph(part: PartId, draft: &mut Draft) {
    if !draft.content(part).is_empty() {
        draft.append(part, "\n\n");
    }
}
