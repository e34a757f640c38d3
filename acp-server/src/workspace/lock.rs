//! Lets one change of a file run at a time, across sessions and across servers.

use std::fs::File;
use std::path::{Path, PathBuf};

use tokio::sync::OwnedMutexGuard;

use crate::os::keyed_locks::KeyedLocks;

/// An exclusive lock on one file.
pub(crate) struct FileLock {
    across_processes: Option<File>,
    _in_process: OwnedMutexGuard<()>,
}

impl FileLock {
    pub(crate) async fn acquire(path: &Path) -> Self {
        static LOCKS: KeyedLocks<PathBuf> = KeyedLocks::new();
        Self {
            _in_process: LOCKS.lock(path.to_owned()).await,
            across_processes: lock_file(path).await,
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a process that is being started shares the file until its `exec`.
        let _ = self.across_processes.as_ref().map(File::unlock);
    }
}

/// Takes an advisory lock, if the file exists and its file system has locks. Some programs hold
/// one for as long as they run, so this gives up in the end. `disk::replace` still compares.
#[cfg(unix)]
async fn lock_file(path: &Path) -> Option<File> {
    use std::fs::{self, TryLockError};
    use std::os::unix::fs::MetadataExt;
    use std::time::Duration;

    const PAUSE: Duration = Duration::from_millis(2);
    const TRIES: u32 = 2000;

    /// The inner `None` means that the lock is taken.
    fn try_lock(path: &Path) -> Option<Option<File>> {
        fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let file = File::open(path).ok()?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Some(None),
            Err(TryLockError::Error(_)) => return None,
        }
        // The last holder may have renamed another file over this one.
        let is_current = fs::metadata(path).ok()?.ino() == file.metadata().ok()?.ino();
        Some(is_current.then_some(file))
    }

    for _ in 0..TRIES {
        let path = path.to_owned();
        match tokio::task::spawn_blocking(move || try_lock(&path))
            .await
            .ok()??
        {
            Some(file) => return Some(file),
            None => tokio::time::sleep(PAUSE).await,
        }
    }
    None
}

/// A lock on Windows would keep the editor from saving the file.
#[cfg(not(unix))]
async fn lock_file(_: &Path) -> Option<File> {
    None
}
