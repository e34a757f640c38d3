//! Carries one tree's events to the store, in batches, under the turn's lock.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use acp_schema::SessionId;
use event_converter::Message;
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Notify;

use crate::batch::Batch;
use crate::store::{self, Database, Row, Runs, Seq, TurnLock};
use crate::{Store, StoreError, StoredSession, inbox};

/// How long an event waits for others to be written with. A kill loses this much, plus one write.
const LINGER: Duration = Duration::from_millis(100);

/// A batch of this size is written at once.
const FULL_BYTES: usize = 256 * 1024;

/// With this much unwritten, agents wait.
const BUDGET_BYTES: usize = 2 * 1024 * 1024;

#[derive(Debug)]
pub(crate) struct Recorder {
    pub(crate) store: Store,
    root: SessionId,
    pending: Mutex<Batch>,
    /// While this is held, every event is either in the store or in `pending`.
    pub(crate) position: Arc<tokio::sync::Mutex<Position>>,
    grown: Notify,
    drained: Notify,
}

#[derive(Debug, Default)]
pub(crate) struct Position {
    /// The last stored event that the tree's sink has had.
    pub(crate) seen: Seq,
    /// Held from the start of a turn until all of it is saved.
    pub(crate) lock: Option<TurnLock>,
    runs: Runs,
}

/// What earlier turns have left, in any process.
pub(crate) struct Claim {
    pub(crate) session: StoredSession,
    /// For each agent, how many children it has had.
    pub(crate) child_counts: HashMap<String, u32>,
    pub(crate) unread: Vec<Message>,
}

impl Recorder {
    pub(crate) fn new(store: Store, root: SessionId) -> Arc<Self> {
        Arc::new(Self {
            store,
            root,
            pending: Mutex::default(),
            position: Arc::default(),
            grown: Notify::new(),
            drained: Notify::new(),
        })
    }

    /// Lends out what is unwritten. No event is added or written meanwhile.
    pub(crate) fn with_pending<T>(&self, act: impl FnOnce(&mut Batch) -> T) -> T {
        let mut pending = self.pending.lock();
        let before = pending.bytes();
        let result = act(&mut pending);
        if before == 0 || pending.bytes() > FULL_BYTES {
            self.grown.notify_waiters();
        }
        result
    }

    pub(crate) fn is_behind(&self) -> bool {
        self.pending_bytes() > BUDGET_BYTES
    }

    pub(crate) async fn caught_up(&self) {
        until(&self.drained, || !self.is_behind()).await;
    }

    /// Writes whatever comes, until a write fails.
    pub(crate) async fn keep_saving(self: &Arc<Self>) -> StoreError {
        loop {
            until(&self.grown, || self.pending_bytes() > 0).await;
            let full = until(&self.grown, || self.pending_bytes() > FULL_BYTES);
            let _ = tokio::time::timeout(LINGER, full).await;
            if let Err(error) = self.read(|_| Ok(())).await {
                return error;
            }
        }
    }

    /// Takes the turn's lock, and ends what an earlier holder left running.
    pub(crate) async fn claim(self: &Arc<Self>) -> Result<Claim, StoreError> {
        let root = self.root.clone();
        self.after_saving(move |database, position| {
            database.write(|db, locks| {
                let root = Row::find_root(db, &root)?;
                if position.lock.is_none() {
                    let lock = locks.try_turn(&root)?;
                    position.lock = Some(lock.ok_or(StoreError::RunningElsewhere)?);
                }
                store::interrupt(db, &root)?;
                position.runs = Runs::default();
                Ok(Claim {
                    child_counts: Row::count_children(db, &root.session.id)?,
                    unread: inbox::stored(db, &root.session.id)?,
                    session: root.session,
                })
            })
        })
        .await
    }

    /// Saves all, and frees the lock. After a failure both are kept, so that
    /// the next turn can save what this one could not.
    pub(crate) async fn release(self: &Arc<Self>) -> Result<(), StoreError> {
        // Using the store would make a new file in place of one that was moved away.
        if self.position.lock().await.lock.is_none() {
            return Ok(());
        }
        self.after_saving(|database, position| {
            if let Some(lock) = position.lock.take() {
                // If this fails, the lock is dropped, and only its empty file stays.
                let _ = database.write(|_, locks| {
                    locks.release(lock);
                    Ok(())
                });
            }
            Ok(())
        })
        .await
    }

    /// Reads the store once it has everything that was recorded so far.
    pub(crate) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Connection) -> store::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.after_saving(|database, _| database.read(work)).await
    }

    /// All the bookkeeping is on the store's thread, so dropping this loses nothing.
    async fn after_saving<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Database, &mut Position) -> store::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let mut position = Arc::clone(&self.position).lock_owned().await;
        let this = Arc::clone(self);
        self.store
            .run(move |database| {
                this.save(database, &mut position)?;
                work(database, &mut position)
            })
            .await
    }

    fn save(&self, database: &mut Database, position: &mut Position) -> store::Result<()> {
        if position.lock.is_none() || self.pending_bytes() == 0 {
            return Ok(());
        }
        let batch = std::mem::take(&mut *self.pending.lock());
        self.drained.notify_waiters();
        let mut runs = std::mem::take(&mut position.runs);
        let last = database
            .write(|db, _| store::append(db, &self.root, &batch, &mut runs))
            .inspect_err(|_| self.pending.lock().put_back(batch))?;
        position.runs = runs;
        position.seen = last.unwrap_or(position.seen);
        Ok(())
    }

    fn pending_bytes(&self) -> usize {
        self.pending.lock().bytes()
    }
}

async fn until(changed: &Notify, holds: impl Fn() -> bool) {
    loop {
        let change = changed.notified();
        if holds() {
            return;
        }
        change.await;
    }
}
