//! Copies of the workspace, and the saved changes of agents: snapshots, merges, landing and undo.
//!
//! Everything here blocks, and asks nobody. `docs/storage.md` describes the files.
//!
//! Invariants:
//! - The user's repository is only read, and git runs no hook, filter or monitor.
//! - A change is saved before its copy is used again, and needs none of the user's objects.
//! - A landing or an undo changes all of its files or none, also if the process is killed.

mod copy;
mod data;
mod describe;
mod edits;
mod error;
mod files;
mod folder;
mod git;
mod journal;
mod landing;
mod lock;
mod masked_index;
mod objects;
mod project;
mod proposal;
mod record;
mod repository;
mod session;
mod snapshot;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod tidy;
mod write;

pub(crate) use self::copy::{Exchange, WorkingCopy};
pub(crate) use self::data::{ChangeData, now};
pub(crate) use self::edits::EditLog;
pub(crate) use self::error::{ChangeError, Result, blocking};
pub(crate) use self::folder::Folder;
pub(crate) use self::git::version as git_version;
pub(crate) use self::journal::recover_all;
pub(crate) use self::landing::{Merge, Refusal};
pub(crate) use self::masked_index::MaskedIndexes;
pub(crate) use self::objects::{Step, Tree};
pub(crate) use self::project::Project;
pub(crate) use self::proposal::Direction;
pub(crate) use self::record::{Check, Record, State, Verdict};
pub(crate) use self::session::{ChangeNote, SessionChanges, TOPIC};
pub(crate) use self::tidy::{copies_size, delete_session, tidy};
