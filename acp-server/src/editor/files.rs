//! Chooses between the editor and the disk for each file.
//!
//! The editor has the unsaved changes, but it passes only text: it may drop a byte order mark,
//! re-encode, or unify line endings. Files that this would alter stay on the disk, as do those
//! outside the workspace. For the others, the disk says how lines end.

use std::ops::Range;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Editor;
use crate::os::stoppable::{Interrupted, blocking, until_stopped};
use crate::text::encoding::{decode, encode_like};
use crate::text::line_endings::{to_lf, uniform_ending};
use crate::workspace::buffers::Buffers;
use crate::workspace::disk::{self, OnDisk};
use crate::workspace::lock::FileLock;
use crate::workspace::seen::Version;
use crate::workspace::{FileEdit, FileError, Side, Target};

/// What the reader of a file is told if the editor's buffer lags behind the disk.
pub(crate) const STALE_BUFFER: &str =
    "This is the text on the disk. The editor has not reloaded the file since it changed.";

const RELOAD_WAITS: [Duration; 3] = [
    Duration::ZERO,
    Duration::from_millis(200),
    Duration::from_millis(600),
];

/// A file's text, with what is needed to save it.
pub(crate) struct Document {
    /// `None` if the file does not exist.
    pub(crate) text: Option<String>,
    pub(crate) has_invalid_bytes: bool,
    /// Whether `text` is from the disk because the editor's buffer lags behind it.
    pub(crate) has_stale_buffer: bool,
    on_disk: OnDisk,
    through_editor: bool,
    /// Whether the editor gave LF for the file's CRLF, and so expects LF back.
    editor_uses_lf: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OpenFor {
    Read,
    Change,
}

/// The file's current text, or `None` if it is too large to hold.
pub(crate) async fn open(
    editor: &dyn Editor,
    buffers: &Buffers,
    stop: &CancellationToken,
    target: &Target,
    purpose: OpenFor,
) -> Result<Option<Document>, FileError> {
    let owned = target.clone();
    let Some(mut document) = blocking(stop, move |_| Document::load(&owned)).await?? else {
        return Ok(None);
    };

    // A change is read from where it will be saved: a buffer may lag behind the disk.
    document.through_editor &= purpose == OpenFor::Read || editor.writes_files();
    if document.through_editor && editor.reads_files() {
        match until_stopped(stop, editor.read_file(&target.shown)).await? {
            // Some editors open a missing file as an empty buffer.
            Ok(text) if text.is_empty() && document.text.is_none() => {}
            Ok(text) => {
                let disk = Version::of(document.text.as_deref().unwrap_or_default());
                let buffer = Version::of(&text);
                if document.text.is_none() || !buffers.is_stale(&target.real, disk, buffer) {
                    buffers.record(&target.real, disk, buffer);
                    document.use_buffer(text);
                } else if purpose == OpenFor::Read {
                    document.has_stale_buffer = true;
                } else {
                    return Err(target.error(
                        "has changed on the disk, but the editor still has the earlier text, and \
                         saving that would undo the change. Nothing was written. Ask the user to \
                         reload or close the file in the editor, or change it with bash.",
                    ));
                }
            }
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

/// Whether the editor has text for this file that is neither on the disk nor an earlier version.
pub(crate) async fn is_unsaved(
    editor: &dyn Editor,
    buffers: &Buffers,
    stop: &CancellationToken,
    target: &Target,
) -> bool {
    // The editor needs a moment to reload a file that has just changed.
    for wait in RELOAD_WAITS {
        tokio::time::sleep(wait).await;
        let Ok(Some(document)) = open(editor, buffers, stop, target, OpenFor::Read).await else {
            return false;
        };
        if !document.differs_from_disk() {
            return false;
        }
    }
    true
}

impl Document {
    fn differs_from_disk(&self) -> bool {
        match (&self.on_disk, &self.text) {
            (OnDisk::Bytes(saved), Some(text)) if self.through_editor => {
                Version::of(&String::from_utf8_lossy(saved)) != Version::of(text)
            }
            (OnDisk::Missing, text) => text.is_some(),
            _ => false,
        }
    }

    /// The file as the user has it, unsaved changes included.
    fn bytes(&self) -> Option<Vec<u8>> {
        match &self.on_disk {
            OnDisk::Bytes(saved) if !self.differs_from_disk() => Some(saved.clone()),
            _ => self.text.clone().map(String::into_bytes),
        }
    }

    fn load(target: &Target) -> Result<Option<Self>, FileError> {
        let on_disk = disk::load(target)?;
        let (text, has_invalid_bytes, is_plain) = match &on_disk {
            OnDisk::TooLarge => return Ok(None),
            OnDisk::Missing => (None, false, true),
            OnDisk::Bytes(bytes) => {
                let (text, has_invalid_bytes) = decode(bytes);
                if text.contains('\0') {
                    return Err(disk::binary(target));
                }
                let is_plain = text.as_bytes() == bytes
                    && matches!(uniform_ending(&text), Some("\n" | "\r\n"));
                (Some(text.into_owned()), has_invalid_bytes, is_plain)
            }
        };
        Ok(Some(Self {
            text,
            has_invalid_bytes,
            has_stale_buffer: false,
            on_disk,
            through_editor: is_plain && target.is_ordinary() && target.side == Side::Shared,
            editor_uses_lf: false,
        }))
    }

    /// Takes the editor's text, and puts back what editors lose when they join a buffer's lines.
    fn use_buffer(&mut self, mut buffer: String) {
        let saved = self.text.take().unwrap_or_default();
        self.editor_uses_lf = saved.contains('\r') && !buffer.contains('\r');
        let ending = uniform_ending(&saved).unwrap_or("\n");
        if self.editor_uses_lf {
            buffer = buffer.replace('\n', ending);
        }
        let lost_last_ending = saved.strip_suffix(ending).is_some_and(|without| {
            buffer == without || !buffer.is_empty() && !buffer.ends_with('\n')
        });
        if lost_last_ending {
            buffer.push_str(ending);
        }
        self.text = Some(buffer);
    }

    /// The bytes to write for `text`, which has `inserted` at each of `places`.
    pub(crate) fn encode(
        &self,
        target: &Target,
        text: &str,
        places: &[Range<usize>],
        inserted: &str,
    ) -> Result<Vec<u8>, FileError> {
        let OnDisk::Bytes(old) = &self.on_disk else {
            return Ok(text.into());
        };
        encode_like(old, text, places, inserted).ok_or_else(|| {
            target.error(
                "has bytes that are not valid text, shown as \u{fffd}, and this change would \
                 destroy some. Edit with no \u{fffd} in new_text, or convert the file to \
                 UTF-8 with iconv.",
            )
        })
    }
}

/// Replaces the text of `document`, which was opened under `lock`, with `bytes`.
pub(crate) async fn save(
    editor: &dyn Editor,
    buffers: &Buffers,
    stop: &CancellationToken,
    target: &Target,
    document: Document,
    bytes: Vec<u8>,
    lock: FileLock,
) -> Result<FileEdit, FileError> {
    let is_sent = document.through_editor && send(editor, stop, target, &document, &bytes).await?;
    if !is_sent && stop.is_cancelled() {
        return Err(Interrupted::Stopped.into());
    }
    // This is not raced with a stop, so that the result says what happened.
    let (target, buffers) = (target.clone(), buffers.clone());
    let written = tokio::task::spawn_blocking(move || {
        let _lock = lock;
        let edit = |after: &[u8]| FileEdit {
            path: target.real.clone(),
            before: document.bytes(),
            after: Some(after.to_vec()),
        };
        if !is_sent {
            return disk::replace(&target, &document.on_disk, &bytes).map(|()| edit(&bytes));
        }
        let Ok(ref found @ OnDisk::Bytes(ref saved)) = disk::load(&target) else {
            return Ok(edit(&bytes));
        };
        let [on_disk, sent] = [saved, &bytes].map(|it| to_lf(&String::from_utf8_lossy(it)));
        buffers.record(&target.real, Version::of(&on_disk), Version::of(&sent));
        // The editor may have saved other line endings, or another last one. Any other
        // difference is a formatter's work or a buffer that is not saved yet, and stays.
        if *saved != bytes && on_disk.trim_end_matches('\n') == sent.trim_end_matches('\n') {
            buffers.record(&target.real, Version::of(&sent), Version::of(&on_disk));
            disk::replace(&target, found, &bytes)?;
        } else if *found != document.on_disk {
            return Ok(edit(saved));
        }
        Ok(edit(&bytes))
    });
    written.await.map_err(Interrupted::from)?
}

/// Has the editor write the file. `false` if the path is outside the editor's project.
async fn send(
    editor: &dyn Editor,
    stop: &CancellationToken,
    target: &Target,
    document: &Document,
    bytes: &[u8],
) -> Result<bool, FileError> {
    let owned = target.clone();
    let prepared = blocking(stop, move |_| disk::prepare_write(&owned.real).map(drop));
    prepared.await?.map_err(|error| target.io_error(error))?;
    let text = match String::from_utf8_lossy(bytes) {
        text if document.editor_uses_lf => text.replace("\r\n", "\n"),
        text => text.into_owned(),
    };
    match until_stopped(stop, editor.write_file(&target.shown, text)).await {
        Ok(Ok(())) => Ok(true),
        Ok(Err(error)) if error.not_found && document.text.is_none() => Ok(false),
        Ok(Err(error)) => Err(target.error(format!("could not be written by the editor: {error}"))),
        Err(_) => Err(target.error(
            "may or may not have changed: the call was stopped before the editor answered.",
        )),
    }
}
