//! The SQLite database that any number of processes share.

mod append;
mod blocks;
mod catalog;
mod database;
mod error;
mod fork;
mod history;
mod liveness;
mod locks;
mod notes;
mod requests;
mod row;
mod runs;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) use self::append::append;
pub use self::catalog::Page;
pub(crate) use self::database::Database;
use self::error::Fault;
pub(crate) use self::error::Result;
pub use self::error::StoreError;
pub use self::history::{History, StoredEvent};
pub(crate) use self::history::{Seq, last_task};
pub(crate) use self::liveness::interrupt;
pub(crate) use self::locks::TurnLock;
pub(crate) use self::notes::{all_notes, recall};
pub use self::requests::RequestError;
pub(crate) use self::row::Row;
pub use self::row::{SessionSetup, StoredSession};
pub(crate) use self::runs::Runs;

const FILE_NAME: &str = "sessions.db";

/// Sessions and their events. Clones share one connection.
///
/// The database is opened, and made if need be, on first use. All work on it
/// is done off the async threads. A file that is damaged, foreign or of a newer
/// format is reported and left as it is.
#[derive(Debug, Clone)]
pub struct Store(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// `None` for a store in memory.
    file: Option<PathBuf>,
    database: Mutex<Option<Database>>,
}

impl Store {
    /// The store in `folder`.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self::at(Some(folder.as_ref().join(FILE_NAME)))
    }

    /// A store that lasts as long as this value and its clones.
    pub fn in_memory() -> Self {
        Self::at(None)
    }

    fn at(file: Option<PathBuf>) -> Self {
        let database = Mutex::default();
        Self(Arc::new(Shared { file, database }))
    }

    /// The database's file; `None` for a store in memory.
    pub fn path(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// Begins to open the database, so that its first use waits less. That use reports any error.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn open_early(&self) {
        let shared = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || shared.run(|_| Ok(())));
    }

    /// Reads the whole file for damage, and makes sure that it can be written.
    pub async fn check(&self) -> Result<(), StoreError> {
        self.run(Database::check).await
    }

    /// Runs `work` on a thread that may block. It goes on if the result is dropped.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Database) -> Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let shared = Arc::clone(&self.0);
        let result = tokio::task::spawn_blocking(move || shared.run(work)).await;
        result
            .unwrap_or_else(|error| Err(Fault::Io(error.into())))
            .map_err(|fault| fault.at(self.path().unwrap_or(Path::new(":memory:"))))
    }
}

impl Shared {
    fn run<T>(&self, work: impl FnOnce(&mut Database) -> Result<T>) -> Result<T> {
        let mut slot = self.database.lock();
        let database = match &mut *slot {
            Some(database) => database,
            None => slot.insert(Database::open(self.file.as_deref())?),
        };
        let result = work(database);
        match &result {
            Err(Fault::Moved) => *slot = None,
            Err(fault) => database.learn_from(fault),
            Ok(_) => {}
        }
        result
    }
}
