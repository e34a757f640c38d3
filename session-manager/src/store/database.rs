//! Opening the file, bringing its format up to date, and transactions.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as NO_CHECKPOINT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::locks::Locks;
use super::{Fault, Result};

/// Step `n` takes format version `n` to `n + 1`. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("v1.sql"), include_str!("v2.sql")];

/// What all of those steps make of a blank database.
const CURRENT: &str = include_str!("current.sql");

/// "ACPS", which tells our files from other programs'.
const APPLICATION_ID: i64 = 0x4143_5053;

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

const CHECKPOINT_TIMEOUT: Duration = Duration::from_millis(50);

const SMALLEST_DATABASE_BYTES: u64 = 512;

#[derive(Debug)]
pub(crate) struct Database {
    connection: Connection,
    locks: Locks,
    /// The path, and which file it named when it was opened.
    file: Option<(PathBuf, FileId)>,
    /// Set once damage has been seen. Nothing is written after that.
    damage: Option<String>,
}

impl Database {
    pub(super) fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            let mut connection = Connection::open_in_memory()?;
            migrate(&mut connection, CURRENT, MIGRATIONS)?;
            return Ok(Self::new(connection, Locks::None, None));
        };
        let folder = path.with_file_name("locks");
        create_private_folder(&folder)?;
        let locks = Locks::In(folder);
        // SQLite's busy handler does not cover the switch to WAL, so openers take turns.
        let _setup = locks.wait_for_setup()?;
        prepare_file(path)?;

        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // SQLite takes a path that starts with `file:` for a URI.
        let mut connection = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // Even closing would change a file that turns out not to be ours to change.
        connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, true)?;
        let version = format_version(&connection, MIGRATIONS)?;
        connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, false)?;
        if version == 0 && fs::metadata(path)?.len() == 0 {
            // These work only before the first page is written. Most blocks are a few KiB, and
            // one that is just over half a page takes a whole page.
            // The file is that one page until the switch to WAL, which syncs it, so no journal is needed.
            connection.execute_batch(
                "PRAGMA page_size = 1024;
                 PRAGMA synchronous = OFF;
                 PRAGMA journal_mode = MEMORY;
                 PRAGMA auto_vacuum = FULL;",
            )?;
        }
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL;
             PRAGMA journal_mode = WAL;
             PRAGMA journal_size_limit = 8388608;
             PRAGMA secure_delete = ON;",
        )?;
        if version < MIGRATIONS.len() {
            migrate(&mut connection, CURRENT, MIGRATIONS)?;
        }
        let file = (path.to_owned(), file_id(path)?);
        Ok(Self::new(connection, locks, Some(file)))
    }

    fn new(connection: Connection, locks: Locks, file: Option<(PathBuf, FileId)>) -> Self {
        connection.set_prepared_statement_cache_capacity(32);
        Self {
            connection,
            locks,
            file,
            damage: None,
        }
    }

    /// Runs `work` on one snapshot.
    pub(crate) fn read<T>(&mut self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let transaction = self.connection.transaction()?;
        format_version(&transaction, MIGRATIONS)?;
        work(&transaction)
    }

    /// Runs `work` as the only writer among all processes, and commits it if it succeeds.
    pub(crate) fn write<T>(
        &mut self,
        work: impl FnOnce(&Connection, &Locks) -> Result<T>,
    ) -> Result<T> {
        if let Some(damage) = &self.damage {
            return Err(Fault::Corrupt(damage.clone()));
        }
        // SQLite would go on writing to a file that nobody can open any more.
        if let Some((path, opened)) = &self.file
            && file_id(path).ok() != Some(*opened)
        {
            return Err(Fault::Moved);
        }
        // A deferred transaction that upgrades fails at once when another process has written.
        let transaction = self
            .connection
            .transaction_with_behavior(TransactionBehavior::Immediate)?;
        format_version(&transaction, MIGRATIONS)?;
        let result = work(&transaction, &self.locks)?;
        transaction.commit()?;
        Ok(result)
    }

    pub(super) fn check(&mut self) -> Result<()> {
        let verdict: String =
            self.read(|db| Ok(db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?))?;
        if verdict != "ok" {
            return Err(Fault::Corrupt(verdict.replace('\n', " ")));
        }
        self.write(|_, _| Ok(()))
    }

    /// Gives back the space of what was deleted. Also empties the write-ahead log, which may
    /// still hold deleted text, unless it is in use.
    pub(super) fn free_space(&self) {
        let db = &self.connection;
        // A file that was made in format 1 has to be rewritten once, to shrink from then on.
        if db.query_row("PRAGMA auto_vacuum", [], |row| row.get(0)) == Ok(0)
            && let Err(error) = db.execute_batch("PRAGMA auto_vacuum = FULL; VACUUM")
        {
            tracing::warn!("the database was not shrunk: {error}");
        }
        // While this waits for a reader, no process can save.
        let _ = db.busy_timeout(CHECKPOINT_TIMEOUT);
        let _ = db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        let _ = db.busy_timeout(BUSY_TIMEOUT);
    }

    pub(super) fn learn_from(&mut self, fault: &Fault) {
        if fault.is_damage() {
            self.damage = Some(fault.to_string());
            let _ = self.connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, true);
        }
    }
}

