//! Assembles tool calls from fragments whose `index`, `id` and `name` cannot be trusted.
//!
//! Each fragment is first matched to a call by whatever labels it has. Its name
//! and the state of that call's JSON then tell whether it continues the call or
//! starts another. Where that is a guess, the result must be valid JSON, or the
//! reply fails as ambiguous.

use std::collections::HashMap;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::json_progress::{JsonProgress, JsonStage};
use crate::models::ToolSpec;
use crate::models::wire::builder::{PART_OVERHEAD, ReplyBuilder};
use crate::models::wire::error::AttemptError;
use crate::models::wire::json::parse;

/// One entry of a chunk's `tool_calls`. Missing fields are empty.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fragment<'a> {
    pub(super) index: Option<i64>,
    pub(super) id: &'a str,
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    /// JSON that the server wants back with the call.
    pub(super) extra: &'a str,
}

#[derive(Default)]
pub(super) struct CallAssembler<'a> {
    tools: &'a [ToolSpec],
    calls: Vec<PartialCall>,
    /// The latest call with each index.
    by_index: HashMap<i64, usize>,
    /// The latest call with each id: under its index, and under `None` whatever its index.
    by_id: HashMap<String, HashMap<Option<i64>, usize>>,
}

#[derive(Debug, Default)]
struct PartialCall {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: String,
    extra: String,
    json: JsonProgress,
    /// Whether every piece of the arguments carried the name; `None` before the second fragment.
    repeats_name: Option<bool>,
    /// Whether the name came again after the arguments ended, which may begin another call.
    restated: bool,
    /// The call that had this index before.
    predecessor: Option<usize>,
    /// Whether the call got a fragment that may belong to another call.
    guessed: bool,
}

/// What a fragment is to the call it was matched with.
enum Relation {
    Continues,
    MayContinue,
    StartsAnother,
    /// The fragment duplicates what the call holds.
    Repeats,
}

