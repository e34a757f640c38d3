//! A root session, its turns, and the register of its descendants.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use acp_schema::{ContentBlock, SessionId};
use event_converter::Outcome;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::recorder::Recorder;
use crate::{Limits, Scope, Sink, Store, StoreError, Turn};

/// A new id that cannot be guessed and sorts after those made before it.
pub(crate) fn new_session_id() -> SessionId {
    SessionId::new(Uuid::now_v7().to_string())
}

/// One root session with all its descendants. Clones share it.
#[derive(Clone)]
pub struct SessionTree(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) root: SessionId,
    pub(crate) limits: Limits,
    pub(crate) sink: Arc<dyn Sink>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) children: Mutex<Register>,
    /// Fires when that turn is stopped or ends.
    latest_turn: Mutex<Option<CancellationToken>>,
    /// Held by the turn that is running, so that the next waits until it has wound up.
    floor: Arc<tokio::sync::Mutex<()>>,
    turns: TaskTracker,
    closed: CancellationToken,
}

/// The children of the latest turn.
#[derive(Debug, Default)]
pub(crate) struct Register {
    pub(crate) by_id: HashMap<SessionId, ChildRecord>,
    pub(crate) tasks_this_turn: u32,
}

#[derive(Debug)]
pub(crate) struct ChildRecord {
    pub(crate) state: ChildState,
    /// How many tasks it has had before this one.
    pub(crate) round: u32,
    /// Dropped when the task ends.
    pub(crate) stop: Option<CancellationToken>,
}

/// Where a child is in its life.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChildState {
    /// Waiting until its parent has fewer children at work.
    Queued,
    /// Started, but silent so far.
    Active,
    /// At work.
    Running,
    /// Its task is over.
    Ended(Outcome),
}

/// Why a turn cannot begin.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TurnError {
    /// Another turn is running.
    #[error("this session is still working on a prompt; wait for it or cancel it first")]
    Busy,
    /// The session was closed.
    #[error("this session is closed; open a new one")]
    Closed,
}

impl SessionTree {
    /// Opens a root session of `store`. Its events go there and to `sink`.
    pub fn new(store: Store, root: SessionId, limits: Limits, sink: Arc<dyn Sink>) -> Self {
        Self(Arc::new(Shared {
            recorder: Recorder::new(store, root.clone()),
            root,
            limits,
            sink,
            children: Mutex::default(),
            latest_turn: Mutex::default(),
            floor: Arc::default(),
            turns: TaskTracker::new(),
            closed: CancellationToken::new(),
        }))
    }

    /// The root's id.
    pub fn id(&self) -> &SessionId {
        &self.0.root
    }

    /// Reserves the session for one turn. From here on, a cancel finds that turn.
    ///
    /// A prompt may follow a cancel at once: its turn runs when the cancelled one has ended.
    pub fn begin_turn(&self, prompt: Vec<ContentBlock>) -> Result<Turn, TurnError> {
        if self.0.closed.is_cancelled() {
            return Err(TurnError::Closed);
        }
        let stop = self.0.closed.child_token();
        let mut latest = self.0.latest_turn.lock();
        if latest.as_ref().is_some_and(|turn| !turn.is_cancelled()) {
            return Err(TurnError::Busy);
        }
        *latest = Some(stop.clone());
        Ok(Turn {
            scope: Scope::root(self.clone(), stop),
            prompt,
            floor: None,
            _tracked: self.0.turns.token(),
        })
    }

    /// Stops the root's turn or one child's task, with all their descendants.
    /// Returns whether `session` is the root or a child of the latest turn.
    pub fn cancel(&self, session: &SessionId) -> bool {
        let stop = if session == self.id() {
            self.0.latest_turn.lock().clone()
        } else {
            match self.0.children.lock().by_id.get(session) {
                Some(child) => child.stop.clone(),
                None => return false,
            }
        };
        stop.inspect(CancellationToken::cancel);
        true
    }

    /// The state of a descendant that the latest turn started; `None` for any other id.
    pub fn child_state(&self, child: &SessionId) -> Option<ChildState> {
        let children = self.0.children.lock();
        children.by_id.get(child).map(|child| child.state.clone())
    }

    /// Writes now what a running turn would write within a tenth of a second.
    pub async fn save(&self) -> Result<(), StoreError> {
        self.0.recorder.read(|_| Ok(())).await
    }

    /// Stops all work at once and refuses further turns. The result ends when
    /// every [`Turn`] has been dropped, and says whether all is saved.
    pub fn close(&self) -> impl Future<Output = Result<(), StoreError>> + Send + use<> {
        self.0.closed.cancel();
        self.0.turns.close();
        let tree = self.clone();
        async move {
            tree.0.turns.wait().await;
            tree.0.recorder.release().await
        }
    }

    /// Waits until the turn before has been dropped, and forgets its children.
    pub(crate) async fn take_floor(&self) -> OwnedMutexGuard<()> {
        let floor = Arc::clone(&self.0.floor).lock_owned().await;
        *self.0.children.lock() = Register::default();
        floor
    }

    pub(crate) fn set_state(&self, child: &SessionId, state: ChildState) {
        if let Some(record) = self.0.children.lock().by_id.get_mut(child) {
            if matches!(state, ChildState::Ended(_)) {
                record.stop = None;
            }
            record.state = state;
        }
    }
}

impl fmt::Debug for SessionTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SessionTree").field(self.id()).finish()
    }
}
