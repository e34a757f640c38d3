//! Reads what an agent's tool call is about.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use acp_schema::{ToolCall, ToolCallContent, ToolKind};

use super::vendors::VENDORS;
use crate::text::display::MAX_OUTPUT_BYTES;

/// A better title for a read or an edit whose title omits the file, or is only its path.
pub(crate) fn title_with_files(call: &ToolCall, cwd: &Path) -> Option<String> {
    let verb = match call.kind {
        ToolKind::Read => "Read",
        ToolKind::Edit => "Edit",
        _ => return None,
    };
    let paths: BTreeSet<_> = paths_of(call).map(|path| cwd.join(path)).collect();
    let first = paths.first()?;
    let is_vague = VENDORS
        .iter()
        .any(|vendor| vendor.vague_titles().contains(&&*call.title));
    if !is_vague && !first.ends_with(&call.title) {
        return None;
    }
    let name = first.strip_prefix(cwd).unwrap_or(first);
    let name = if first == cwd { Path::new(".") } else { name }.display();
    Some(match paths.len() - 1 {
        0 => format!("{verb} {name}"),
        others => format!("{verb} {name} and {others} more"),
    })
}

/// The files that a call names, in its locations and its diffs.
pub(crate) fn paths_of(call: &ToolCall) -> impl Iterator<Item = &PathBuf> {
    let diffs = call.content.iter().filter_map(|item| match item {
        ToolCallContent::Diff(diff) => Some(&diff.path),
        _ => None,
    });
    let locations = call.locations.iter().map(|location| &location.path);
    locations.chain(diffs)
}

/// As much of a command's output as a row shows.
pub(crate) fn tail_of(output: &str) -> &str {
    &output[output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES))..]
}
