//! The temporary files that hold output which was too long for a result.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::permissions::Permissions;
use crate::text::command_output::plain_text;
use crate::text::display::visible_path;

const MAX_MEBIBYTES: usize = 32;
/// A session keeps this many of its latest files.
const MAX_FILES: u32 = 32;
const WRITE_BYTES: usize = 64 * 1024;

/// One session's folder, which is made when it is first needed. Every agent may read it.
pub(super) struct OutputFolder {
    permissions: Arc<Permissions>,
    /// With the number of the last file.
    folder: Mutex<Option<(TempDir, u32)>>,
}

/// One command's output as plain text.
pub(super) struct SavedOutput {
    path: PathBuf,
    file: io::Result<File>,
    unwritten: Vec<u8>,
    bytes: usize,
}

impl OutputFolder {
    pub(super) fn new(permissions: Arc<Permissions>) -> Self {
        Self {
            permissions,
            folder: Mutex::default(),
        }
    }

    pub(super) fn create(&self, start: &[u8]) -> io::Result<SavedOutput> {
        let (folder, number) = match &mut *self.folder.lock() {
            Some((folder, number)) => {
                *number += 1;
                (folder.path().to_owned(), *number)
            }
            unmade => {
                let parent = std::env::temp_dir().canonicalize()?;
                let folder = crate::os::files::private_folder(&parent, "acp-server-output-")?;
                self.permissions.allow_reading([folder.path().to_owned()]);
                (unmade.insert((folder, 1)).0.path().to_owned(), 1)
            }
        };
        let path = |number| folder.join(format!("{number}.txt"));
        if number > MAX_FILES {
            let _ = fs::remove_file(path(number - MAX_FILES));
        }
        Ok(SavedOutput {
            file: Ok(File::create_new(path(number))?),
            path: path(number),
            unwritten: start.to_vec(),
            bytes: start.len(),
        })
    }

    pub(super) fn remove(&self) {
        self.folder.lock().take();
    }
}

impl SavedOutput {
    pub(super) fn extend(&mut self, bytes: impl ExactSizeIterator<Item = u8>) {
        let room = (MAX_MEBIBYTES << 20).saturating_sub(self.bytes);
        self.bytes = self.bytes.saturating_add(bytes.len());
        self.unwritten.extend(bytes.take(room));
        if self.unwritten.len() >= WRITE_BYTES {
            // No character or escape code is split at a line's end.
            let lines = memchr::memrchr(b'\n', &self.unwritten).map(|index| index + 1);
            self.write(lines.unwrap_or(self.unwritten.len()));
        }
    }

    /// The note that tells the model of this file.
    pub(super) fn finish(mut self) -> io::Result<String> {
        self.write(self.unwritten.len());
        self.file?;
        let part = match self.bytes > MAX_MEBIBYTES << 20 {
            true => format!("The first {MAX_MEBIBYTES} MiB are"),
            false => "All of the output is".to_owned(),
        };
        Ok(format!(
            "{part} in {}, for read or grep.",
            visible_path(&self.path)
        ))
    }

    fn write(&mut self, length: usize) {
        let text = plain_text(self.unwritten.drain(..length).as_slice());
        if let Ok(file) = &mut self.file
            && let Err(error) = file.write_all(text.as_bytes())
        {
            self.file = Err(error);
        }
    }
}
