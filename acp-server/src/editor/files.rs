//! Chooses between the editor and the disk for each file.
//!
//! The editor has the unsaved changes, but it passes only text: it may drop a
//! byte order mark, re-encode, or unify line endings. Files that this would
//! alter stay on the disk, as do those outside the workspace.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::text::encoding::Encoding;
use crate::text::line_endings::is_mixed;
use crate::tools::ToolContext;
use crate::tools::context::Failure;
use crate::workspace::Target;
use crate::workspace::disk::{self, OnDisk};

/// A file's text, and how to put a new text in its place.
#[derive(Debug)]
pub(crate) struct Document {
    /// `None` if the file does not exist.
    pub(crate) text: Option<String>,
    pub(crate) encoding: Encoding,
    through_editor: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Read,
    Change,
}

/// The file's current text, or `None` if it is too large to hold.
pub(crate) async fn open(
    cx: &ToolContext<'_>,
    target: &Target,
    purpose: Purpose,
) -> Result<Option<Document>, Failure> {
    let owned = target.clone();
    let on_disk = cx.blocking(move |_| {
        let (text, encoding) = match disk::load(&owned)? {
            OnDisk::Huge => return Ok(None),
            OnDisk::Missing => (None, Encoding::Utf8),
            OnDisk::Text(text, encoding) => (Some(text), encoding),
        };
        let plain = encoding == Encoding::Utf8 && !text.as_deref().is_some_and(is_mixed);
        Ok(Some(Document {
            text,
            encoding,
            through_editor: plain && owned.in_workspace && !owned.in_git,
        }))
    });
    let Some(mut document) = on_disk.await? else {
        return Ok(None);
    };

    // A change starts from the place it is saved to: a buffer may lag behind the disk.
    document.through_editor &= purpose == Purpose::Read || cx.editor.writes_files();
    if document.through_editor && cx.editor.reads_files() {
        match cx.until_stopped(cx.editor.read_file(&target.shown)).await? {
            // Some editors open a missing file as an empty buffer.
            Ok(text) if text.is_empty() && document.text.is_none() => {}
            Ok(text) => document.text = Some(text),
            // Editors do not agree on the error for a missing file.
            Err(_) if document.text.is_none() => {}
            // The disk has it, so it is outside the editor's project.
            Err(error) if error.not_found => document.through_editor = false,
            Err(error) => {
                return Err(target.failure(format!("could not be read by the editor: {error}")));
            }
        }
    }
    Ok(Some(document))
}

/// The right to change one file.
pub(crate) struct FileLock {
    _guard: OwnedMutexGuard<()>,
}

impl FileLock {
    pub(crate) async fn acquire(target: &Target) -> Self {
        // One table for the process, since sessions can share a folder.
        static LOCKS: parking_lot::Mutex<BTreeMap<PathBuf, Weak<Mutex<()>>>> =
            parking_lot::Mutex::new(BTreeMap::new());

        let lock = {
            let mut locks = LOCKS.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let slot = locks.entry(target.real.clone()).or_default();
            let lock = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&lock);
            lock
        };
        Self {
            _guard: lock.lock_owned().await,
        }
    }
}

/// Replaces the text of `document`, which was opened under `lock`.
pub(crate) async fn save(
    cx: &ToolContext<'_>,
    target: &Target,
    document: &Document,
    text: String,
    lock: FileLock,
) -> Result<(), Failure> {
    if document.through_editor {
        let owned = target.clone();
        cx.blocking(move |_| match disk::create_parent(&owned.real) {
            Ok(_) => Ok(()),
            Err(error) => Err(owned.io_failure(error)),
        })
        .await?;
        let written = cx.until_stopped(cx.editor.write_file(&target.shown, text.clone()));
        match written.await {
            Ok(Ok(())) => return Ok(()),
            // The path is outside the editor's project.
            Ok(Err(error)) if error.not_found && document.text.is_none() => {}
            Ok(Err(error)) => {
                return Err(target.failure(format!("could not be written by the editor: {error}")));
            }
            Err(_) => {
                return Err(target.failure(
                    "may or may not have changed: the call was stopped before the editor answered.",
                ));
            }
        }
    }

    let (owned, encoding) = (target.clone(), document.encoding);
    let staged = cx.blocking(move |_| {
        let bytes = encode(&owned, encoding, &text)?;
        disk::stage(&owned.real, &bytes).map_err(|error| owned.io_failure(error))
    });
    let staged = staged.await?;
    // The rename is quick and not raced with a stop, so the result is always true.
    let path = target.real.clone();
    let renamed = tokio::task::spawn_blocking(move || {
        let _lock = lock;
        staged.persist(path).map_err(|failed| failed.error)
    });
    renamed.await?.map_err(|error| target.io_failure(error))
}

pub(crate) fn encode(target: &Target, encoding: Encoding, text: &str) -> Result<Vec<u8>, Failure> {
    encoding.encode(text).ok_or_else(|| {
        target.failure("is in an 8-bit encoding that cannot hold the new text. Keep to ASCII.")
    })
}
