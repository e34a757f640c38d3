//! The `notes` table.

use acp_schema::SessionId;
use rusqlite::{Connection, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::append::key_of;
use super::blocks::{Body, Unpacker};
use super::{Result, Store, StoreError};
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

/// Every note on a topic with its session, in one root's tree or in all.
pub(crate) fn all_notes<T: DeserializeOwned>(
    db: &Connection,
    root: Option<&SessionId>,
    topic: &str,
) -> Result<Vec<(SessionId, T)>> {
    let sessions = root.map_or("?1 IS NULL", |_| "root_id = ?1");
    let mut statement = db.prepare_cached(&format!(
        "SELECT body, block, start, id FROM sessions CROSS JOIN notes ON session = key
         WHERE {sessions} AND topic = ?2 ORDER BY seq"
    ))?;
    let mut rows = statement.query(params![root.map(|id| &*id.0), topic])?;
    let (mut notes, mut unpacker) = (Vec::new(), Unpacker::new(db));
    while let Some(row) = rows.next()? {
        let session = SessionId::new(row.get::<_, String>(3)?);
        notes.push((session, serde_json::from_str(unpacker.json(row)?)?));
    }
    Ok(notes)
}

impl Store {
    /// Makes `note` the session's only one on a topic, at once, and whether or not a turn runs.
    pub async fn set_note(
        &self,
        session: &SessionId,
        topic: &str,
        note: &impl Serialize,
    ) -> Result<(), StoreError> {
        let (session, topic, json) = (
            session.clone(),
            topic.to_owned(),
            serde_json::to_string(note),
        );
        let write = move |db: &Connection| {
            let key = key_of(db, &session)?;
            db.execute(
                "DELETE FROM notes WHERE session = ? AND topic = ?",
                params![key, topic],
            )?;
            let insert = "INSERT INTO notes (session, topic, restarts, body) VALUES (?, ?, 1, ?)";
            Ok(db.execute(insert, params![key, topic, json?]).map(drop)?)
        };
        self.run(move |database| database.write(|db, _| write(db)))
            .await
    }

    /// Every note on a topic with its session: in the tree of `root`, or else in all trees.
    pub async fn notes<T: DeserializeOwned + Send + 'static>(
        &self,
        root: Option<&SessionId>,
        topic: &str,
    ) -> Result<Vec<(SessionId, T)>, StoreError> {
        let (root, topic) = (root.cloned(), topic.to_owned());
        self.run(move |database| database.read(|db| all_notes(db, root.as_ref(), &topic)))
            .await
    }
}
