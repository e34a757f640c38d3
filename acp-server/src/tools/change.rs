//! The steps that `edit` and `write` share: preview, ask, lock and save.

use std::sync::Arc;

use acp_schema::{Diff, ToolCallContent, ToolCallLocation, ToolCallUpdateFields};

use super::context::Failure;
use super::permission::Need;
use super::{ToolContext, ToolOutput};
use crate::editor::files::{self, Document, FileLock, Purpose};
use crate::text::line_endings::{line_at, to_lf};
use crate::workspace::Target;
use crate::workspace::disk::MAX_FILE_BYTES;

/// The diff of a larger file holds only the lines around the change.
const MAX_WHOLE_DIFF_BYTES: usize = 64 * 1024;
const CONTEXT_LINES: usize = 3;

/// A way to derive a file's new text from its current one.
pub(super) trait Change: Send + Sync + 'static {
    fn path(&self) -> &str;

    /// `current` is `None` if the file does not exist.
    fn apply(&self, target: &Target, current: Option<&str>) -> Result<Applied, Failure>;
}

pub(super) struct Applied {
    pub(super) text: String,
    /// What the model is told.
    pub(super) summary: String,
    /// The text that is lost, or `None` for a new file. An approval holds while this stays the same.
    pub(super) replaced: Option<String>,
}

struct Plan {
    document: Document,
    applied: Applied,
    diff: ToolCallContent,
    first_line: usize,
}

pub(super) async fn run(cx: &ToolContext<'_>, change: impl Change) -> Result<ToolOutput, Failure> {
    let change = Arc::new(change);
    let target = cx.resolve(change.path()).await?;
    let need = Need::Change(&target);

    // No lock is held while the user thinks, so the plan is made again afterwards.
    let mut approved = None;
    if cx.permissions.must_ask(need)? {
        match plan(cx, &target, &change).await {
            Ok(preview) => {
                cx.ask(need, Some(preview.diff)).await?;
                approved = Some(preview.applied.replaced);
            }
            Err(failure) => {
                // Even the reason tells the model something about an outside file.
                if cx.permissions.must_ask(Need::Read(&target))? {
                    cx.ask(Need::Read(&target), None).await?;
                }
                return Err(failure);
            }
        }
    }
    cx.show_started().await?;

    let lock = cx.until_stopped(FileLock::acquire(&target)).await?;
    cx.confirm(change.path(), &target).await?;
    let plan = plan(cx, &target, &change).await?;
    if approved.is_some_and(|approved| approved != plan.applied.replaced) {
        return Err(target.failure(
            "changed while the user was being asked, so nothing was written. Read it again.",
        ));
    }
    cx.permissions.refuse_if_read_only(need)?;
    files::save(cx, &target, &plan.document, plan.applied.text, lock).await?;

    let location = ToolCallLocation::new(target.shown).line(u32::try_from(plan.first_line).ok());
    Ok(ToolOutput {
        text: plan.applied.summary,
        is_error: false,
        row: ToolCallUpdateFields::new()
            .content(vec![plan.diff])
            .locations(vec![location]),
    })
}

async fn plan(
    cx: &ToolContext<'_>,
    target: &Target,
    change: &Arc<impl Change>,
) -> Result<Plan, Failure> {
    let document = files::open(cx, target, Purpose::Change).await?;
    let document = document.ok_or_else(|| too_large(target))?;
    let (target, change) = (target.clone(), Arc::clone(change));
    cx.blocking(move |_| {
        let applied = change.apply(&target, document.text.as_deref())?;
        // Fail before the user is asked, not after.
        files::encode(&target, document.encoding, &applied.text)?;
        let (diff, first_line) = diff(&target, document.text.as_deref(), &applied.text);
        Ok(Plan {
            document,
            applied,
            diff: diff.into(),
            first_line,
        })
    })
    .await
}

pub(super) fn too_large(target: &Target) -> Failure {
    let mebibytes = MAX_FILE_BYTES >> 20;
    target.failure(format!(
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
