//! The output of a running command, and the two ways to show it.

use acp_schema::{ContentBlock, Meta, TextContent, ToolCall, ToolCallContent, ToolCallId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Marks the start of a call whose output may follow. It is never sent to a client.
const MAY_STREAM: &str = "streams_output";

/// How much output a row without a terminal shows while the command runs.
const TAIL_BYTES: usize = 2048;

/// How much of the earlier output is looked for in a text that replaces it.
const OVERLAP_BYTES: usize = 128;

/// New output of an open tool call. The sender limits its rate and its size.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CommandOutput {
    /// The agent's id for the call.
    pub call: ToolCallId,
    /// Plain text, without escape codes.
    pub text: String,
}

impl CommandOutput {
    /// More `text` of `call`.
    pub fn new(call: ToolCallId, text: String) -> Self {
        Self { call, text }
    }

    /// Says in a call's start that output may follow. Zed needs to know that by then to
    /// show a terminal; the output of any other call is shown as text.
    pub fn announce(start: &mut ToolCall) {
        let meta = start.meta.get_or_insert_default();
        meta.insert(MAY_STREAM.to_owned(), true.into());
    }
}

pub(crate) fn is_announced(start: &ToolCall) -> bool {
    (start.meta.as_ref()).is_some_and(|meta| meta.contains_key(MAY_STREAM))
}

/// Adds `more` to the end of the output, and drops what is no longer shown.
pub(crate) fn extend_tail(tail: &mut String, more: &str) {
    tail.push_str(more);
    tail.drain(..tail.ceil_char_boundary(tail.len().saturating_sub(TAIL_BYTES)));
}

pub(crate) fn as_text(tail: &str) -> ToolCallContent {
    let longest = tail.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", tail.trim_end_matches('\n')).into()
}

/// The last block of text, without a code fence around it.
pub(crate) fn last_text(content: &[ToolCallContent]) -> Option<&str> {
    let ToolCallContent::Content(item) = content.last()? else {
        return None;
    };
    let ContentBlock::Text(TextContent { text, .. }) = &item.content else {
        return None;
    };
    let fenced = text.split_once('\n').filter(|_| text.starts_with("```"));
    let inside = fenced.and_then(|(_, rest)| Some(rest.trim_end().rsplit_once('\n')?.0));
    Some(inside.unwrap_or(text)).filter(|text| !text.is_empty())
}

/// What `now` adds to `before`, though it may have lost its start since.
pub(crate) fn what_is_new<'a>(before: &str, now: &'a str) -> &'a str {
    let end = &before[before.ceil_char_boundary(before.len().saturating_sub(OVERLAP_BYTES))..];
    let after_overlap = || Some(now.split_once(end)?.1);
    now.strip_prefix(before)
        .or_else(after_overlap)
        .unwrap_or(now)
}

/// Zed's `_meta` for a terminal that it only displays. `key` is `terminal_info`,
/// `terminal_output` or `terminal_exit`.
pub(crate) fn terminal_meta(key: &str, terminal: &str, data: Option<&str>) -> Option<Meta> {
    let mut fields = json!({"terminal_id": terminal});
    if let Some(data) = data {
        // The terminal would obey an escape code.
        let is_control = |c: char| c.is_control() && !c.is_ascii_whitespace();
        fields["data"] = Value::from(data.replace(is_control, "?"));
    }
    Some(Meta::from_iter([(key.to_owned(), fields)]))
}
