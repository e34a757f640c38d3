//! A root session, its turns, and the register of its descendants.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use acp_schema::{ContentBlock, SessionId};
use event_converter::Outcome;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::recorder::Recorder;
use crate::scope::Run;
use crate::{ControlError, Limits, Scope, Sink, Store, StoreError, Turn};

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
    /// Has a permit once a child has started or ended.
    pub(crate) children_changed: Notify,
    latest_turn: Mutex<Weak<Run>>,
    /// Held by the turn that is running, so that the next waits until it has wound up.
    floor: Arc<tokio::sync::Mutex<()>>,
    pub(crate) turns: TaskTracker,
    closed: CancellationToken,
}

/// The children of the latest turn.
#[derive(Debug, Default)]
pub(crate) struct Register {
    pub(crate) by_id: HashMap<SessionId, ChildRecord>,
    pub(crate) tasks_this_turn: u32,
    /// What the whole tree has used in this turn.
    pub(crate) usage: event_converter::Usage,
    /// How the turn ends, if an agent has stopped it and not the user.
    pub(crate) ending: Option<Outcome>,
    /// For each agent, how many children it has had in all turns.
    pub(crate) counts: HashMap<String, u32>,
    /// The root's folder.
    pub(crate) cwd: PathBuf,
}

#[derive(Debug)]
pub(crate) struct ChildRecord {
    pub(crate) state: ChildState,
    /// How many tasks it has had before this one.
    pub(crate) round: u32,
    pub(crate) label: String,
    pub(crate) description: String,
    /// `None` once the task has ended.
    pub(crate) run: Option<Weak<Run>>,
}

/// A descendant whose task has not ended, and has not been stopped.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveChild {
    /// Its session.
    pub id: SessionId,
    /// What people call it, such as `worker#2`.
    pub label: String,
    /// A few words on its task.
    pub description: String,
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
            children_changed: Notify::new(),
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
        if is_live(&latest) {
            return Err(TurnError::Busy);
        }
        let scope = Scope::root(self.clone(), stop);
        *latest = Arc::downgrade(&scope.0);
        Ok(Turn {
            scope,
            prompt,
            floor: None,
            _tracked: self.0.turns.token(),
        })
    }

    /// Stops the root's turn or one child's task, with all their descendants.
    /// Returns whether `session` is the root or a child of the latest turn.
    pub fn cancel(&self, session: &SessionId) -> bool {
        self.stop(session).is_ok() || session == self.id() || self.child_state(session).is_some()
    }

    /// As [`cancel`](Self::cancel), but fails if there was nothing to stop.
    pub fn stop(&self, session: &SessionId) -> Result<(), ControlError> {
        let run = self.run_of(session).filter(is_live);
        let scope = Scope(
            run.as_ref()
                .and_then(Weak::upgrade)
                .ok_or(ControlError::NotRunning)?,
        );
        scope.0.is_stopped_by_user.store(true, Ordering::Relaxed);
        scope.stop().cancel();
        Ok(())
    }

    /// Whether a turn has begun, and has not been stopped or ended.
    pub fn is_running(&self) -> bool {
        is_live(&self.0.latest_turn.lock())
    }

    /// The descendants that are running or queued, oldest first.
    pub fn live_children(&self) -> Vec<LiveChild> {
        let register = self.0.children.lock();
        let live = (register.by_id.iter()).filter(|(_, it)| it.run.as_ref().is_some_and(is_live));
        let mut live: Vec<_> = live
            .map(|(id, child)| LiveChild {
                id: id.clone(),
                label: child.label.clone(),
                description: child.description.clone(),
            })
            .collect();
        live.sort_by(|a, b| a.id.0.cmp(&b.id.0));
        live
    }

    /// Waits until a child has started or ended since the last call. For one caller at a time.
    pub async fn children_changed(&self) {
        self.0.children_changed.notified().await;
    }

    pub(crate) fn run_of(&self, session: &SessionId) -> Option<Weak<Run>> {
        if session == self.id() {
            return Some(self.0.latest_turn.lock().clone());
        }
        self.0.children.lock().by_id.get(session)?.run.clone()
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
                record.run = None;
                self.0.children_changed.notify_one();
            }
            record.state = state;
        }
    }
}

fn is_live(run: &Weak<Run>) -> bool {
    (run.upgrade()).is_some_and(|run| !Scope(run).stop().is_cancelled())
}

impl fmt::Debug for SessionTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SessionTree").field(self.id()).finish()
    }
}
