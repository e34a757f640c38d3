//! What an agent keeps from one turn or task to the next, across processes.

use acp_schema::SessionId;
use event_converter::{AgentEvent, Message, Outcome};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::answer::Answer;
use crate::batch::Note;
use crate::effects::Effects;
use crate::store::{self, Row};
use crate::{Report, Scope, SessionTree, StoreError, StoredSession, inbox};

/// The topic of the latest round whose prompt a child has taken.
const PROMPT_TAKEN: &str = "taken";

/// A child that has had a task, in this turn or in an earlier one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PastChild {
    /// Its session.
    pub id: SessionId,
    /// The id that its parent keeps. See [`Child::handle`](crate::Child::handle).
    pub handle: SessionId,
    /// What people call it, such as `worker#2`.
    pub label: String,
    /// The description of its latest task.
    pub description: String,
    /// The prompt of its latest task, if it was stopped before it [took](Scope::take_prompt) that.
    pub unstarted_prompt: Option<String>,
    /// The name of its agent.
    pub agent: String,
    /// How its latest task went; `None` while that runs.
    pub report: Option<Report>,
    pub(crate) tasks: u32,
    pub(crate) unread: Vec<Message>,
}

// A message comes from JSON, which has no NaN.
impl Eq for PastChild {}

impl SessionTree {
    /// The root's notes on a topic, oldest first, also between turns.
    pub async fn recall<T>(&self, topic: &str) -> Result<Vec<T>, StoreError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        self.notes(self.id(), topic).await
    }

    /// The root and all its descendants of all turns, as of now. Each comes after its parent.
    pub async fn family(&self) -> Result<Vec<StoredSession>, StoreError> {
        let root = self.id().clone();
        let rows = self
            .0
            .recorder
            .read(move |db| Row::family(db, &root))
            .await?;
        Ok(rows.into_iter().map(|row| row.session).collect())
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

    /// Notes that the child's model has its prompt, so that a later task need not repeat that.
    pub fn take_prompt(&self) {
        let round = self
            .tree()
            .0
            .children
            .lock()
            .by_id
            .get(self.id())
            .map(|it| it.round);
        round.inspect(|round| self.remember_only(PROMPT_TAKEN, round));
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

    /// Every note on a topic in this session's whole tree, with its session.
    pub async fn recall_in_tree<T>(&self, topic: &str) -> Result<Vec<(SessionId, T)>, StoreError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let _waiting = self.waiting();
        let (root, topic) = (self.tree().id().clone(), topic.to_owned());
        let read = move |db: &_| store::all_notes(db, Some(&root), &topic);
        let notes = self.unless_stop_waits(self.tree().0.recorder.read(read));
        notes.await.unwrap_or(Err(StoreError::Stopped))
    }

    /// The [family](SessionTree::family) of this session's root.
    pub async fn family(&self) -> Result<Vec<StoredSession>, StoreError> {
        let _waiting = self.waiting();
        let family = self.unless_stop_waits(self.tree().family());
        family.await.unwrap_or(Err(StoreError::Stopped))
    }

    /// The child that this session knows by [`handle`](crate::Child::handle), or by its label.
    /// `None` for any other id, such as that of another parent's child.
    pub async fn past_child(&self, handle: &SessionId) -> Result<Option<PastChild>, StoreError> {
        let _waiting = self.waiting();
        let (parent, handle) = (self.id().clone(), handle.clone());
        let find = move |db: &_| {
            let Some(row) = Row::find_child(db, &parent, &handle)? else {
                return Ok(None);
            };
            let (mut answer, mut effects) = (Answer::default(), Effects::default());
            let taken: Option<u32> = store::recall(db, &row.session.id, PROMPT_TAKEN)?.pop();
            let mut prompt = None;
            store::last_task(db, &row, |event| match event {
                // A spawn without a label is of format 1, which has no such note.
                AgentEvent::SpawnSessionStart(spawn) => {
                    let is_untaken = spawn.label.is_some() && taken != Some(spawn.round);
                    prompt = is_untaken.then(|| spawn.prompt.clone());
                }
                event => {
                    answer.follow(event);
                    effects.follow(event, false);
                }
            })?;
            let session = row.session;
            let mut report = session.outcome.map(|outcome| answer.into_report(outcome));
            // A process that died has stored no summary.
            if let Some(report) = report
                .as_mut()
                .filter(|it| it.outcome == Outcome::Interrupted)
            {
                report.summary.cut_off = effects.cut_off();
            }
            Ok(Some(PastChild {
                unread: inbox::stored(db, &session.id)?,
                id: session.id,
                handle: row.handle,
                label: session.label.unwrap_or_default(),
                description: session.title.unwrap_or_default(),
                unstarted_prompt: prompt
                    .filter(|_| report.as_ref().is_some_and(Report::was_stopped)),
                agent: session.setup.agent,
                report,
                tasks: session.runs,
            }))
        };
        let found = self.unless_stop_waits(self.tree().0.recorder.read(find));
        found.await.unwrap_or(Err(StoreError::Stopped))
    }

    fn add_note(&self, topic: &str, note: &impl Serialize, restarts: bool) {
        if let Some(note) = Note::new(topic, note, restarts) {
            self.record(|pending| pending.add_note(self.id(), note));
        }
    }
}
