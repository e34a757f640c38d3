//! Telling work that is going on from work whose process has died.

use acp_schema::SessionId;
use event_converter::{AgentEvent, Outcome};
use rusqlite::Connection;

use super::append::{encode, insert_event};
use super::{Database, Result, Row};

/// Finds a session, after ending the work in its tree if nobody holds the turn's lock.
pub(super) fn settle(database: &mut Database, id: &SessionId) -> Result<Row> {
    let row = database.read(|db| Row::find(db, id))?;
    // A child runs only while its root does, so a row at rest has nothing running below it.
    if !row.session.is_running {
        return Ok(row);
    }
    database.write(|db, locks| {
        let root = Row::find(db, &row.session.root_id)?;
        if let Some(lock) = locks.try_turn(&root)? {
            interrupt(db, &root)?;
            locks.release(lock);
        }
        Row::find(db, id)
    })
}

/// Ends all that is running in a tree, children first, as of the tree's last event.
pub(crate) fn interrupt(db: &Connection, root: &Row) -> Result<()> {
    if !root.session.is_running {
        return Ok(());
    }
    let running = "root_id = ? AND running_since IS NOT NULL ORDER BY key DESC";
    let end = AgentEvent::StreamComplete(Outcome::Interrupted);
    for row in Row::select(db, running, [&*root.session.id.0])? {
        insert_event(
            db,
            root.key,
            row.key,
            root.session.updated_at,
            &end,
            &encode(&end)?,
        )?;
    }
    Ok(())
}
