//! Streamed text: a row for each batch at first, and later one row for each run of those rows.
//!
//! Invariant: a merged row gives back every piece with its own `seq` and time, so a merge
//! changes nothing for a reader, wherever it is in the log.

use std::collections::HashMap;

use acp_schema::SessionId;
use event_converter::AgentEvent::{self, Text, Thought};
use rusqlite::{Connection, params};

use super::blocks::{Body, FULL_BLOCK_BYTES};
use super::{Fault, Result, Seq};
use crate::batch::{Batch, Record};

/// The `span` of a row is less than this, so a reader looks back only this far.
pub(super) const MAX_SPAN: i64 = 1000;
/// A longer piece is worth a row and a block of its own.
const MAX_PIECE_BYTES: usize = 8 * 1024;

/// A piece's `seq` and time, each less that of the piece before, and its length in bytes.
type Cut = (i64, i64, usize);

/// The rows of streamed text that are still to be merged. Forgetting them costs only space.
#[derive(Debug, Default)]
pub(crate) struct Runs(HashMap<SessionId, SessionRuns>);

#[derive(Debug, Default)]
struct SessionRuns {
    runs: Vec<Run>,
    /// Whether the last run has the session's last row.
    is_open: bool,
    bytes: usize,
}

/// Consecutive rows of one session, all of text or all of thought.
#[derive(Debug)]
pub(super) struct Run {
    joined: AgentEvent,
    cuts: Vec<Cut>,
    first: i64,
    last: i64,
    last_at: i64,
}

/// The text of an event that can be part of a run.
pub(super) fn piece(event: &AgentEvent) -> Option<&str> {
    match event {
        Text(text) | Thought(text) if text.len() <= MAX_PIECE_BYTES => Some(text),
        _ => None,
    }
}

impl Runs {
    /// Takes the runs to merge along with `batch`, for each session that ends in it or has a
    /// note in it. A note repeats the text before it, which one block then holds once.
    pub(super) fn take_due<'a>(&mut self, batch: &'a Batch) -> HashMap<&'a SessionId, Vec<Run>> {
        let mut due = HashMap::new();
        for entry in batch.entries() {
            let is_full = |held: &SessionRuns| held.bytes > FULL_BLOCK_BYTES;
            if matches!(
                entry.record,
                Record::Note(_) | Record::Event(AgentEvent::StreamComplete(_))
            ) || self.0.get(&entry.session).is_some_and(is_full)
            {
                let take = || self.0.remove(&entry.session).unwrap_or_default().runs;
                due.entry(&entry.session).or_insert_with(take);
            }
        }
        due
    }

    /// Follows a row that was written. A piece must be in its row, not in a block.
    pub(super) fn add(&mut self, session: &SessionId, Seq(seq): Seq, at: i64, event: &AgentEvent) {
        let held = self.0.entry(session.clone()).or_default();
        let was_open = std::mem::replace(&mut held.is_open, piece(event).is_some());
        let Some(text) = piece(event) else { return };
        held.bytes += text.len() + size_of::<Cut>();
        if let Some(run) = held.runs.last_mut()
            && was_open
            && seq - run.first < MAX_SPAN
            && let (Text(joined), Text(_)) | (Thought(joined), Thought(_)) =
                (&mut run.joined, event)
        {
            joined.push_str(text);
            run.cuts
                .push((seq - run.last, at - run.last_at, text.len()));
            (run.last, run.last_at) = (seq, at);
        } else {
            held.bytes += size_of::<Run>();
            held.runs.push(Run {
                joined: event.clone(),
                cuts: vec![(0, 0, text.len())],
                first: seq,
                last: seq,
                last_at: at,
            });
        }
    }
}

impl Run {
    pub(super) fn body(&self) -> Result<Body> {
        Ok(serde_json::to_string(&(&self.joined, &self.cuts))?.into())
    }

    /// Gives the run's first row `body`, and deletes its other rows.
    pub(super) fn merge(&self, db: &Connection, session: i64, body: &Body) -> Result<()> {
        let Self { first, last, .. } = *self;
        db.prepare_cached("DELETE FROM events WHERE session = ? AND seq > ? AND seq <= ?")?
            .execute([session, first, last])?;
        db.prepare_cached(
            "UPDATE events SET body = ?, block = ?, start = ?, span = ? WHERE seq = ?",
        )?
        .execute(params![
            body.json,
            body.block,
            body.start,
            last - first,
            first
        ])?;
        Ok(())
    }
}

/// The pieces of a merged row, each with its `seq` and time less those of the row.
pub(super) fn split(json: &str) -> Result<Vec<(i64, i64, AgentEvent)>> {
    let damaged = || Fault::Corrupt("a run of text cannot be read".into());
    let (joined, cuts): (AgentEvent, Vec<Cut>) = serde_json::from_str(json)?;
    let (mut rest, kind): (&str, fn(String) -> AgentEvent) = match &joined {
        Text(text) => (text, Text),
        Thought(text) => (text, Thought),
        _ => return Err(damaged()),
    };
    let (mut seq, mut at) = (0_i64, 0_i64);
    let pieces = cuts.into_iter().map(|(step, wait, length)| {
        let text;
        (text, rest) = rest.split_at_checked(length).ok_or_else(damaged)?;
        (seq, at) = (seq.saturating_add(step), at.saturating_add(wait));
        Ok((seq, at, kind(text.to_owned())))
    });
    pieces.collect()
}
