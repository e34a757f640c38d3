//! Messages that wait for an agent.
//!
//! A message that was accepted is read exactly once. It is stored until then, so one that a
//! run leaves unread goes to the agent's next turn or task, also in another process.

use std::sync::Weak;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Message};
use rusqlite::Connection;

use crate::batch::{Batch, Note, json_size};
use crate::{Scope, SessionTree, store};

/// Each note is a message, or `null` where all earlier ones are read.
const TOPIC: &str = "inbox";

const MAX_UNREAD: usize = 64;
const MAX_UNREAD_BYTES: usize = 32 * 1024 * 1024;

/// Why an agent was not stopped or told.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// It has no turn or task, or that is ending.
    #[error("it is not running")]
    NotRunning,
    /// It is a [`Mirror`](crate::Mirror).
    #[error("another vendor's agent runs it, so no message can reach it; tell its parent")]
    Mirror,
    /// It has 64 unread messages, or 32 MiB of them.
    #[error("it has too much unread (64 messages or 32 MiB); wait until it has read that")]
    Full,
}

#[derive(Debug, Default)]
pub(crate) struct Inbox {
    state: State,
    unread: Vec<Message>,
    /// How many of `unread` an earlier run left.
    earlier: usize,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum State {
    /// The stored messages are not loaded yet.
    #[default]
    Opening,
    Open,
    OfMirror,
    Closed,
}

/// What a session has not read.
pub(crate) fn stored(db: &Connection, session: &SessionId) -> store::Result<Vec<Message>> {
    let notes: Vec<Option<Message>> = store::recall(db, session, TOPIC)?;
    Ok(notes.into_iter().flatten().collect())
}

fn store_message(pending: &mut Batch, session: &SessionId, message: Option<&Message>) {
    if let Some(note) = Note::new(TOPIC, &message, message.is_none()) {
        pending.add_note(session, note);
    }
}

impl SessionTree {
    /// Gives a message to the root or to a child of the running turn.
    pub async fn tell(&self, session: &SessionId, message: Message) -> Result<(), ControlError> {
        let run = self.run_of(session).as_ref().and_then(Weak::upgrade);
        let scope = Scope(run.ok_or(ControlError::NotRunning)?);
        let mut changes = scope.0.inbox.subscribe();
        let opened = async { drop(changes.wait_for(|it| it.state != State::Opening).await) };
        scope.stop().run_until_cancelled(opened).await;

        let mut result = Ok(());
        scope.0.inbox.send_if_modified(|inbox| {
            let bytes = || json_size(&inbox.unread) + json_size(&message);
            result = match inbox.state {
                _ if scope.stop().is_cancelled() => Err(ControlError::NotRunning),
                State::Opening | State::Closed => Err(ControlError::NotRunning),
                State::OfMirror => Err(ControlError::Mirror),
                State::Open if inbox.unread.len() >= MAX_UNREAD || bytes() > MAX_UNREAD_BYTES => {
                    Err(ControlError::Full)
                }
                State::Open => Ok(()),
            };
            if result.is_ok() {
                scope.leave_message(session, &message);
                inbox.unread.push(message);
            }
            result.is_ok()
        });
        result
    }
}

impl Scope {
    /// Opens the inbox with what an earlier run left unread. A mirror's, `None`, takes nothing.
    pub(crate) fn open_inbox(&self, earlier: Option<Vec<Message>>) {
        let state = earlier.as_ref().map_or(State::OfMirror, |_| State::Open);
        let unread = earlier.unwrap_or_default();
        self.0.inbox.send_replace(Inbox {
            state,
            earlier: unread.len(),
            unread,
        });
    }

    /// Gives a message to a session of this tree that is running, as [`SessionTree::tell`] does.
    pub async fn tell(&self, session: &SessionId, message: Message) -> Result<(), ControlError> {
        self.tree().tell(session, message).await
    }

    /// Stores a message for the next task of a descendant that is not running.
    pub fn leave_message(&self, session: &SessionId, message: &Message) {
        self.record(|pending| store_message(pending, session, Some(message)));
    }

    /// Waits for a message, and returns the oldest. It stays unread.
    pub async fn next_message(&self) -> Message {
        let mut changes = self.0.inbox.subscribe();
        loop {
            if let Some(message) = changes.borrow_and_update().unread.first() {
                return message.clone();
            }
            // The sender is in `self`, so this cannot fail.
            let _ = changes.changed().await;
        }
    }

    /// How many of the unread messages are older than this run's prompt.
    pub fn earlier_messages(&self) -> usize {
        self.0.inbox.borrow().earlier
    }

    /// Marks up to `count` messages as read, oldest first, and reports them as events.
    /// The caller must give them to its model before it awaits anything.
    pub fn read_messages(&self, count: usize) -> Vec<Message> {
        let mut read = Vec::new();
        self.0.inbox.send_if_modified(|inbox| {
            read.extend(inbox.unread.drain(..count.min(inbox.unread.len())));
            inbox.earlier = inbox.earlier.saturating_sub(read.len());
            if !read.is_empty() {
                self.record(|pending| {
                    for message in [None].into_iter().chain(inbox.unread.iter().map(Some)) {
                        store_message(pending, self.id(), message);
                    }
                });
            }
            false
        });
        for message in &read {
            self.deliver(AgentEvent::Message(message.clone()));
        }
        read
    }

    /// Takes messages again after [`Self::close_inbox`], since the agent may get more to do.
    pub fn reopen_inbox(&self) {
        self.0.inbox.send_if_modified(|inbox| {
            let was_closed = inbox.state == State::Closed;
            if was_closed {
                inbox.state = State::Open;
            }
            was_closed
        });
    }

    /// Refuses further messages, unless one is unread. Returns whether the agent may finish.
    pub fn close_inbox(&self) -> bool {
        self.0.inbox.send_if_modified(|inbox| {
            if inbox.unread.is_empty() {
                inbox.state = State::Closed;
            }
            inbox.unread.is_empty()
        })
    }
}
