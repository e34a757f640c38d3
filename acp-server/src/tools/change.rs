//! The steps that `edit` and `write` share: preview, ask, lock and save.

use std::sync::Arc;

use acp_schema::{Diff, ToolCallContent, ToolCallLocation, ToolCallUpdateFields};

use super::{ToolContext, ToolError, ToolOutput};
use crate::editor::files::{self, Document, FileLock, OpenFor};
use crate::permissions::{Action, Grant};
use crate::text::line_endings::{line_at, to_lf};
use crate::workspace::disk::MAX_FILE_BYTES;
use crate::workspace::{FileError, Target};

/// The diff of a larger file holds only the lines around the change.
const MAX_WHOLE_DIFF_BYTES: usize = 64 * 1024;
const CONTEXT_LINES: usize = 3;

/// A way to derive a file's new text from its current one.
pub(super) trait FileChange: Send + Sync + 'static {
    fn path(&self) -> &str;

    /// `current` is `None` if the file does not exist.
    fn apply(&self, target: &Target, current: Option<&str>) -> Result<NewText, FileError>;
}

/// The result of applying a [`FileChange`].
pub(super) struct NewText {
    pub(super) text: String,
    /// What the model is told.
    pub(super) summary: String,
    /// The replaced text, or `None` for a new file. An approval holds while this stays the same.
    pub(super) replaced: Option<String>,
}

struct PreparedChange {
    document: Document,
    new: NewText,
    diff: ToolCallContent,
    first_line: usize,
}

pub(super) async fn run(
    cx: &ToolContext<'_>,
    change: impl FileChange,
) -> Result<ToolOutput, ToolError> {
    let change = Arc::new(change);
    let target = cx.resolve(change.path()).await?;
    let action = Action::Change(&target);

    // No lock is held while the user is asked, so the change is prepared again afterwards.
    let mut approved = None;
    if cx.must_ask(action)? {
        match prepare(cx, &target, &change).await {
            Ok(preview) => {
                cx.ask(action, Grant::to_change(&target), Some(preview.diff))
                    .await?;
                approved = Some(preview.new.replaced);
            }
            Err(error) => {
                // Even the error tells the model something about an outside file.
                if cx.must_ask(Action::Read(&target))? {
                    cx.ask(Action::Read(&target), Grant::to_read(&target), None)
                        .await?;
                }
                return Err(error);
            }
        }
    }
    cx.show_started().await?;

    let lock = cx.until_stopped(FileLock::acquire(&target)).await?;
    cx.check_not_moved(change.path(), &target).await?;
    let prepared = prepare(cx, &target, &change).await?;
    if approved.is_some_and(|approved| approved != prepared.new.replaced) {
        return Err(target
            .error("changed while the user was being asked, so nothing was written. Read it again.")
            .into());
    }
    cx.check_not_denied(action)?;
    files::save(
        cx.editor,
        cx.stop,
        &target,
        &prepared.document,
        prepared.new.text,
        lock,
    )
    .await?;

    let location =
        ToolCallLocation::new(target.shown).line(u32::try_from(prepared.first_line).ok());
    Ok(ToolOutput {
        text: prepared.new.summary,
        is_error: false,
        row: ToolCallUpdateFields::new()
            .content(vec![prepared.diff])
            .locations(vec![location]),
    })
}

async fn prepare(
    cx: &ToolContext<'_>,
    target: &Target,
    change: &Arc<impl FileChange>,
) -> Result<PreparedChange, ToolError> {
    let document = files::open(cx.editor, cx.stop, target, OpenFor::Change).await?;
    let document = document.ok_or_else(|| too_large(target))?;
    let (target, change) = (target.clone(), Arc::clone(change));
    cx.blocking(move |_| {
        let new = change.apply(&target, document.text.as_deref())?;
        // Fail before the user is asked, not after.
        files::encode(&target, document.encoding, &new.text)?;
        let (diff, first_line) = diff(&target, document.text.as_deref(), &new.text);
        Ok(PreparedChange {
            document,
            new,
            diff: diff.into(),
            first_line,
        })
    })
    .await
}

pub(super) fn too_large(target: &Target) -> FileError {
    let mebibytes = MAX_FILE_BYTES >> 20;
    target.error(format!(
        "is or would be over {mebibytes} MiB, too large for this tool. Use bash."
    ))
}

/// The diff to show, and the first line that differs.
fn diff(target: &Target, old: Option<&str>, new: &str) -> (Diff, usize) {
    let new = to_lf(new);
    let Some(old) = old.map(to_lf) else {
        return (Diff::new(&target.shown, new), 1);
    };
    let same_start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b);
    let first_line = line_at(&new, same_start.count());
    if old.len().max(new.len()) <= MAX_WHOLE_DIFF_BYTES {
        return (Diff::new(&target.shown, new).old_text(old), first_line);
    }

    let [old, new] = [&old, &new].map(|text| {
        let lines = text.split_inclusive('\n');
        let skipped = (first_line - 1).saturating_sub(CONTEXT_LINES);
        lines.skip(skipped).collect::<Vec<_>>()
    });
    let from_end = old.iter().rev().zip(new.iter().rev());
    let same_end = from_end.take_while(|(a, b)| a == b).count();
    let dropped = same_end.saturating_sub(CONTEXT_LINES);
    let [old, new] = [old, new].map(|lines| lines[..lines.len() - dropped].concat());
    (Diff::new(&target.shown, new).old_text(old), first_line)
}
