//! The `edit` tool.

mod nearest;

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::{self, FileChange, NewText};
use super::tool::{Effect, Tool, file_row, string};
use super::{ToolContext, ToolError, ToolOutput};
use crate::editor::files::Document;
use crate::text::display::counted;
use crate::text::keys::{HIDDEN, KeyFilter};
use crate::text::line_endings::{append, line_at, lines, restore, to_lf, uniform_ending};
use crate::workspace::disk::{self, MAX_FILE_BYTES};
use crate::workspace::seen::Seen;
use crate::workspace::{FileError, Target, Workspace};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EditTool {
    #[serde(alias = "file_path")]
    path: String,
    #[serde(alias = "old_string")]
    old_text: String,
    #[serde(alias = "new_string")]
    new_text: String,
    #[serde(default)]
    replace_all: bool,
}

impl Tool for EditTool {
    const NAME: &str = "edit";
    const EFFECT: Effect = Effect::ChangesFile;
    const DESCRIPTION: &str = "Replace text in a file that you have read.";
    const REQUIRED: &[&str] = &["path", "old_text", "new_text"];

    fn properties() -> Value {
        json!({
            "path": {"type": "string"},
            "old_text": string("Exact, and unique unless replace_all"),
            "new_text": {"type": "string"},
            "replace_all": {"type": "boolean"},
        })
    }

    fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        file_row(workspace, "Edit", ToolKind::Edit, &self.path, None)
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let problem = if self.old_text.is_empty() {
            "old_text is empty. To create or replace a whole file, use write."
        } else if self.old_text == self.new_text {
            "old_text and new_text are the same, so there is nothing to change."
        } else if to_lf(&self.old_text) == to_lf(&self.new_text) {
            change::ENDINGS_ARE_KEPT
        } else {
            return change::run(cx, self).await;
        };
        Err(ToolError::Other(problem.to_owned()))
    }
}

impl FileChange for EditTool {
    fn path(&self) -> &str {
        &self.path
    }

    fn apply(
        &self,
        target: &Target,
        document: &Document,
        seen: Seen,
        keys: &KeyFilter,
    ) -> Result<NewText, FileError> {
        let current = (document.text.as_deref()).ok_or_else(|| disk::missing(target))?;
        let (view, old, new) = (to_lf(current), to_lf(&self.old_text), to_lf(&self.new_text));

        let starts: Vec<_> = view.match_indices(&old).map(|(start, _)| start).collect();
        let Some(&first) = starts.first() else {
            if old.contains(HIDDEN) && keys.finds(&view) {
                return Err(target.error(format!(
                    "has a key where you see {HIDDEN}, so old_text cannot match. Edit the text \
                     before or after the key, and leave {HIDDEN} out."
                )));
            }
            return Err(target.error(nearest::explain(&view, &old)));
        };
        let line = line_at(&view, first);
        // Searching from the end also finds a second match that overlaps the first.
        if let Some(last) = view
            .rfind(&old)
            .filter(|&last| last != first && !self.replace_all)
        {
            return Err(target.error(format!(
                "has old_text more than once, first at line {line} and last at line {}. \
                 Add nearby lines to make it unique, or set replace_all.",
                line_at(&view, last)
            )));
        }
        let size = (view.len() - starts.len() * old.len())
            .saturating_add(starts.len().saturating_mul(new.len()));
        if size as u64 > MAX_FILE_BYTES {
            return Err(change::too_large(target));
        }

        let count = counted(starts.len(), "replacement");
        Ok(NewText {
            text: splice(current, &starts, old.len(), &self.new_text),
            summary: format!("Edited `{}`: {count}, from line {line}.", target.name),
            places: starts.iter().map(|&at| at..at + old.len()).collect(),
            inserted: new,
            is_known: seen == Seen::All,
        })
    }
}

/// Replaces `length` bytes at each of `starts`, which count as if `text` had LF endings.
/// Everything else is copied from `text`.
fn splice(text: &str, starts: &[usize], length: usize, new: &str) -> String {
    // Each line's ending, with its offset among LF endings and the CRLFs up to and including it.
    let (mut offset, mut crlfs) = (0, 0);
    let breaks = lines(text).filter(|(_, ending)| !ending.is_empty());
    let breaks: Vec<_> = breaks
        .map(|(line, ending)| {
            (offset, crlfs) = (offset + line.len() + 1, crlfs + ending.len() - 1);
            (offset - 1, crlfs, ending)
        })
        .collect();
    let line_index = |offset| breaks.partition_point(|&(at, ..)| at < offset);
    let in_text = |offset| offset + breaks[..line_index(offset)].last().map_or(0, |it| it.1);

    let mut spliced = String::with_capacity(text.len());
    let (mut copied, uniform) = (0, uniform_ending(text));
    for &start in starts {
        let own = breaks.get(line_index(start)).or(breaks.last());
        let own = own.map(|it| it.2).filter(|ending| *ending != "\r");
        let ending = uniform.or(own).unwrap_or("\n");
        let (from, to) = (in_text(start), in_text(start + length));
        append(&mut spliced, &text[copied..from]);
        append(&mut spliced, &restore(&text[from..to], new, ending));
        copied = to;
    }
    append(&mut spliced, &text[copied..]);
    spliced
}
