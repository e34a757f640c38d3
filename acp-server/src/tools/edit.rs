//! The `edit` tool.

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::{self, FileChange, NewText};
use super::tool::{Effect, PATH_DESCRIPTION, Tool, file_row, string};
use super::{ToolContext, ToolError, ToolOutput};
use crate::text::display::counted;
use crate::text::line_endings::{line_at, restore, to_lf};
use crate::workspace::disk::{self, MAX_FILE_BYTES};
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
    const EFFECT: Effect = Effect::ChangesFile;
    const DESCRIPTION: &str = "Replace text in a file. Read the file first.";
    const REQUIRED: &[&str] = &["path", "old_text", "new_text"];

    fn properties() -> Value {
        json!({
            "path": string(PATH_DESCRIPTION),
            "old_text": string("Exact text to replace, with its indentation and without line numbers. Must occur once, unless replace_all"),
            "new_text": string("Text to put in its place"),
            "replace_all": {"type": "boolean", "description": "Replace every occurrence"},
        })
    }

    fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        file_row(workspace, "Edit", ToolKind::Edit, &self.path, None)
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let problem = if self.old_text.is_empty() {
            "old_text is empty. To create or replace a whole file, use write."
        } else if to_lf(&self.old_text) == to_lf(&self.new_text) {
            "old_text and new_text are the same, so there is nothing to change."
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

    fn apply(&self, target: &Target, current: Option<&str>) -> Result<NewText, FileError> {
        let current = current.ok_or_else(|| disk::missing(target))?;
        let (view, old, new) = (to_lf(current), to_lf(&self.old_text), to_lf(&self.new_text));

        let starts: Vec<_> = view.match_indices(&old).map(|(start, _)| start).collect();
        let Some(&first) = starts.first() else {
            return Err(target.error(not_found(&view, &old)));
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
            text: splice(current, &view, &starts, old.len(), &new),
            summary: format!("Edited `{}`: {count}, from line {line}.", target.name),
            replaced: Some(old.repeat(starts.len())),
        })
    }
}

/// Replaces `length` bytes at each of `starts` in `view`, which is `text` with LF
/// endings. Everything else is copied from `text`.
fn splice(text: &str, view: &str, starts: &[usize], length: usize, new: &str) -> String {
    // Each line break's offset in the view, and in the text after any CR.
    let breaks: Vec<_> = (view.match_indices('\n').zip(text.match_indices('\n')))
        .map(|((in_view, _), (in_text, _))| (in_view, in_text))
        .collect();
    let line_index = |offset| breaks.partition_point(|&(in_view, _)| in_view < offset);
    let in_text = |offset| match breaks[..line_index(offset)].last() {
        Some((in_view, in_text)) => offset + (in_text - in_view),
        None => offset,
    };

    let mut spliced = String::with_capacity(text.len());
    let mut copied = 0;
    for &start in starts {
        let ending = match breaks.get(line_index(start)).or(breaks.last()) {
            Some(&(_, at)) if text[..at].ends_with('\r') => "\r\n",
            _ => "\n",
        };
        let (from, to) = (in_text(start), in_text(start + length));
        spliced.push_str(&text[copied..from]);
        spliced.push_str(&restore(&text[from..to], new, ending));
        copied = to;
    }
    spliced + &text[copied..]
}

/// The error for a missing `old_text`, with a hint if only white space differs.
fn not_found(view: &str, old: &str) -> String {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let hint = match squeeze(old) {
        old if !old.is_empty() && squeeze(view).contains(&old) => {
            " It would match with different indentation or spacing."
        }
        _ => "",
    };
    format!(
        "does not contain old_text.{hint} Read the file and copy the text exactly, without line numbers."
    )
}
