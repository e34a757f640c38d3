//! The folder `changes` in the data folder.

use std::fs::{self, DirBuilder};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use acp_schema::SessionId;
use parking_lot::Mutex;
use session_manager::Store;
use tempfile::TempDir;

use super::error::{At, Result};
use super::files;

/// Where changes and copies are kept. Nothing is made until something is to be saved.
#[derive(Debug, Clone)]
pub(crate) struct ChangeData {
    folder: Arc<Path>,
    /// For a store in memory: removes the folder when the last clone is dropped.
    temporary: Option<Arc<Mutex<Option<TempDir>>>>,
}

impl ChangeData {
    /// The changes of the sessions in `store`.
    pub(crate) fn of(store: &Store) -> Self {
        let folder = match store.path() {
            Some(database) => database.with_file_name("changes"),
            None => std::env::temp_dir().join(format!("acp-server-{}", new_id())),
        };
        Self {
            folder: std::path::absolute(&folder).unwrap_or(folder).into(),
            temporary: store.path().is_none().then(Arc::default),
        }
    }

    /// Makes the folder, for its owner alone, and gives its real path.
    pub(super) fn create(&self) -> Result<PathBuf> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        match self.temporary.as_ref().map(|it| it.lock()) {
            Some(mut temporary) if temporary.is_none() => {
                let mut builder = tempfile::Builder::new();
                #[cfg(unix)]
                builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
                let name = self.folder.file_name().unwrap_or_default();
                let made = builder.prefix(name).rand_bytes(0).tempdir();
                *temporary = Some(made.at(&self.folder)?);
            }
            _ => (builder.recursive(true).create(&self.folder)).at(&self.folder)?,
        }
        self.folder.canonicalize().at(&self.folder)
    }

    /// One folder for each change.
    pub(super) fn records(&self) -> PathBuf {
        self.folder.join("records")
    }

    /// One folder for each workspace.
    pub(super) fn projects(&self) -> PathBuf {
        self.folder.join("projects")
    }

    /// One file for each workspace in which a landing has begun and not ended.
    pub(super) fn journals(&self) -> PathBuf {
        self.folder.join("journals")
    }

    /// Whether a landing is under way, or was cut short. This is one system call.
    pub(crate) fn has_open_landings(&self) -> bool {
        files::children(&self.journals()).next().is_some()
    }

    /// What a session's lead has yet to be told.
    pub(super) fn news(&self, session: &SessionId) -> PathBuf {
        files::named(&self.folder.join("news"), &session.0)
    }

    /// Takes what the user has done with the session's changes since the last call.
    pub(crate) fn take_news(&self, session: &SessionId) -> Option<String> {
        let path = self.news(session);
        let taken = path.with_extension("taken");
        fs::rename(&path, &taken).ok()?;
        let news = fs::read_to_string(&taken).ok()?;
        let _ = files::remove(&taken);
        Some(news.trim_end().to_owned())
    }
}

/// Microseconds since the Unix epoch.
pub(crate) fn now() -> u64 {
    let since = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH);
    since.unwrap_or_default().as_micros() as u64
}

/// Later ids sort after earlier ones.
pub(super) fn new_id() -> String {
    format!("{:014x}{:08x}", now(), fastrand::u32(..))
}
