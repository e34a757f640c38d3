//! Making, finding, listing and deleting sessions.

use std::path::Path;
use std::time::SystemTime;

use acp_schema::SessionId;
use rusqlite::{Connection, params};

use super::liveness::settle;
use super::row::{path_text, to_millis};
use super::{Result, Row, SessionSetup, Store, StoreError, StoredSession, blocks};
use crate::new_session_id;

const PAGE_SESSIONS: usize = 100;

/// For a plain `UNION`, SQLite would read the whole table, to get it sorted.
const ACTIVE: &str = "key IN (
    SELECT key FROM sessions WHERE parent_id IS NULL AND running_since IS NOT NULL
    UNION ALL SELECT key FROM sessions WHERE parent_id IS NULL AND runs > 0 AND updated_at >= ?)
    ORDER BY key";

/// A part of the list of sessions.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// The most recently active first.
    pub sessions: Vec<StoredSession>,
    /// Gives the next page, if there is one.
    pub next_cursor: Option<String>,
}

impl Store {
    /// Makes a root session.
    pub async fn create(&self, setup: SessionSetup) -> Result<SessionId, StoreError> {
        let id = new_session_id();
        let create = move |db: &Connection| {
            db.execute(
                "INSERT INTO sessions (id, root_id, handle, agent, cwd, created_at, updated_at)
                 VALUES (?1, ?1, ?1, '', '', ?2, ?2)",
                params![&*id.0, to_millis(SystemTime::now())],
            )?;
            write_setup(db, &id, &setup)?;
            Ok(id)
        };
        self.run(|database| database.write(|db, _| create(db)))
            .await
    }

    /// Changes who works in a root session, or where.
    pub async fn set_up(&self, id: &SessionId, setup: SessionSetup) -> Result<(), StoreError> {
        let id = id.clone();
        self.run(move |database| {
            database.write(|db, _| {
                Row::find_root(db, &id)?;
                write_setup(db, &id, &setup)
            })
        })
        .await
    }

    /// A root or a child. Work in its tree whose process has died becomes interrupted first.
    pub async fn find(&self, id: &SessionId) -> Result<StoredSession, StoreError> {
        let id = id.clone();
        self.run(move |database| Ok(settle(database, &id)?.session))
            .await
    }

    /// The whole tree that a session belongs to: the root first, and each child after its parent.
    pub async fn family(&self, id: &SessionId) -> Result<Vec<StoredSession>, StoreError> {
        let root = self.find(id).await?.root_id;
        let rows = self.run(move |database| database.read(|db| Row::family(db, &root)));
        Ok(rows.await?.into_iter().map(|row| row.session).collect())
    }

    /// The roots that have had a prompt, in every folder or in one.
    pub async fn list(&self, cwd: Option<&Path>, cursor: Option<&str>) -> Result<Page, StoreError> {
        let (time, key) = match cursor {
            Some(cursor) => read_cursor(cursor).ok_or(StoreError::InvalidCursor)?,
            None => (i64::MAX, 0),
        };
        let cwd = cwd.map(path_text);
        let place = if cwd.is_some() {
            "cwd = ?1"
        } else {
            "?1 IS NULL"
        };
        let condition = format!(
            "parent_id IS NULL AND runs > 0 AND {place} AND (updated_at, key) < (?2, ?3)
             ORDER BY updated_at DESC, key DESC LIMIT {PAGE_SESSIONS} + 1"
        );
        self.run(move |database| {
            let mut rows = database.read(|db| Row::select(db, &condition, (cwd, time, key)))?;
            let has_more = rows.len() > PAGE_SESSIONS;
            rows.truncate(PAGE_SESSIONS);
            let next_cursor = rows.last().filter(|_| has_more).map(cursor_after);
            for row in rows.iter_mut().filter(|row| row.session.is_running) {
                // It may have been deleted since, and a list is of use even on a full disk.
                if let Ok(settled) = settle(database, &row.session.id) {
                    *row = settled;
                }
            }
            Ok(Page {
                sessions: rows.into_iter().map(|row| row.session).collect(),
                next_cursor,
            })
        })
        .await
    }

