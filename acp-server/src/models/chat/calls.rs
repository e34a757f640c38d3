//! Assembles tool calls from fragments whose `index`, `id` and `name` cannot be trusted.
//!
//! Each fragment is first matched to a call by whatever labels it has. Its name
//! and the state of that call's JSON then tell whether it continues the call or
//! starts another. Where that is a guess, the result must be valid JSON, or the
//! reply fails as ambiguous.

use std::collections::HashMap;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::json_progress::{JsonProgress, Stage};
use crate::models::ToolSpec;
use crate::models::draft::{Draft, PART_OVERHEAD};
use crate::models::failure::Failure;
use crate::models::wire::parse;

/// One entry of a chunk's `tool_calls`. What it lacks is empty.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fragment<'a> {
    pub(super) index: Option<i64>,
    pub(super) id: &'a str,
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    /// JSON that the server wants back with the call.
    pub(super) extra: &'a str,
}

pub(super) struct Assembler<'a> {
    tools: &'a [ToolSpec],
    calls: Vec<Call>,
    /// The latest call with each index.
    by_index: HashMap<i64, usize>,
    /// The latest call with each id: under its index, and under `None` whatever its index.
    by_id: HashMap<String, HashMap<Option<i64>, usize>>,
}

#[derive(Debug, Default)]
struct Call {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: String,
    extra: String,
    json: JsonProgress,
    /// Whether every piece of the arguments carried the name; `None` before the second fragment.
    repeats_name: Option<bool>,
    /// Whether the name came again after the arguments ended, which may have begun a twin.
    restated: bool,
    /// The call that held this one's index before it.
    predecessor: Option<usize>,
    /// Whether it was given a fragment that may have been another call's.
    guessed: bool,
}

/// What a fragment is to the call it was matched with.
enum Relation {
    Continues,
    MayContinue,
    StartsAnother,
    /// It says again what the call already holds.
    Repeats,
}

impl<'a> Assembler<'a> {
    pub(super) fn new(tools: &'a [ToolSpec]) -> Self {
        Self {
            tools,
            calls: Vec::new(),
            by_index: HashMap::new(),
            by_id: HashMap::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn push(&mut self, fragment: Fragment<'_>, draft: &mut Draft) {
        if [
            fragment.id,
            fragment.name,
            fragment.arguments,
            fragment.extra,
        ]
        .iter()
        .all(|text| text.is_empty())
        {
            return;
        }
        let (count, matched) = (self.calls.len(), self.find(fragment));
        let position = match matched
            .map(|position| (position, self.relation(&self.calls[position], fragment)))
        {
            None => self.start(fragment, None),
            Some((position, Relation::StartsAnother)) => self.start(fragment, Some(position)),
            Some((_, Relation::Repeats)) => return,
            Some((position, relation)) => {
                let has_rival =
                    fragment.id.is_empty() && self.has_unfinished_rival(position, fragment);
                let call = &mut self.calls[position];
                call.guessed |= has_rival || matches!(relation, Relation::MayContinue);
                call.note_habits(fragment);
                position
            }
        };
        let held = if position == count {
            0
        } else {
            self.calls[position].size()
        };
        self.label(position, fragment);
        let call = &mut self.calls[position];
        call.extend(fragment, self.tools);
        draft.hold(call.size().saturating_sub(held));
    }

    /// Moves the calls to the draft, in the order they began.
    pub(super) fn end(&mut self, draft: &mut Draft) -> Result<(), Failure> {
        for call in self.calls.drain(..) {
            if call.guessed && serde_json::from_str::<IgnoredAny>(&call.arguments).is_err() {
                return Err(Failure::Ambiguous(
                    "pieces of several calls came with nothing to tell them apart",
                ));
            }
            let part = draft.open_call(&call.id, &call.name, &call.arguments);
            if !call.extra.is_empty() {
                draft.seal(
                    part,
                    json!({ "extra_content": parse::<Value>(&call.extra)? }),
                );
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

    fn relation(&self, call: &Call, fragment: Fragment<'_>) -> Relation {
        let (name, has_id) = (fragment.name, !fragment.id.is_empty());
        let opens_object = fragment.arguments.trim_start().starts_with('{');
        if name.is_empty() || call.name.is_empty() {
            let begins_twin = call.restated && opens_object;
            return if begins_twin {
                Relation::StartsAnother
            } else {
                Relation::Continues
            };
        }
        if name != call.name {
            let is_piece =
                call.json.stage == Stage::Empty && self.is_name_piece(&call.name, fragment);
            return if is_piece {
                Relation::Continues
            } else {
                Relation::StartsAnother
            };
        }
        match call.json.stage {
            Stage::Empty if has_id || !fragment.arguments.is_empty() => Relation::Continues,
            Stage::Empty => Relation::MayContinue,
            Stage::Open if !has_id && call.repeats_name == Some(false) => Relation::StartsAnother,
            Stage::Open if opens_object && call.repeats_name != Some(true) => Relation::MayContinue,
            Stage::Open => Relation::Continues,
            Stage::Closed if has_id && fragment.arguments == call.arguments => Relation::Repeats,
            Stage::Closed if opens_object => Relation::StartsAnother,
            Stage::Closed if has_id || call.repeats_name == Some(true) => Relation::Continues,
            Stage::Closed => Relation::StartsAnother,
        }
    }

    /// Whether the fragment goes on with a name, or names the call after one without arguments.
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
    fn has_unfinished_rival(&self, position: usize, fragment: Fragment<'_>) -> bool {
        let rival = match fragment.index {
            Some(_) => self.calls[position].predecessor,
            None => position.checked_sub(1),
        };
        rival.is_some_and(|rival| self.calls[rival].json.stage != Stage::Closed)
    }

    fn start(&mut self, fragment: Fragment<'_>, after: Option<usize>) -> usize {
        let twin = after.filter(|_| fragment.name.is_empty());
        self.calls.push(Call {
            name: twin
                .map(|twin| self.calls[twin].name.clone())
                .unwrap_or_default(),
            predecessor: fragment
                .index
                .and_then(|index| self.by_index.get(&index).copied()),
            ..Call::default()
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

impl Call {
    /// Whether a fragment with an id not seen before can be this call's.
    fn takes_late_id(&self, fragment: Fragment<'_>) -> bool {
        let repeats_name = fragment.name == self.name && self.json.stage != Stage::Closed;
        self.id.is_empty() && (self.name.is_empty() || fragment.name.is_empty() || repeats_name)
    }

    fn note_habits(&mut self, fragment: Fragment<'_>) {
        let is_named = !fragment.name.is_empty();
        if self.json.stage == Stage::Closed {
            self.restated |= fragment.name == self.name && is_named;
        } else if !fragment.arguments.is_empty() {
            self.repeats_name = Some(is_named && self.repeats_name != Some(false));
        }
    }

    fn extend(&mut self, fragment: Fragment<'_>, tools: &[ToolSpec]) {
        // A name that holds the earlier one is a repeat or a longer draft, not the next piece.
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
