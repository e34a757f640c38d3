//! Chooses between the editor and the disk for each file.
//!
//! The editor has the unsaved changes, but it passes only text: it may drop a
//! byte order mark, re-encode, or unify line endings. Files that this would
//! alter stay on the disk, as do those outside the workspace.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use super::Editor;
use crate::os::stoppable::{Interrupted, blocking, until_stopped};
use crate::text::encoding::Encoding;
use crate::text::line_endings::is_mixed;
use crate::workspace::disk::{self, OnDisk};
use crate::workspace::{FileError, Target};

/// A file's text, with the encoding and the route by which to save it.
#[derive(Debug)]
pub(crate) struct Document {
    /// `None` if the file does not exist.
    pub(crate) text: Option<String>,
    pub(crate) encoding: Encoding,
    through_editor: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OpenFor {
    Read,
    Change,
}

/// The file's current text, or `None` if it is too large to hold.
pub(crate) async fn open(
    editor: &dyn Editor,
    stop: &CancellationToken,
    target: &Target,
    purpose: OpenFor,
) -> Result<Option<Document>, FileError> {
    let owned = target.clone();
    let on_disk = blocking(stop, move |_| -> Result<_, FileError> {
        let (text, encoding) = match disk::load(&owned)? {
            OnDisk::TooLarge => return Ok(None),
            OnDisk::Missing => (None, Encoding::Utf8),
            OnDisk::Text(text, encoding) => (Some(text), encoding),
        };
        let plain = encoding == Encoding::Utf8 && !text.as_deref().is_some_and(is_mixed);
        Ok(Some(Document {
            text,
            encoding,
            through_editor: plain && owned.is_ordinary(),
        }))
    });
    let Some(mut document) = on_disk.await?? else {
        return Ok(None);
    };

    // A change is read from where it will be saved: a buffer may lag behind the disk.
    document.through_editor &= purpose == OpenFor::Read || editor.writes_files();
    if document.through_editor && editor.reads_files() {
        match until_stopped(stop, editor.read_file(&target.shown)).await? {
            // Some editors open a missing file as an empty buffer.
            Ok(text) if text.is_empty() && document.text.is_none() => {}
            Ok(text) => document.text = Some(text),
            // Editors do not agree on the error for a missing file.
            Err(_) if document.text.is_none() => {}
            // The file is on the disk, so it is outside the editor's project.
            Err(error) if error.not_found => document.through_editor = false,
            Err(error) => {
                return Err(target.error(format!("could not be read by the editor: {error}")));
            }
        }
    }
    Ok(Some(document))
}

/// An exclusive lock on one file, within this process.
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
    editor: &dyn Editor,
    stop: &CancellationToken,
    target: &Target,
    document: &Document,
    text: String,
    lock: FileLock,
) -> Result<(), FileError> {
    if document.through_editor {
        let owned = target.clone();
        let created = blocking(stop, move |_| disk::create_parent(&owned.real).map(drop));
        created.await?.map_err(|error| target.io_error(error))?;
        let written = until_stopped(stop, editor.write_file(&target.shown, text.clone()));
        match written.await {
            Ok(Ok(())) => return Ok(()),
            // The path is outside the editor's project.
            Ok(Err(error)) if error.not_found && document.text.is_none() => {}
            Ok(Err(error)) => {
                return Err(target.error(format!("could not be written by the editor: {error}")));
            }
            Err(_) => {
                return Err(target.error(
                    "may or may not have changed: the call was stopped before the editor answered.",
                ));
            }
        }
    }

    let (owned, encoding) = (target.clone(), document.encoding);
    let staged = blocking(stop, move |_| {
        let bytes = encode(&owned, encoding, &text)?;
        disk::stage(&owned.real, &bytes).map_err(|error| owned.io_error(error))
    });
    let staged = staged.await??;
    // The rename is quick and not raced with a stop, so the result says what happened.
    let path = target.real.clone();
    let renamed = tokio::task::spawn_blocking(move || {
        let _lock = lock;
        staged.persist(path).map_err(|failed| failed.error)
    });
    let renamed = renamed.await.map_err(Interrupted::from)?;
    renamed.map_err(|error| target.io_error(error))
}

/// The bytes to write for `text`.
pub(crate) fn encode(
    target: &Target,
    encoding: Encoding,
    text: &str,
) -> Result<Vec<u8>, FileError> {
    encoding.encode(text).ok_or_else(|| {
        target.error("is in an 8-bit encoding that cannot hold the new text. Keep to ASCII.")
    })
}
