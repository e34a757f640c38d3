//! The `notes` table.

use acp_schema::SessionId;
use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;

use super::Result;
use super::append::key_of;
use crate::batch::Note;

pub(super) fn insert(db: &Connection, session: i64, note: &Note) -> Result<()> {
    db.prepare_cached("INSERT INTO notes (session, topic, restarts, body) VALUES (?, ?, ?, ?)")?
        .execute(params![session, note.topic, note.restarts, note.json])?;
    Ok(())
}

/// The notes on a topic, in order, from the last one that restarts it.
pub(crate) fn recall<T: DeserializeOwned>(
    db: &Connection,
    session: &SessionId,
    topic: &str,
) -> Result<Vec<T>> {
    let mut statement = db.prepare_cached(
        "SELECT restarts, body FROM notes WHERE session = ? AND topic = ? ORDER BY seq DESC",
    )?;
    let mut rows = statement.query(params![key_of(db, session)?, topic])?;
    let mut notes = Vec::new();
    while let Some(row) = rows.next()? {
        notes.push(serde_json::from_str(&row.get::<_, String>(1)?)?);
        if row.get(0)? {
            break;
        }
    }
    notes.reverse();
    Ok(notes)
}
