//! A row of the `sessions` table.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use acp_schema::SessionId;
use event_converter::Outcome;
use rusqlite::{Connection, Params};

use super::{Result, StoreError};

/// Who works in a session, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionSetup {
    /// The name of the agent.
    pub agent: String,
    /// The model that the user chose in place of the agent's own.
    pub model: Option<String>,
    /// The working directory.
    pub cwd: PathBuf,
    /// The other folders of the workspace.
    pub additional_directories: Vec<PathBuf>,
}

impl SessionSetup {
    /// An agent on its own model, in one folder.
    pub fn new(agent: impl Into<String>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            agent: agent.into(),
            model: None,
            cwd: cwd.into(),
            additional_directories: Vec::new(),
        }
    }
}

/// A root or a subagent, as it is stored.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredSession {
    /// The session's id.
    pub id: SessionId,
    /// `None` for a root.
    pub parent_id: Option<SessionId>,
    /// Its own id for a root.
    pub root_id: SessionId,
    /// What people call a child, such as `worker#2`. `None` for a root.
    pub label: Option<String>,
    /// Whether it is a [`Mirror`](crate::Mirror).
    pub is_mirror: bool,
    /// Who works in it, and where.
    pub setup: SessionSetup,
    /// A root's title, or the description of a child's latest task.
    pub title: Option<String>,
    /// When it was made.
    pub created_at: SystemTime,
    /// For a root, the time of the tree's latest event; for a child, of its latest start or end.
    pub updated_at: SystemTime,
    /// How many turns or tasks have begun.
    pub runs: u32,
    /// How long those that have ended took.
    pub worked: Duration,
    /// Whether the latest is still going on.
    pub is_running: bool,
    /// How the latest ended.
    pub outcome: Option<Outcome>,
}

#[derive(Debug)]
pub(crate) struct Row {
    pub(crate) key: i64,
    /// The id by which the parent knows this child.
    pub(crate) handle: SessionId,
    pub(crate) session: StoredSession,
}

impl Row {
    pub(crate) fn find(db: &Connection, id: &SessionId) -> Result<Self> {
        let row = Self::select(db, "id = ?", [&*id.0])?.pop();
        Ok(row.ok_or_else(|| StoreError::NotFound(id.clone()))?)
    }

    pub(crate) fn find_root(db: &Connection, id: &SessionId) -> Result<Self> {
        let row = Self::find(db, id)?;
        if row.session.parent_id.is_some() {
            let (child, root) = (row.session.id, row.session.root_id);
            return Err(StoreError::NotARoot { child, root }.into());
        }
        Ok(row)
    }

    /// The child with this handle, id or label.
    pub(crate) fn find_child(
        db: &Connection,
        parent: &SessionId,
        handle: &SessionId,
    ) -> Result<Option<Self>> {
        let params = [&*parent.0, handle.0.trim()];
        let mut rows = Self::select(db, "parent_id = ? AND handle = ?", params)?;
        if rows.is_empty() {
            let by_name = "parent_id = ?1 AND (id = ?2 OR label = ?2 COLLATE NOCASE)
                ORDER BY label = ?2";
            rows = Self::select(db, by_name, params)?;
        }
        Ok(rows.pop())
    }

    /// For each agent, how many children it has had in the tree of `root`.
    pub(crate) fn count_children(
        db: &Connection,
        root: &SessionId,
    ) -> Result<HashMap<String, u32>> {
        let mut statement = db.prepare_cached(
            "SELECT agent, count(*) FROM sessions
             WHERE root_id = ? AND parent_id IS NOT NULL GROUP BY agent",
        )?;
        let counts = statement.query_map([&*root.0], |row| row.try_into())?;
        Ok(counts.collect::<Result<_, _>>()?)
    }

    /// A root and its descendants, each after its parent.
    pub(crate) fn family(db: &Connection, root: &SessionId) -> Result<Vec<Self>> {
        Self::select(db, "root_id = ? ORDER BY key", [&*root.0])
    }

    pub(super) fn select(
        db: &Connection,
        condition: &str,
        params: impl Params,
    ) -> Result<Vec<Self>> {
        let sql = format!("SELECT * FROM sessions WHERE {condition}");
        let mut statement = db.prepare_cached(&sql)?;
        statement.query_and_then(params, Self::read)?.collect()
    }

    fn read(row: &rusqlite::Row<'_>) -> Result<Self> {
        let text = |column| row.get::<_, String>(column);
        let optional = |column| row.get::<_, Option<String>>(column);
        let outcome = optional("outcome")?.map(|json| {
            let value = serde_json::from_str(&json);
            value.map(|value| serde_json::from_value(value).unwrap_or_else(|_| unknown_outcome()))
        });
        let setup = SessionSetup {
            agent: text("agent")?,
            model: optional("model")?,
            cwd: text("cwd")?.into(),
            additional_directories: serde_json::from_str(&text("additional_directories")?)?,
        };
        let session = StoredSession {
            id: text("id")?.into(),
            parent_id: optional("parent_id")?.map(Into::into),
            root_id: text("root_id")?.into(),
            label: optional("label")?,
            is_mirror: row.get("is_mirror")?,
            setup,
            title: optional("title")?,
            created_at: from_millis(row.get("created_at")?),
            updated_at: from_millis(row.get("updated_at")?),
            runs: row.get("runs")?,
            worked: duration(row.get("worked_ms")?),
            is_running: row.get::<_, Option<i64>>("running_since")?.is_some(),
            outcome: outcome.transpose()?,
        };
        Ok(Self {
            key: row.get("key")?,
            handle: text("handle")?.into(),
            session,
        })
    }
}

/// Stands for an outcome that a later release added.
pub(super) fn unknown_outcome() -> Outcome {
    Outcome::Failed("it ended in a way that only a newer acp-server knows".to_owned())
}

/// One spelling for each folder, so that `/a/b/` finds the sessions of `/a/b`.
pub(super) fn path_text(path: &Path) -> String {
    let path: PathBuf = path.components().collect();
    path.to_string_lossy().into_owned()
}

pub(super) fn to_millis(time: SystemTime) -> i64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH);
    i64::try_from(since_epoch.unwrap_or_default().as_millis()).unwrap_or(i64::MAX)
}

pub(super) fn from_millis(millis: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + duration(millis)
}

/// Clamped to what every platform can add to a time, and can write as a date.
fn duration(millis: i64) -> Duration {
    const END_OF_9999: i64 = 253_402_300_799_000;
    Duration::from_millis(millis.clamp(0, END_OF_9999).unsigned_abs())
}
