//! What an agent keeps from one turn or task to the next, across processes.

use acp_schema::SessionId;
use event_converter::Outcome;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::answer::Answer;
use crate::batch::Note;
use crate::store::{self, Row};
use crate::{Report, Scope, SessionTree, StoreError};

/// A child that has had a task, in this turn or in an earlier one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PastChild {
    /// The name of its agent.
    pub agent: String,
    /// How its latest task went; `None` while that runs.
    pub report: Option<Report>,
    pub(crate) id: SessionId,
    pub(crate) handle: SessionId,
    pub(crate) tasks: u32,
}

impl SessionTree {
    /// The root's notes on a topic, oldest first, also between turns.
    pub async fn recall<T>(&self, topic: &str) -> Result<Vec<T>, StoreError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        self.notes(self.id(), topic).await
    }

    async fn notes<T>(&self, session: &SessionId, topic: &str) -> Result<Vec<T>, StoreError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let (session, topic) = (session.clone(), topic.to_owned());
        let recall = move |db: &_| store::recall(db, &session, &topic);
        self.0.recorder.read(recall).await
    }
}

impl Scope {
    /// Stores a note with this session, in order with its events. A fork copies it.
    pub fn remember(&self, topic: &str, note: &impl Serialize) {
        self.add_note(topic, note, false);
    }

    /// Stores a note that stands for all earlier ones on the topic. Those stay
    /// in the store, but are no longer recalled.
    pub fn remember_only(&self, topic: &str, note: &impl Serialize) {
        self.add_note(topic, note, true);
    }

    /// This session's notes on a topic, oldest first.
    pub async fn recall<T>(&self, topic: &str) -> Result<Vec<T>, StoreError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let _waiting = self.waiting();
        let notes = self.unless_stop_waits(self.tree().notes(self.id(), topic));
        notes.await.unwrap_or(Err(StoreError::Stopped))
    }

    /// The child that this session knows by [`handle`](crate::Child::handle).
    /// `None` for any other id, such as that of another parent's child.
    pub async fn past_child(&self, handle: &SessionId) -> Result<Option<PastChild>, StoreError> {
        let _waiting = self.waiting();
        let (parent, handle) = (self.id().clone(), handle.clone());
        let find = move |db: &_| {
            let Some(row) = Row::find_child(db, &parent, &handle)? else {
                return Ok(None);
            };
            let mut answer = Answer::default();
            store::last_task(db, &row, |event| answer.follow(event))?;
            let report = |outcome: Outcome| answer.into_report(outcome);
            Ok(Some(PastChild {
                agent: row.session.setup.agent,
                report: row.session.outcome.map(report),
                id: row.session.id,
                handle,
                tasks: row.session.runs,
            }))
        };
        let found = self.unless_stop_waits(self.tree().0.recorder.read(find));
        found.await.unwrap_or(Err(StoreError::Stopped))
    }

    fn add_note(&self, topic: &str, note: &impl Serialize, restarts: bool) {
        let json = match serde_json::to_string(note) {
            Ok(json) => json,
            Err(error) => return tracing::error!("a note on `{topic}` is not JSON: {error}"),
        };
        let topic = topic.to_owned();
        let note = Note {
            topic,
            restarts,
            json,
        };
        self.record(|pending| pending.add_note(self.id(), note));
    }
}
