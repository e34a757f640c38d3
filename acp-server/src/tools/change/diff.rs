//! Shows a change to the user, at a cost that follows the change and not the file.

use std::ops::Range;
use std::path::Path;

use acp_schema::{Diff, ToolCallContent};

use super::NewText;
use crate::text::cut::{common_ends, cut_middle};
use crate::text::display::counted;
use crate::text::line_endings::{line_at, to_lf};

/// For a larger file, only the text around each change is shown.
const MAX_WHOLE_BYTES: usize = 64 * 1024;
const CONTEXT_LINES: usize = 3;
const MAX_CONTEXT_BYTES: usize = 500;
const MAX_EXCERPTS: usize = 20;

/// The content to show for the change of `old`, which has LF endings, and its first line.
pub(super) fn show(path: &Path, old: Option<&str>, new: &NewText) -> (Vec<ToolCallContent>, usize) {
    let text = to_lf(&new.text);
    let Some(old) = old else {
        return (vec![Diff::new(path, text).into()], 1);
    };
    let first_line = line_at(old, common_ends(old, &text).0);
    if old.len().max(text.len()) <= MAX_WHOLE_BYTES {
        return (vec![Diff::new(path, text).old_text(old).into()], first_line);
    }
    let places = new.places.iter().take(MAX_EXCERPTS);
    let excerpts = places.map(|place| excerpt(path, old, place, &new.inserted).into());
    let more = new.places.len().saturating_sub(MAX_EXCERPTS);
    let more = (more > 0).then(|| format!("The same in {}.", counted(more, "more place")).into());
    (excerpts.chain(more).collect(), first_line)
}

fn excerpt(path: &Path, old: &str, place: &Range<usize>, inserted: &str) -> Diff {
    let (same_start, same_end) = common_ends(&old[place.clone()], inserted);
    let (from, to) = (place.start + same_start, place.end - same_end);
    let added = &inserted[same_start..inserted.len() - same_end];
    let removed = cut_middle(&old[from..to], MAX_WHOLE_BYTES, MAX_WHOLE_BYTES, |bytes| {
        format!("\n[… {bytes} more bytes …]\n")
    });

    let before = &old[old.ceil_char_boundary(from.saturating_sub(MAX_CONTEXT_BYTES))..from];
    let start = before.rmatch_indices('\n').nth(CONTEXT_LINES);
    let before = &before[start.map_or(0, |(at, _)| at + 1)..];
    let after = &old[to..old.floor_char_boundary(to + MAX_CONTEXT_BYTES)];
    let end = after.match_indices('\n').nth(CONTEXT_LINES);
    let after = &after[..end.map_or(after.len(), |(at, _)| at + 1)];
    Diff::new(path, [before, added, after].concat()).old_text([before, &removed, after].concat())
}
