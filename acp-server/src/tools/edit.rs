//! The `edit` tool.

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;

use super::change::{self, Applied, Change};
use super::context::Failure;
use super::{ToolContext, ToolOutput};
use crate::text::display::counted;
use crate::text::line_endings::{line_at, restore, to_lf};
use crate::workspace::disk::{self, MAX_FILE_BYTES};
use crate::workspace::{Target, Workspace};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    #[serde(alias = "file_path")]
    path: String,
    #[serde(alias = "old_string")]
    old_text: String,
    #[serde(alias = "new_string")]
    new_text: String,
    #[serde(default)]
    replace_all: bool,
}

impl Edit {
    pub(super) fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        workspace.file_row("Edit", ToolKind::Edit, &self.path, None)
    }

    pub(super) async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, Failure> {
        let problem = if self.old_text.is_empty() {
            "old_text is empty. To create or replace a whole file, use write."
        } else if to_lf(&self.old_text) == to_lf(&self.new_text) {
            "old_text and new_text are the same, so there is nothing to change."
        } else {
            return change::run(cx, self).await;
        };
        Err(Failure::Other(problem.to_owned()))
    }
}

impl Change for Edit {
    fn path(&self) -> &str {
        &self.path
    }

    fn apply(&self, target: &Target, current: Option<&str>) -> Result<Applied, Failure> {
        let current = current.ok_or_else(|| disk::missing(target))?;
        let (view, old, new) = (to_lf(current), to_lf(&self.old_text), to_lf(&self.new_text));

        let starts: Vec<_> = view.match_indices(&old).map(|(start, _)| start).collect();
        let Some(&first) = starts.first() else {
            return Err(target.failure(not_found(&view, &old)));
        };
        let line = line_at(&view, first);
        // Searching from the end also finds a second match that overlaps the first.
        if let Some(last) = view
            .rfind(&old)
            .filter(|&last| last != first && !self.replace_all)
        {
            return Err(target.failure(format!(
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
        Ok(Applied {
            text: splice(current, &view, &starts, old.len(), &new),
            summary: format!("Edited `{}`: {count}, from line {line}.", target.name),
            replaced: Some(old.repeat(starts.len())),
        })
    }
}

/// Replaces `length` bytes at each of `starts` in `view`, which is `text` with LF
/// endings. All else is copied from `text`.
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

/// Points at the usual cause, which is wrong white space.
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
