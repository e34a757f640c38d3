//! Locks between threads and processes, which the operating system frees if their holder dies.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use super::error::{At, Result};

#[derive(Debug)]
pub(super) struct Lock(File);

impl Lock {
    pub(super) fn exclusive(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().at(path).map(|()| Self(file))
    }

    pub(super) fn shared(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared().at(path).map(|()| Self(file))
    }

    /// `None` if another has the lock.
    pub(super) fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }
}

fn open(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
    let mut options = File::options();
    options.read(true).append(true).create(true);
    options.open(path).at(path)
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a process that is being started shares the file until its `exec`.
        let _ = self.0.unlock();
    }
}