/// A newer release may migrate the file at any time, so each transaction asks.
fn format_version(db: &Connection, migrations: &[&str]) -> Result<usize> {
    let number = |sql| db.prepare_cached(sql)?.query_row([], |row| row.get(0));
    let (application, version): (i64, i64) = (
        number("PRAGMA application_id")?,
        number("PRAGMA user_version")?,
    );
    let is_blank = || Ok::<_, Fault>(number("SELECT count(*) FROM sqlite_schema")? == 0);
    match usize::try_from(version) {
        Ok(0) if application == 0 && is_blank()? => Ok(0),
        Ok(known @ 1..) if known <= migrations.len() && application == APPLICATION_ID => Ok(known),
        Ok(1..) if application == APPLICATION_ID => Err(Fault::TooNew(version)),
        _ => Err(Fault::Corrupt("it is another program's database".into())),
    }
}

fn migrate(connection: &mut Connection, current: &str, migrations: &[&str]) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let steps = match format_version(&transaction, migrations)? {
        0 => &[current],
        version => &migrations[version..],
    };
    for step in steps {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", migrations.len() as i64)?;
    Ok(transaction.commit()?)
}

/// Makes the file, readable by its owner alone. SQLite gives its side files the same mode.
fn prepare_file(path: &Path) -> Result<()> {
    let size = |path: &Path| fs::metadata(path).map_or(0, |file| file.len());
    // SQLite takes both of these for a new database, and overwrites what is left.
    match size(path) {
        0 if size(&path.with_extension("db-wal")) > 0 => {
            let problem = "it is empty or missing, though its `-wal` file is there";
            return Err(Fault::Corrupt(problem.into()));
        }
        1..SMALLEST_DATABASE_BYTES => return Err(Fault::Corrupt("it is cut short".into())),
        _ => {}
    }
    match private_file().create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}

pub(super) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

type FileId = (u64, u64);

#[cfg(unix)]
fn file_id(path: &Path) -> io::Result<FileId> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).map(|file| (file.dev(), file.ino()))
}

/// Elsewhere, a file that is open cannot be replaced.
#[cfg(not(unix))]
fn file_id(path: &Path) -> io::Result<FileId> {
    fs::metadata(path).map(|_| (0, 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn migrations_run_once_and_all_or_nothing() {
        let mut db = Connection::open_in_memory().unwrap();
        let first = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
        let second = "UPDATE t SET a = a + 1";
        let a = |db: &Connection| db.query_row("SELECT a FROM t", [], |row| row.get::<_, i64>(0));

        migrate(&mut db, first, &[first]).unwrap();
        migrate(&mut db, first, &[first, second, "nonsense"]).unwrap_err();
        assert_eq!((format_version(&db, &[first]).unwrap(), a(&db)), (1, Ok(1)));

        migrate(&mut db, first, &[first, second]).unwrap();
        migrate(&mut db, first, &[first, second]).unwrap();
        assert_eq!(a(&db), Ok(2));
        assert!(matches!(
            migrate(&mut db, first, &[first]),
            Err(Fault::TooNew(2))
        ));
    }

    #[test]
    fn a_new_database_has_the_tables_of_a_migrated_one() {
        let schema = |sql: &str| {
            let db = Connection::open_in_memory().unwrap();
            db.execute_batch(sql).unwrap();
            let all = "SELECT group_concat(sql, char(10) ORDER BY name) FROM sqlite_schema";
            let text: String = db.query_row(all, [], |row| row.get(0)).unwrap();
            let code = text.lines().filter(|it| !it.trim().starts_with("--"));
            String::from_iter(code.flat_map(str::split_whitespace))
        };
        assert_eq!(schema(CURRENT), schema(&MIGRATIONS.concat()));
    }

    #[test]
    fn a_full_disk_is_called_full_and_is_no_damage() {
        let mut database = Database::open(None).unwrap();
        let grow = "PRAGMA max_page_count = 1; INSERT INTO blocks VALUES (1, zeroblob(19999))";
        let fault = database
            .write(|db, _| Ok(db.execute_batch(grow)?))
            .unwrap_err();
        assert!(!fault.is_damage());
        assert_eq!(
            fault.at(Path::new("/db")),
            crate::StoreError::Full("/db".into())
        );
    }
}
