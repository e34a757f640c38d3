//! The `notes` table.

use acp_schema::SessionId;
use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;

use super::Result;
use super::append::key_of;
use super::blocks::{Body, Unpacker};
use crate::batch::Note;

pub(super) fn insert(db: &Connection, session: i64, note: &Note, body: &Body) -> Result<()> {
    db.prepare_cached("INSERT INTO notes (session, topic, restarts, body, block, start) VALUES (?, ?, ?, ?, ?, ?)")?
        .execute(params![session, note.topic, note.restarts, body.json, body.block, body.start])?;
    Ok(())
}

/// The notes on a topic, in order, from the last one that restarts it.
pub(crate) fn recall<T: DeserializeOwned>(
    db: &Connection,
    session: &SessionId,
    topic: &str,
) -> Result<Vec<T>> {
    let mut statement = db.prepare_cached(
        "SELECT body, block, start, restarts FROM notes
         WHERE session = ? AND topic = ? ORDER BY seq DESC",
    )?;
    let mut rows = statement.query(params![key_of(db, session)?, topic])?;
    let (mut notes, mut unpacker) = (Vec::new(), Unpacker::new(db));
    while let Some(row) = rows.next()? {
        notes.push(serde_json::from_str(unpacker.json(row)?)?);
        if row.get(3)? {
            break;
        }
    }
    notes.reverse();
    Ok(notes)
}
