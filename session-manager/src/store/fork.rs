//! Copying a whole tree under new ids.

use std::collections::HashMap;
use std::time::SystemTime;

use acp_schema::SessionId;
use rusqlite::{Connection, params};

use super::catalog::write_setup;
use super::row::to_millis;
use super::runs::MAX_SPAN;
use super::{Result, Row, SessionSetup, Store, StoreError, interrupt};
use crate::new_session_id;

impl Store {
    /// Copies a root with all its descendants, and returns the copy's id.
    /// What is still running in the source is interrupted in the copy.
    pub async fn fork(&self, id: &SessionId, setup: SessionSetup) -> Result<SessionId, StoreError> {
        let id = id.clone();
        self.run(move |database| database.write(|db, _| fork(db, &id, &setup)))
            .await
    }
}

fn fork(db: &Connection, id: &SessionId, setup: &SessionSetup) -> Result<SessionId> {
    let source = Row::find_root(db, id)?;
    let new_root = new_session_id();
    let mut new_ids = HashMap::from([(id.clone(), new_root.clone())]);
    for Row { key, session, .. } in Row::family(db, id)? {
        let new_id = new_ids.entry(session.id).or_insert_with(new_session_id);
        let new_id = new_id.clone();
        let parent = session.parent_id.and_then(|parent| new_ids.get(&parent));
        let new_key = db
            .prepare_cached(
                "INSERT INTO sessions (id, parent_id, root_id, handle, label, is_mirror, agent, model, title, cwd,
                     created_at, updated_at, runs, running_since, worked_ms, outcome)
                 SELECT ?, ?, ?, handle, label, is_mirror, agent, model, title, cwd,
                     created_at, updated_at, runs, running_since, worked_ms, outcome
                 FROM sessions WHERE key = ?",
            )?
            .insert(params![
                &*new_id.0,
                parent.map(|id| &*id.0),
                &*new_root.0,
                key
            ])?;
        db.prepare_cached(
            "INSERT INTO notes (session, topic, restarts, body, block, start)
             SELECT ?, topic, restarts, body, block, start FROM notes WHERE session = ? ORDER BY seq",
        )?
        .execute([new_key, key])?;
    }

    let copy = Row::find(db, &new_root)?;
    // The two families were numbered in the same order. Rows keep their distances up to
    // `MAX_SPAN`, because the pieces of merged rows lie between them.
    db.execute(
        r#"WITH old AS (SELECT key, row_number() OVER (ORDER BY key) AS n FROM sessions WHERE root_id = ?1),
                new AS (SELECT key, id, row_number() OVER (ORDER BY key) AS n FROM sessions WHERE root_id = ?2),
                pair AS MATERIALIZED (SELECT old.key AS old_key, new.key, new.id FROM old JOIN new USING (n)),
                gaps AS (SELECT seq, min(seq - lag(seq, 1, 0) OVER (ORDER BY seq), ?5) AS gap FROM events WHERE root = ?3),
                places AS (SELECT seq, sum(gap) OVER (ORDER BY seq) AS place FROM gaps)
           INSERT INTO events (seq, root, session, at, span, block, start, is_prompt, body)
           SELECT place + (SELECT seq FROM sqlite_sequence WHERE name = 'events'),
               ?4, pair.key, at, span, block, start, is_prompt, iif(
               body GLOB '{"spawn_session_start":*',
               json_set(body, '$.spawn_session_start.child_session_id', pair.id),
               body)
           FROM places CROSS JOIN events USING (seq) CROSS JOIN pair ON pair.old_key = events.session"#,
        params![&*id.0, &*new_root.0, source.key, copy.key, MAX_SPAN],
    )?;
    db.execute(
        "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'events'",
        [MAX_SPAN],
    )?;
    interrupt(db, &copy)?;
    write_setup(db, &new_root, setup)?;
    db.execute(
        "UPDATE sessions SET created_at = ?1, updated_at = ?1 WHERE key = ?2",
        [to_millis(SystemTime::now()), copy.key],
    )?;
    Ok(new_root)
}
