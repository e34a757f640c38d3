//! Adding to the log, and keeping each session's row in step with its events.

use std::collections::HashMap;
use std::time::SystemTime;

use acp_schema::SessionId;
use event_converter::{AgentEvent, SpawnSessionStart};
use rusqlite::{Connection, OptionalExtension, params};

use super::blocks::{Body, Packer};
use super::row::{path_text, to_millis};
use super::runs::{Run, Runs, piece};
use super::{Result, Seq, StoreError, notes};
use crate::batch::{Batch, Record};

/// Writes a batch of one tree. Returns the place of its last event, if it has any.
/// Unless the transaction is committed, `runs` must be discarded.
pub(crate) fn append(
    db: &Connection,
    root: &SessionId,
    batch: &Batch,
    runs: &mut Runs,
) -> Result<Option<Seq>> {
    let root = key_of(db, root)?;
    let due = runs.take_due(batch);
    let mut keys = HashMap::new();
    let mut last = None;
    for (entry, body) in batch.entries().iter().zip(pack(db, batch, &due)?) {
        let session = match keys.get(&entry.session) {
            Some(key) => *key,
            None => *keys
                .entry(&entry.session)
                .or_insert(key_of(db, &entry.session)?),
        };
        match &entry.record {
            Record::Event(event) => {
                let seq = insert_event(db, root, session, entry.at, event, &body)?;
                if !due.contains_key(&entry.session) {
                    runs.add(&entry.session, seq, to_millis(entry.at), event);
                }
                last = Some(seq);
            }
            Record::Note(note) => notes::insert(db, session, note, &body)?,
        }
    }
    if let Some(time) = batch.latest() {
        db.prepare_cached("UPDATE sessions SET updated_at = ? WHERE key = ?")?
            .execute([to_millis(time), root])?;
    }
    Ok(last)
}

/// Writes the batch's blocks, and merges the runs that are `due` into them.
/// Returns the body of each entry.
fn pack(db: &Connection, batch: &Batch, due: &HashMap<&SessionId, Vec<Run>>) -> Result<Vec<Body>> {
    let bodies = batch.entries().iter().map(|entry| match &entry.record {
        Record::Event(event) => encode(event),
        Record::Note(note) => Ok(note.json.clone().into()),
    });
    let mut bodies = bodies.collect::<Result<Vec<_>>>()?;
    let merged =
        (due.iter()).flat_map(|(&id, runs)| runs.iter().map(move |run| Ok((id, run, run.body()?))));
    let mut merged = merged.collect::<Result<Vec<_>>>()?;

    let mut packer = Packer::default();
    for (session, _, body) in &mut merged {
        packer.add(db, session, body, false)?;
    }
    for (entry, body) in batch.entries().iter().zip(&mut bodies) {
        match &entry.record {
            // Queries find a spawn by its text, and a fork changes it.
            Record::Event(AgentEvent::SpawnSessionStart(_)) => {}
            Record::Event(event) if piece(event).is_some() && !due.contains_key(&entry.session) => {
            }
            record => packer.add(db, &entry.session, body, matches!(record, Record::Event(_)))?,
        }
    }
    packer.finish(db)?;
    for (session, run, body) in &merged {
        run.merge(db, key_of(db, session)?, body)?;
    }
    Ok(bodies)
}

pub(super) fn insert_event(
    db: &Connection,
    root: i64,
    mut session: i64,
    at: SystemTime,
    event: &AgentEvent,
    body: &Body,
) -> Result<Seq> {
    let at = to_millis(at);
    match event {
        AgentEvent::Prompt(_) => begin_run(db, session, at)?,
        AgentEvent::SpawnSessionStart(spawn) => {
            session = enrol(db, session, spawn, at)?;
            begin_run(db, session, at)?;
        }
        AgentEvent::Titled(title) if session == root => {
            db.prepare_cached("UPDATE sessions SET title = ? WHERE key = ?")?
                .execute(params![title, session])?;
        }
        AgentEvent::StreamComplete(outcome) => {
            db.prepare_cached(
                "UPDATE sessions SET outcome = ?1, updated_at = ?2, running_since = NULL,
                     worked_ms = worked_ms + max(0, ?2 - ifnull(running_since, ?2))
                 WHERE key = ?3",
            )?
            .execute(params![serde_json::to_string(outcome)?, at, session])?;
        }
        _ => {}
    }
    let seq = db
        .prepare_cached(
            "INSERT INTO events (root, session, at, body, block, start, is_prompt)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
        )?
        .insert(params![
            root,
            session,
            at,
            body.json,
            body.block,
            body.start,
            matches!(event, AgentEvent::Prompt(_))
        ])?;
    Ok(Seq(seq))
}

/// An event that cannot be written or read back, such as one with a path that is not
/// UTF-8, would block every later write or load. A notice takes its place.
pub(super) fn encode(event: &AgentEvent) -> Result<Body> {
    let readable = |json: String| serde_json::from_str::<AgentEvent>(&json).map(|_| json);
    let json = serde_json::to_string(event).and_then(readable);
    let json = json.or_else(|error| {
        let notice = format!("A step could not be stored: {error}");
        serde_json::to_string(&AgentEvent::Notice(notice))
    });
    Ok(json?.into())
}

/// Gives a new child its row, or retitles the row of one that gets more work.
fn enrol(db: &Connection, parent: i64, spawn: &SpawnSessionStart, at: i64) -> Result<i64> {
    let mut statement = db.prepare_cached(
        "INSERT INTO sessions (id, parent_id, root_id, handle, label, is_mirror, agent, title, cwd, created_at, updated_at)
         SELECT ?1, id, root_id, ?1, ?7, ?8, ?2, ?3, ifnull(?4, cwd), ?5, ?5 FROM sessions WHERE key = ?6
         ON CONFLICT (id) DO UPDATE SET title = excluded.title
         RETURNING key",
    )?;
    let values = params![
        &*spawn.child_session_id.0,
        spawn.source_name,
        spawn.description,
        spawn.cwd.as_deref().map(path_text),
        at,
        parent,
        spawn.label,
        spawn.is_mirror
    ];
    Ok(statement.query_row(values, |row| row.get(0))?)
}

fn begin_run(db: &Connection, session: i64, at: i64) -> Result<()> {
    db.prepare_cached(
        "UPDATE sessions SET runs = runs + 1, running_since = ?1, updated_at = ?1, outcome = NULL
         WHERE key = ?2",
    )?
    .execute([at, session])?;
    Ok(())
}

pub(super) fn key_of(db: &Connection, id: &SessionId) -> Result<i64> {
    let key = db
        .prepare_cached("SELECT key FROM sessions WHERE id = ?")?
        .query_row([&*id.0], |row| row.get(0));
    Ok(key
        .optional()?
        .ok_or_else(|| StoreError::NotFound(id.clone()))?)
}
