//! Works out what an external agent's edit did to each file, so that it can be undone.
//!
//! Agents report whole files or only the changed lines, and some report an overwritten file as
//! new. So each file is read when the call first names it, and again when the call has completed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use acp_schema::{Diff, ToolCall, ToolCallContent, ToolCallStatus, ToolKind};

use crate::acp_client::tool_call::paths_of;
use crate::agents::Context;
use crate::workspace::disk::{self, OnDisk};
use crate::workspace::{FileEdit, Side, Target};

/// Bounds the reads and the memory of one call.
const MAX_FILES: usize = 256;
const MAX_BYTES: usize = 16 * 1024 * 1024;

/// A file's bytes, or `None` if it does not exist.
type Content = Option<Vec<u8>>;

/// The files of one call, as they were when it first named them.
#[derive(Default)]
pub(super) struct ReportedEdits(HashMap<PathBuf, Option<(Target, Content)>>);

impl ReportedEdits {
    /// Call this after each change of `call`, whose paths start at `cwd`.
    pub(super) async fn follow(&mut self, call: &ToolCall, cwd: &Path, cx: &Context) {
        if !matches!(
            call.kind,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move
        ) {
            return;
        }
        for path in paths_of(call).map(|path| cwd.join(path)) {
            if !self.0.contains_key(&path) && self.0.len() < MAX_FILES && self.bytes() < MAX_BYTES {
                let mut found = read(path.clone(), cx).await;
                // A copy only notes the name, and at once, since the call may never complete.
                if let Some((target, _)) = found.take_if(|(it, _)| it.side == Side::OwnCopy) {
                    cx.note_written(&target).await;
                }
                self.0.insert(path, found);
            }
        }
        if call.status != ToolCallStatus::Completed {
            return;
        }
        for (path, found) in self.0.drain() {
            let Some(((target, first), (_, after))) = found.zip(read(path.clone(), cx).await)
            else {
                continue;
            };
            let diffs = call.content.iter().filter_map(|item| match item {
                ToolCallContent::Diff(diff) if cwd.join(&diff.path) == path => Some(diff),
                _ => None,
            });
            // If the two are equal, the agent had written the file before it told of the call.
            let before = match first == after {
                true => diffs.rev().try_fold(after.clone(), take_back),
                false => Some(first),
            };
            let before = before.unwrap_or_else(|| after.clone());
            if before != after {
                let path = target.real.clone();
                cx.record_edit(
                    &target,
                    FileEdit {
                        path,
                        before,
                        after,
                    },
                )
                .await;
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let contents = self.0.values().flatten().flat_map(|(_, content)| content);
        contents.map(Vec::len).sum()
    }
}

/// `None` for a file whose edits are not recorded.
async fn read(path: PathBuf, cx: &Context) -> Option<(Target, Content)> {
    let workspace = cx.workspace.clone();
    let reading = tokio::task::spawn_blocking(move || {
        let target = workspace.resolve_as_given(&path).ok()?;
        let content = match target.side {
            // A snapshot of the copy has the contents.
            Side::OwnCopy => None,
            _ if !target.is_ordinary() => return None,
            _ => match disk::load(&target).ok()? {
                OnDisk::Missing => None,
                OnDisk::Bytes(bytes) => Some(bytes),
                OnDisk::TooLarge => return None,
            },
        };
        Some((target, content))
    });
    reading.await.ok()?
}

/// What a file had before `diff`. `None` if its content does not tell.
fn take_back(content: Content, diff: &Diff) -> Option<Content> {
    let text = String::from_utf8(content.unwrap_or_default()).ok()?;
    let is_once = text == diff.new_text || text.matches(&diff.new_text).count() == 1;
    match &diff.old_text {
        Some(old) if is_once => Some(Some(text.replacen(&diff.new_text, old, 1).into())),
        None if text == diff.new_text => Some(None),
        _ => None,
    }
}
