//! The steps that `edit` and `write` share: preview, ask, lock and save.

mod diff;

use std::ops::Range;
use std::sync::Arc;

use acp_schema::{ToolCallContent, ToolCallLocation, ToolCallUpdateFields};

use super::{ToolContext, ToolError, ToolOutput};
use crate::editor::files::{self, Document, OpenFor};
use crate::permissions::Action;
use crate::text::keys::{HIDDEN, KeyFilter};
use crate::text::line_endings::to_lf;
use crate::workspace::disk::MAX_FILE_BYTES;
use crate::workspace::lock::FileLock;
use crate::workspace::seen::{Seen, SeenLines, Version};
use crate::workspace::{FileError, Target};

pub(super) const ENDINGS_ARE_KEPT: &str = "Only the line endings differ, and a file keeps its \
    own. To convert them, run a command such as dos2unix, or delete the file and write it anew.";

/// A way to derive a file's new text from its current one.
pub(super) trait FileChange: Send + Sync + 'static {
    fn path(&self) -> &str;

    /// `seen` is how much of `document` the agent knows.
    fn apply(
        &self,
        target: &Target,
        document: &Document,
        seen: Seen,
        keys: &KeyFilter,
    ) -> Result<NewText, FileError>;
}

/// The result of applying a [`FileChange`].
pub(super) struct NewText {
    pub(super) text: String,
    /// What the model is told.
    pub(super) summary: String,
    /// Where `inserted` replaces the old text. Both have LF endings here.
    pub(super) places: Vec<Range<usize>>,
    pub(super) inserted: String,
    /// Whether the agent knows all of `text`.
    pub(super) is_known: bool,
}

struct PreparedChange {
    document: Document,
    bytes: Vec<u8>,
    summary: String,
    seen: Option<SeenLines>,
    /// Each piece of text that goes. An approval holds while these stay the same.
    replaced: Vec<Version>,
    diff: Vec<ToolCallContent>,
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
                cx.ask(action, preview.diff).await?;
                approved = Some(preview.replaced);
            }
            Err(error) => {
                // Even the error tells the model something about an outside file.
                if cx.must_ask(Action::Read(&target))? {
                    cx.ask(Action::Read(&target), Vec::new()).await?;
                }
                return Err(error);
            }
        }
    }
    cx.show_started().await?;

    let lock = cx.until_stopped(FileLock::acquire(&target.real)).await?;
    cx.check_not_moved(change.path(), &target).await?;
    let prepared = prepare(cx, &target, &change).await?;
    if approved.is_some_and(|approved| approved != prepared.replaced) {
        return Err(target
            .error("changed while the user was being asked, so nothing was written. Read it again.")
            .into());
    }
    cx.check_not_denied(action)?;
    let (document, bytes) = (prepared.document, prepared.bytes);
    let buffers = cx.workspace.buffers();
    let edit = files::save(cx.editor, buffers, cx.stop, &target, document, bytes, lock).await?;
    cx.reporter.record_edit(&target, edit).await;

    let location =
        ToolCallLocation::new(target.shown).line(u32::try_from(prepared.first_line).ok());
    Ok(ToolOutput {
        text: prepared.summary,
        row: ToolCallUpdateFields::new()
            .content(prepared.diff)
            .locations(vec![location]),
        seen: prepared.seen,
        ..ToolOutput::default()
    })
}

async fn prepare(
    cx: &ToolContext<'_>,
    target: &Target,
    change: &Arc<impl FileChange>,
) -> Result<PreparedChange, ToolError> {
    let buffers = cx.workspace.buffers();
    let document = files::open(cx.editor, buffers, cx.stop, target, OpenFor::Change).await?;
    let document = document.ok_or_else(|| too_large(target))?;
    let (target, change, seen) = (target.clone(), Arc::clone(change), Arc::clone(cx.seen));
    let workspace = cx.workspace.clone();
    cx.blocking(move |_| {
        let current = document.text.as_deref();
        let seen = seen.of(&target.real, Version::of(current.unwrap_or_default()));
        let new = change.apply(&target, &document, seen, workspace.keys())?;
        if new.inserted.contains(HIDDEN) && !current.is_some_and(|it| it.contains(HIDDEN)) {
            return Err(target
                .error(format!(
                    "would get the text {HIDDEN}, not the key that it stands for, so nothing was \
                 written. Leave it out, or use bash to copy the key or to write that very text."
                ))
                .into());
        }
        let old = current.map(to_lf);
        let piece = |place: &Range<_>| Some(Version::of(&old.as_ref()?[place.clone()]));
        let (diff, first_line) = diff::show(&target.shown, old.as_deref(), &new);
        Ok(PreparedChange {
            bytes: document.encode(&target, &new.text, &new.places, &new.inserted)?,
            seen: (new.is_known).then(|| SeenLines::all(&target.real, Version::of(&new.text))),
            replaced: new.places.iter().filter_map(piece).collect(),
            summary: new.summary,
            document,
            diff,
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