    /// The roots that have had a prompt and the children, whose ids hold `part`.
    pub async fn with_id_part(&self, part: &str) -> Result<Vec<StoredSession>, StoreError> {
        // The inner query reads only the index of ids.
        let condition = "key IN (SELECT key FROM sessions WHERE instr(id, ?))
            AND (parent_id IS NOT NULL OR runs > 0) ORDER BY updated_at DESC";
        let part = part.to_owned();
        let rows = self.run(move |database| database.read(|db| Row::select(db, condition, [part])));
        Ok(rows.await?.into_iter().map(|row| row.session).collect())
    }

    /// The roots that are running a turn, or that have had an event since `time`, oldest first.
    pub async fn active_since(&self, time: SystemTime) -> Result<Vec<StoredSession>, StoreError> {
        self.run(move |database| {
            let rows = database.read(|db| Row::select(db, ACTIVE, [to_millis(time)]))?;
            let sessions = rows.into_iter().map(|row| match row.session.is_running {
                // It may have been deleted since.
                true => settle(database, &row.session.id).unwrap_or(row).session,
                false => row.session,
            });
            Ok(sessions.collect())
        })
        .await
    }

    /// Deletes a root with all its descendants, unless it is running a turn.
    pub async fn delete(&self, id: &SessionId) -> Result<(), StoreError> {
        let id = id.clone();
        self.run(move |database| {
            database.write(|db, locks| {
                let root = Row::find_root(db, &id)?;
                let lock = locks.try_turn(&root)?;
                locks.release(lock.ok_or(StoreError::RunningElsewhere)?);
                blocks::delete_own(db, root.key, &id)?;
                db.execute("DELETE FROM events WHERE root = ?", [root.key])?;
                db.execute(
                    "DELETE FROM notes WHERE session IN (SELECT key FROM sessions WHERE root_id = ?)",
                    [&*id.0],
                )?;
                Ok(db.execute("DELETE FROM sessions WHERE root_id = ?", [&*id.0])?)
            })?;
            database.free_space();
            Ok(())
        })
        .await
    }
}

pub(super) fn write_setup(db: &Connection, id: &SessionId, setup: &SessionSetup) -> Result<()> {
    let folders = setup.additional_directories.iter();
    let folders: Vec<_> = folders.map(|folder| path_text(folder)).collect();
    db.execute(
        "UPDATE sessions SET agent = ?, model = ?, cwd = ?, additional_directories = ? WHERE id = ?",
        params![
            setup.agent,
            setup.model,
            path_text(&setup.cwd),
            serde_json::to_string(&folders)?,
            &*id.0
        ],
    )?;
    Ok(())
}

fn cursor_after(row: &Row) -> String {
    format!("after:{}:{}", to_millis(row.session.updated_at), row.key)
}

fn read_cursor(cursor: &str) -> Option<(i64, i64)> {
    let (time, key) = cursor.strip_prefix("after:")?.split_once(':')?;
    Some((time.parse().ok()?, key.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;
    use crate::store::Database;

    #[test]
    fn finding_the_active_sessions_passes_over_no_others() {
        let fill = "WITH RECURSIVE n (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM n LIMIT 1000)
            INSERT INTO sessions (id, root_id, handle, agent, cwd, created_at, updated_at, runs)
            SELECT n, n, n, '', '', n, n, 1 FROM n";
        let steps = Database::open(None).unwrap().write(|db, _| {
            db.execute_batch(fill)?;
            let mut query = db.prepare(&format!("SELECT * FROM sessions WHERE {ACTIVE}"))?;
            assert_eq!(query.query_one([1000], |row| row.get("key")), Ok(1000));
            Ok(query.get_status(StatementStatus::VmStep))
        });
        assert!(matches!(steps, Ok(..200)), "{steps:?}");
    }
}
