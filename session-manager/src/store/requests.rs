//! Cancels and messages from one process to the one that runs a session, through the database.

use std::time::{Duration, SystemTime};

use acp_schema::SessionId;
use rusqlite::{Connection, params};
use tokio::time::{Instant, sleep};

use super::row::to_millis;
use super::{Result, Row, Store, StoreError};

/// How long a sender waits for its request to be taken, and again for the answer.
const TIMEOUT: Duration = Duration::from_secs(3);
const ANSWER_POLL: Duration = Duration::from_millis(20);

/// Why a session of another process was not cancelled or told.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// The session has no turn or task now.
    #[error("it is not running")]
    NotRunning,
    /// The process that runs the session said no, for this reason.
    #[error("{0}")]
    Refused(String),
    /// The request was withdrawn, and had no effect.
    #[error("the server that runs it did not take the request; it may be suspended")]
    NotTaken,
    /// The request may have had its effect.
    #[error("the server that runs it took the request, but did not confirm it")]
    NotConfirmed,
    /// The database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A request that this process has taken, and must answer.
pub(crate) struct Request {
    pub(crate) key: i64,
    pub(crate) session: SessionId,
    /// `None` for a cancel.
    pub(crate) message: Option<String>,
}

impl Store {
    /// Stops a turn or a task, in whichever process runs it.
    /// That process must [serve requests](crate::Scope::serve_requests).
    pub async fn cancel(&self, session: &SessionId) -> Result<(), RequestError> {
        self.request(session, None).await
    }

    /// Gives a running agent a message from the user, as [`cancel`](Self::cancel) stops it.
    pub async fn tell(&self, session: &SessionId, text: &str) -> Result<(), RequestError> {
        self.request(session, Some(text.to_owned())).await
    }

    async fn request(&self, id: &SessionId, text: Option<String>) -> Result<(), RequestError> {
        let session = self.find(id).await?;
        if !session.is_running {
            return Err(RequestError::NotRunning);
        }
        let insert = move |db: &Connection| {
            let now = SystemTime::now();
            // A sender that was killed has left its row.
            db.execute(
                "DELETE FROM requests WHERE expires_at < ?",
                [to_millis(now - 20 * TIMEOUT)],
            )?;
            let values = params![
                &*session.root_id.0,
                &*session.id.0,
                text,
                to_millis(now + TIMEOUT)
            ];
            Ok(db
                .prepare("INSERT INTO requests (root_id, session_id, message, expires_at) VALUES (?, ?, ?, ?)")?
                .insert(values)?)
        };
        let key = self
            .run(move |database| database.write(|db, _| insert(db)))
            .await?;

        let sent = Instant::now();
        loop {
            sleep(ANSWER_POLL).await;
            let (id, waited) = (id.clone(), sent.elapsed());
            let check = move |db: &Connection| {
                let ending = ending(db, key, &id, waited)?;
                if ending.is_some() {
                    db.execute("DELETE FROM requests WHERE key = ?", [key])?;
                }
                Ok(ending)
            };
            if let Some(ending) = self
                .run(move |database| database.write(|db, _| check(db)))
                .await?
            {
                return ending;
            }
        }
    }

    /// Takes the requests for the tree of `root`, oldest first. With none, nothing is written.
    pub(crate) async fn take_requests(&self, root: SessionId) -> Result<Vec<Request>, StoreError> {
        const OPEN: &str = "root_id = ? AND NOT is_taken AND expires_at > ?";
        self.run(move |database| {
            let values = || (&*root.0, to_millis(SystemTime::now()));
            let any = format!("SELECT 1 FROM requests WHERE {OPEN}");
            if !database.read(|db| Ok(db.prepare_cached(&any)?.exists(values())?))? {
                return Ok(Vec::new());
            }
            let take = format!(
                "UPDATE requests SET is_taken = 1 WHERE {OPEN} RETURNING key, session_id, message"
            );
            let read = |row: &rusqlite::Row<'_>| {
                Ok(Request {
                    key: row.get(0)?,
                    session: row.get::<_, String>(1)?.into(),
                    message: row.get(2)?,
                })
            };
            let mut taken: Vec<Request> = database.write(|db, _| {
                Ok(db
                    .prepare(&take)?
                    .query_map(values(), read)?
                    .collect::<Result<_, _>>()?)
            })?;
            taken.sort_by_key(|request| request.key);
            Ok(taken)
        })
        .await
    }

    pub(crate) async fn answer(&self, key: i64, refusal: Option<String>) -> Result<(), StoreError> {
        let values = (refusal.unwrap_or_default(), key);
        let answer = "UPDATE requests SET answer = ? WHERE key = ?";
        self.run(move |database| {
            database.write(|db, _| Ok(db.execute(answer, values).map(drop)?))
        })
        .await
    }
}

/// How a request has ended, or `None` if its sender should wait longer.
fn ending(
    db: &Connection,
    key: i64,
    session: &SessionId,
    waited: Duration,
) -> Result<Option<Result<(), RequestError>>> {
    let state = "SELECT is_taken, answer FROM requests WHERE key = ?";
    let state: (bool, Option<String>) = db.query_row(state, [key], |row| row.try_into())?;
    Ok(Some(Err(match state {
        (_, Some(answer)) if answer.is_empty() => return Ok(Some(Ok(()))),
        (_, Some(reason)) => RequestError::Refused(reason),
        (false, _) if !Row::find(db, session)?.session.is_running => RequestError::NotRunning,
        (false, _) if waited > TIMEOUT => RequestError::NotTaken,
        (true, _) if waited > 2 * TIMEOUT => RequestError::NotConfirmed,
        _ => return Ok(None),
    })))
}
