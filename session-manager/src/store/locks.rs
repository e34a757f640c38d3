//! Locks that the operating system frees when their process dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::Row;
use super::database::private_file;

/// Only a write transaction gets these. That keeps one process's look at a
/// lock, or its removal of the file, from colliding with another's claim.
#[derive(Debug)]
pub(crate) enum Locks {
    In(PathBuf),
    /// The store is in memory, so whoever began a turn is still alive.
    None,
}

/// The right to append to one root's log.
#[derive(Debug)]
pub(crate) struct TurnLock(Option<(Held, PathBuf)>);

#[derive(Debug)]
pub(super) struct Held(File);

impl Locks {
    /// `None` if a live process holds the lock.
    pub(crate) fn try_turn(&self, root: &Row) -> io::Result<Option<TurnLock>> {
        let Self::In(folder) = self else {
            return Ok((!root.session.is_running).then_some(TurnLock(None)));
        };
        let id = &root.session.id.0;
        let name = id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = folder.join(format!("{name}.lock"));
        let file = open(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(TurnLock(Some((Held(file), path))))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Frees a lock and removes its file. Merely dropping a lock leaves the file.
    pub(crate) fn release(&self, lock: TurnLock) {
        if let Some((_held, path)) = lock.0 {
            let _ = fs::remove_file(path);
        }
    }

    pub(super) fn wait_for_setup(&self) -> io::Result<Option<Held>> {
        let Self::In(folder) = self else {
            return Ok(None);
        };
        let file = open(&folder.join("setup"))?;
        file.lock()?;
        Ok(Some(Held(file)))
    }
}

fn open(path: &Path) -> io::Result<File> {
    private_file().create(true).open(path)
}

impl Drop for Held {
    fn drop(&mut self) {
        // Closing is not enough: a process that is being started shares the file until its `exec`.
        let _ = self.0.unlock();
    }
}
