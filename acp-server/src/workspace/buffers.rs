//! Tells a buffer that lags behind the disk from a buffer with unsaved changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::seen::Version;

/// For each file, its text on the disk and in the editor when a session last had both.
/// Clones share their records.
#[derive(Debug, Clone, Default)]
pub(crate) struct Buffers(Arc<Mutex<HashMap<PathBuf, [Version; 2]>>>);

impl Buffers {
    pub(crate) fn record(&self, path: &Path, disk: Version, buffer: Version) {
        self.0.lock().insert(path.to_owned(), [disk, buffer]);
    }

    /// Whether the disk has changed since the last record, while the buffer has an earlier text.
    pub(crate) fn is_stale(&self, path: &Path, disk: Version, buffer: Version) -> bool {
        let last = self.0.lock().get(path).copied();
        disk != buffer && last.is_some_and(|last| last[0] != disk && last.contains(&buffer))
    }
}
