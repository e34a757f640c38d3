//! What can go wrong with storage, and what to do about each.

use std::io;
use std::path::{Path, PathBuf};

use acp_schema::SessionId;
use rusqlite::ErrorCode;

/// Why the store could not do something. The message gives the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// No session has this id.
    #[error("there is no stored session `{0}`; it may have been deleted")]
    NotFound(SessionId),
    /// A root is needed, and this is a subagent.
    #[error("`{child}` is a subagent's session; use its root, `{root}`")]
    #[non_exhaustive]
    NotARoot {
        /// The id that was given.
        child: SessionId,
        /// The root that it descends from.
        root: SessionId,
    },
    /// Another process, or another tree, holds the session's turn.
    #[error(
        "this session is running a turn elsewhere, in another window or terminal; \
         wait for it to end, or cancel it there"
    )]
    RunningElsewhere,
    /// The agent was stopped while it waited for the store.
    #[error("the work was stopped while the database was busy")]
    Stopped,
    /// The cursor is not from [`Store::list`](crate::Store::list).
    #[error("this cursor is not from a list of sessions; leave it out to get the first page")]
    InvalidCursor,
    /// The disk or the user's quota is full.
    #[error("cannot save to {}: the disk is full; free some space and try again", .0.display())]
    Full(PathBuf),
    /// The file or its folder cannot be written.
    #[error(
        "cannot write to {}: it or its folder is read-only or not yours; \
         make it writable, or choose another data folder",
        .0.display()
    )]
    ReadOnly(PathBuf),
    /// The file is corrupt, or is not a database of sessions.
    #[error(
        "{} is corrupt ({detail}) and was left as it is; \
         restore it from a backup, or move it away to start afresh, with any `-wal` file beside it",
        path.display()
    )]
    #[non_exhaustive]
    Corrupt {
        /// The database.
        path: PathBuf,
        /// What is wrong with it.
        detail: String,
    },
    /// A later release has written the file.
    #[error(
        "{} has the newer format version {version} and was left as it is; \
         upgrade this program, or choose another data folder",
        path.display()
    )]
    #[non_exhaustive]
    TooNew {
        /// The database.
        path: PathBuf,
        /// Its format version.
        version: i64,
    },
    /// Anything else that keeps the file from being used.
    #[error("cannot use {}: {detail}", path.display())]
    #[non_exhaustive]
    Unavailable {
        /// The database.
        path: PathBuf,
        /// The cause and the fix.
        detail: String,
    },
}

/// A failure that does not yet name the file.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("a record cannot be read: {0}")]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Corrupt(String),
    #[error("format version {0}")]
    TooNew(i64),
    #[error("it was moved or deleted while in use; put it back, or start a new session")]
    Moved,
    #[error(transparent)]
    Refused(#[from] StoreError),
}

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    /// Whether the file's structure is broken, so that a write could do more harm.
    pub(super) fn is_damage(&self) -> bool {
        matches!(self, Self::Corrupt(_))
            || matches!(
                self.code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            )
    }

    pub(super) fn at(self, path: &Path) -> StoreError {
        use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let path = path.to_owned();
        let kind = match &self {
            Self::Io(error) => Some(error.kind()),
            _ => None,
        };
        let advice = match (self.code(), kind) {
            (Some(ErrorCode::DiskFull), _) | (_, Some(StorageFull | QuotaExceeded)) => {
                return StoreError::Full(path);
            }
            (Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied), _)
            | (_, Some(PermissionDenied | ReadOnlyFilesystem)) => {
                return StoreError::ReadOnly(path);
            }
            (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => {
                "; another program holds it, so close that and try again"
            }
            (Some(ErrorCode::SystemIoFailure), _) => "; the disk may be full or failing",
            (Some(ErrorCode::CannotOpen), _) | (_, Some(_)) => {
                "; check the path and its permissions, or choose another data folder"
            }
            _ => "",
        };
        let detail = format!("{self}{advice}");
        match self {
            Self::Refused(error) => error,
            Self::TooNew(version) => StoreError::TooNew { path, version },
            Self::Json(_) => StoreError::Corrupt { path, detail },
            fault if fault.is_damage() => StoreError::Corrupt { path, detail },
            _ => StoreError::Unavailable { path, detail },
        }
    }

    fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Sql(error) => error.sqlite_error_code(),
            _ => None,
        }
    }
}
