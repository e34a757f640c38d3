//! Reading the log in pages.

use std::path::Path;
use std::time::SystemTime;

use acp_schema::{ContentBlock, SessionId};
use event_converter::{AgentEvent, one_line};
use rusqlite::{Connection, params};
use serde_json::Value;

use super::blocks::Unpacker;
use super::row::{from_millis, path_text, unknown_outcome};
use super::runs::{self, MAX_SPAN};
use super::{Result, Row, Store, StoreError};

/// A page ends with the row that takes it past this size.
const PAGE_BYTES: usize = 128 * 1024;

const OF_TREE: &str = "
    SELECT body, block, start, seq, at, s.id, s.parent_id, s.root_id, s.label
    FROM events CROSS JOIN sessions s ON s.key = session
    WHERE root = ?1 AND seq > ?2 - ?4 AND seq + span > ?2 AND seq <= ?3 ORDER BY seq";

/// The limit lets SQLite merge the sessions' indexes without sorting all that is left of them.
const OF_CHILD: &str = "
    WITH RECURSIVE
        above (key, parent_id) AS (
            SELECT key, parent_id FROM sessions WHERE key = ?1
            UNION SELECT s.key, s.parent_id FROM sessions s JOIN above ON s.id = above.parent_id
                WHERE s.parent_id IS NOT NULL),
        below (key, id) AS (
            SELECT key, id FROM sessions WHERE key = ?1
            UNION SELECT s.key, s.id FROM sessions s JOIN below ON s.parent_id = below.id),
        page AS (
            SELECT seq FROM events INDEXED BY events_by_session
            WHERE session IN (SELECT key FROM above UNION SELECT key FROM below)
                AND seq > ?2 - ?4 AND seq + span > ?2 AND seq <= ?3
            ORDER BY seq LIMIT 1000)
    SELECT body, block, start, seq, at, s.id, s.parent_id, s.root_id, s.label
    FROM events CROSS JOIN sessions s ON s.key = session
    WHERE seq IN page ORDER BY seq";

/// No less than [`MAX_SPAN`], so that a page gets past the merged rows that began before it.
const PAGE_ROWS: usize = 1000;

/// An event's place in the log. Later events have higher ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seq(pub(super) i64);

impl Seq {
    pub(crate) const END: Self = Self(i64::MAX);
}

/// An event from the log. Streamed text may have been merged.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct StoredEvent {
    /// When it happened, or began to.
    pub at: SystemTime,
    /// The event as the tree's sink got it.
    pub event: AgentEvent,
    pub(crate) seq: Seq,
}

/// A reader of one session's events, whose memory does not grow with them.
#[derive(Debug)]
pub struct History {
    store: Store,
    session: SessionId,
    pub(crate) after: Seq,
    pub(crate) until: Seq,
    /// Whether the last page reached the end of the log as it was then.
    pub(crate) is_at_end: bool,
}

impl Store {
    /// The events of a root's whole tree. For a child, those of itself, its
    /// descendants and its ancestors below the root: enough to convert it.
    pub fn history(&self, session: &SessionId) -> History {
        History {
            store: self.clone(),
            session: session.clone(),
            after: Seq::default(),
            until: Seq::END,
            is_at_end: false,
        }
    }

    /// The text blocks of the latest `count` prompts of the sessions in a folder, oldest first.
    pub async fn prompts(
        &self,
        cwd: &Path,
        count: u32,
    ) -> Result<Vec<Vec<ContentBlock>>, StoreError> {
        let cwd = path_text(cwd);
        let read = move |db: &Connection| {
            let mut statement = db.prepare(
                "SELECT body, block, start FROM events WHERE is_prompt AND root IN (
                     SELECT key FROM sessions WHERE parent_id IS NULL AND runs > 0 AND cwd = ?)
                 ORDER BY seq DESC LIMIT ?",
            )?;
            let (mut rows, mut unpacker) =
                (statement.query(params![cwd, count])?, Unpacker::new(db));
            let mut prompts = Vec::new();
            while let Some(row) = rows.next()? {
                if let AgentEvent::Prompt(mut prompt) = decode(unpacker.json(row)?)? {
                    prompt.retain(|block| matches!(block, ContentBlock::Text(_)));
                    prompts.push(prompt);
                }
            }
            prompts.reverse();
            Ok(prompts)
        };
        self.run(|database| database.read(read)).await
    }
}

impl History {
    /// Leaves out the turns before the root's latest.
    pub async fn skip_to_latest_turn(&mut self) -> Result<(), StoreError> {
        let session = self.session.clone();
        let find = move |db: &Connection| {
            let root = Row::find_root(db, &session)?;
            Ok(db.query_row(
                "SELECT ifnull(max(seq), 0) FROM events WHERE root = ? AND is_prompt",
                [root.key],
                |row| row.get::<_, i64>(0),
            )?)
        };
        let start = self.store.run(|database| database.read(find)).await?;
        self.after = self.after.max(Seq(start - 1));
        Ok(())
    }