impl<'a> CallAssembler<'a> {
    pub(super) fn new(tools: &'a [ToolSpec]) -> Self {
        Self {
            tools,
            ..Self::default()
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn push(&mut self, fragment: Fragment<'_>, reply: &mut ReplyBuilder) {
        let Fragment { id, name, .. } = fragment;
        if [id, name, fragment.arguments, fragment.extra] == [""; 4] {
            return;
        }
        let count = self.calls.len();
        let relate = |position: usize| (position, self.relation(&self.calls[position], fragment));
        let position = match self.find(fragment).map(relate) {
            None => self.start(fragment, None),
            Some((position, Relation::StartsAnother)) => self.start(fragment, Some(position)),
            Some((_, Relation::Repeats)) => return,
            Some((position, relation)) => {
                let fits_earlier = id.is_empty() && self.fits_earlier_call(position, fragment);
                let call = &mut self.calls[position];
                call.guessed |= fits_earlier || matches!(relation, Relation::MayContinue);
                call.track_name_repeats(fragment);
                position
            }
        };
        let size_before = if position == count {
            0
        } else {
            self.calls[position].size()
        };
        self.label(position, fragment);
        let call = &mut self.calls[position];
        call.extend(fragment, self.tools);
        reply.count_bytes(call.size().saturating_sub(size_before));
    }

    /// Moves the calls to the reply, in the order they began.
    pub(super) fn end(&mut self, reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        for call in self.calls.drain(..) {
            if call.guessed && serde_json::from_str::<IgnoredAny>(&call.arguments).is_err() {
                return Err(AttemptError::Ambiguous(
                    "pieces of several calls came with nothing to tell them apart",
                ));
            }
            let part = reply.open_call(&call.id, &call.name, &call.arguments);
            if !call.extra.is_empty() {
                let extra: Value = parse(&call.extra)?;
                reply.sign(part, json!({ "extra_content": extra }));
            }
        }
        Ok(())
    }

    /// The call that the fragment's labels point to.
    fn find(&self, fragment: Fragment<'_>) -> Option<usize> {
        let latest = self.calls.len().checked_sub(1);
        let at_index = match fragment.index {
            None => latest,
            // An index may first appear on a later piece.
            Some(index) => self.by_index.get(&index).copied().or_else(|| {
                latest.filter(|&last| self.calls[last].index.is_none() && fragment.name.is_empty())
            }),
        };
        if fragment.id.is_empty() {
            return at_index;
        }
        let with_id = self.by_id.get(fragment.id).and_then(|indices| {
            let unindexed = || {
                indices
                    .get(&None)
                    .filter(|&&call| self.calls[call].index.is_none())
            };
            indices.get(&fragment.index).or_else(unindexed)
        });
        with_id
            .copied()
            .or_else(|| at_index.filter(|&call| self.calls[call].takes_late_id(fragment)))
    }

    fn relation(&self, call: &PartialCall, fragment: Fragment<'_>) -> Relation {
        let (name, has_id) = (fragment.name, !fragment.id.is_empty());
        let opens_object = fragment.arguments.trim_start().starts_with('{');
        if name.is_empty() || call.name.is_empty() {
            return if call.restated && opens_object {
                Relation::StartsAnother
            } else {
                Relation::Continues
            };
        }
        if name != call.name {
            let is_piece =
                call.json.stage == JsonStage::Empty && self.is_name_piece(&call.name, fragment);
            return if is_piece {
                Relation::Continues
            } else {
                Relation::StartsAnother
            };
        }
        match call.json.stage {
            JsonStage::Empty if has_id || !fragment.arguments.is_empty() => Relation::Continues,
            JsonStage::Empty => Relation::MayContinue,
            JsonStage::Open if !has_id && call.repeats_name == Some(false) => {
                Relation::StartsAnother
            }
            JsonStage::Open if opens_object && call.repeats_name != Some(true) => {
                Relation::MayContinue
            }
            JsonStage::Open => Relation::Continues,
            JsonStage::Closed if has_id && fragment.arguments == call.arguments => {
                Relation::Repeats
            }
            JsonStage::Closed if opens_object => Relation::StartsAnother,
            JsonStage::Closed if has_id || call.repeats_name == Some(true) => Relation::Continues,
            JsonStage::Closed => Relation::StartsAnother,
        }
    }

    /// Whether the fragment continues the name, as opposed to naming the next call.
    fn is_name_piece(&self, so_far: &str, fragment: Fragment<'_>) -> bool {
        let (tools, next) = (self.tools, fragment.name);
        if spells_tool(tools, so_far, next) {
            true
        } else if is_tool(tools, next) {
            next.starts_with(so_far) && !is_tool(tools, so_far)
        } else {
            !fragment.id.is_empty() || !is_tool(tools, so_far)
        }
    }

    /// Whether an earlier call, which the fragment's labels fit as well, still lacks arguments.
    fn fits_earlier_call(&self, position: usize, fragment: Fragment<'_>) -> bool {
        let earlier = match fragment.index {
            Some(_) => self.calls[position].predecessor,
            None => position.checked_sub(1),
        };
        earlier.is_some_and(|earlier| self.calls[earlier].json.stage != JsonStage::Closed)
    }

    fn start(&mut self, fragment: Fragment<'_>, after: Option<usize>) -> usize {
        // A nameless fragment that starts a call uses the same tool as the call before.
        let same_tool = after.filter(|_| fragment.name.is_empty());
        let name = same_tool.map(|call| self.calls[call].name.clone());
        let predecessor = fragment.index.and_then(|index| self.by_index.get(&index));
        self.calls.push(PartialCall {
            name: name.unwrap_or_default(),
            predecessor: predecessor.copied(),
            ..PartialCall::default()
        });
        self.calls.len() - 1
    }

    /// Gives the call the labels it lacks.
    fn label(&mut self, position: usize, fragment: Fragment<'_>) {
        let call = &mut self.calls[position];
        if let (None, Some(index)) = (call.index, fragment.index) {
            call.index = Some(index);
            self.by_index.insert(index, position);
        }
        if call.id.is_empty() && !fragment.id.is_empty() {
            fragment.id.clone_into(&mut call.id);
            let indices = self.by_id.entry(call.id.clone()).or_default();
            indices.extend([(None, position), (call.index, position)]);
        }
    }
}

impl PartialCall {
    /// Whether a fragment with an id not seen before can be this call's.
    fn takes_late_id(&self, fragment: Fragment<'_>) -> bool {
        let repeats_name = fragment.name == self.name && self.json.stage != JsonStage::Closed;
        self.id.is_empty() && (self.name.is_empty() || fragment.name.is_empty() || repeats_name)
    }

    fn track_name_repeats(&mut self, fragment: Fragment<'_>) {
        let is_named = !fragment.name.is_empty();
        if self.json.stage == JsonStage::Closed {
            self.restated |= fragment.name == self.name && is_named;
        } else if !fragment.arguments.is_empty() {
            self.repeats_name = Some(is_named && self.repeats_name != Some(false));
        }
    }

    fn extend(&mut self, fragment: Fragment<'_>, tools: &[ToolSpec]) {
        // A name that starts with the name so far replaces it, and is not its next piece.
        if fragment.name.starts_with(&self.name) && !spells_tool(tools, &self.name, fragment.name) {
            self.name.clear();
        }
        self.name.push_str(fragment.name);
        self.json.advance(fragment.arguments);
        self.arguments.push_str(fragment.arguments);
        if !fragment.extra.is_empty() {
            fragment.extra.clone_into(&mut self.extra);
        }
    }

    fn size(&self) -> usize {
        PART_OVERHEAD + self.id.len() + self.name.len() + self.arguments.len() + self.extra.len()
    }
}

fn is_tool(tools: &[ToolSpec], name: &str) -> bool {
    tools.iter().any(|tool| tool.name == name)
}

/// Whether some tool's name starts with these two pieces.
fn spells_tool(tools: &[ToolSpec], first: &str, second: &str) -> bool {
    tools.iter().any(|tool| {
        tool.name
            .strip_prefix(first)
            .is_some_and(|rest| rest.starts_with(second))
    })
}