    /// Lets [`next_page`](Self::next_page) go on with the events that were stored after its last.
    pub fn read_on(&mut self) {
        self.is_at_end = false;
    }

    /// The next events, or `None` after the last.
    pub async fn next_page(&mut self) -> Result<Option<Vec<StoredEvent>>, StoreError> {
        if self.is_at_end {
            return Ok(None);
        }
        let (session, after, until) = (self.session.clone(), self.after, self.until);
        let read = move |db: &Connection| read_page(db, &session, after, until);
        let (events, is_at_end) = self.store.run(|database| database.read(read)).await?;
        self.after = events.last().map_or(after, |last| last.seq);
        self.is_at_end = is_at_end;
        Ok(Some(events))
    }
}

fn read_page(
    db: &Connection,
    session: &SessionId,
    after: Seq,
    until: Seq,
) -> Result<(Vec<StoredEvent>, bool)> {
    let Row { key, session, .. } = Row::find(db, session)?;
    let sql = session.parent_id.map_or(OF_TREE, |_| OF_CHILD);
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query(params![key, after.0, until.0, MAX_SPAN])?;
    let (mut events, mut bytes, mut count, mut end) = (Vec::new(), 0, 0, None);
    let mut unpacker = Unpacker::new(db);
    while let Some(row) = rows.next()? {
        let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str_or_null()?);
        let (body, seq, at): (_, i64, i64) = (unpacker.json(row)?, row.get(3)?, row.get(4)?);
        for (step, wait, mut event) in events_of(body)? {
            // A spawn of format 1 has no label of its own.
            if let AgentEvent::SpawnSessionStart(spawn) = &mut event {
                spawn.label = row.get(8)?;
            }
            let is_spawn = matches!(event, AgentEvent::SpawnSessionStart(_));
            let (speaker, root) = (text(if is_spawn { 6 } else { 5 })?, text(7)?);
            events.push(StoredEvent {
                at: from_millis(at.saturating_add(wait)),
                event: match speaker.filter(|_| speaker != root) {
                    Some(child) => event.from_child(SessionId::new(child)),
                    None => event,
                },
                seq: Seq(seq.saturating_add(step)),
            });
        }
        count += 1;
        bytes += if seq > after.0 { body.len() } else { 0 };
        if bytes > PAGE_BYTES || count == PAGE_ROWS {
            end = Some(Seq(seq));
            break;
        }
    }
    events.retain(|event| after < event.seq && event.seq <= end.unwrap_or(until));
    events.sort_by_key(|event| event.seq);
    Ok((events, end.is_none()))
}

/// The events of a row, each with its `seq` and time less those of the row.
fn events_of(json: &str) -> Result<Vec<(i64, i64, AgentEvent)>> {
    match json.starts_with('[') {
        true => runs::split(json),
        false => Ok(vec![(0, 0, decode(json)?)]),
    }
}

/// An event of a kind that a later release added becomes a notice.
fn decode(json: &str) -> Result<AgentEvent> {
    serde_json::from_str(json).or_else(|error| {
        let value: Value = serde_json::from_str(json)?;
        let first_key = value.as_object().and_then(|fields| fields.keys().next());
        Ok(match first_key.map(String::as_str).or(value.as_str()).ok_or(error)? {
            "stream_complete" => AgentEvent::StreamComplete(unknown_outcome()),
            kind => AgentEvent::Notice(format!(
                "A newer acp-server stored a step (`{}`) that this one cannot show; upgrade to see it.",
                one_line(kind)
            )),
        })
    })
}

/// Gives `visit` a child's own events, from its latest spawn on.
pub(crate) fn last_task(
    db: &Connection,
    child: &Row,
    mut visit: impl FnMut(&AgentEvent),
) -> Result<()> {
    let mut statement = db.prepare_cached(
        r#"SELECT body, block, start FROM events WHERE session = ?1 AND seq >= (
               SELECT max(seq) FROM events WHERE session = ?1 AND body GLOB '{"spawn_session_start":*')
           ORDER BY seq"#,
    )?;
    let (mut rows, mut unpacker) = (statement.query([child.key])?, Unpacker::new(db));
    while let Some(row) = rows.next()? {
        for (.., event) in events_of(unpacker.json(row)?)? {
            visit(&event);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Database;

    #[test]
    fn a_page_is_found_without_a_scan_of_the_log_or_of_the_sessions() {
        let mut database = Database::open(None).unwrap();
        for sql in [OF_TREE, OF_CHILD] {
            let plan: Vec<String> = database
                .read(|db| {
                    let mut plan = db.prepare(&format!("EXPLAIN QUERY PLAN {sql}"))?;
                    let steps = plan.query_map([1, 2, 3, 4], |step| step.get(3))?;
                    Ok(steps.collect::<Result<_, _>>()?)
                })
                .unwrap();
            let mut scanned = plan.iter().filter_map(|step| step.strip_prefix("SCAN "));
            let is_small = |table| ["above", "below", "page"].contains(&table);
            assert!(scanned.all(is_small), "{plan:#?}");
        }
    }
}
