//! A root session, its turns, and the register of its descendants.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use acp_schema::{ContentBlock, SessionId};
use event_converter::{AgentEvent, Outcome};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use uuid::Uuid;

use crate::{Limits, Report, Scope, Sink};

/// A new id that cannot be guessed and sorts after those made before it.
pub fn new_session_id() -> SessionId {
    SessionId::new(Uuid::now_v7().to_string())
}

/// One root session with all its descendants. Clones share it.
#[derive(Clone)]
pub struct SessionTree(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) root: SessionId,
    pub(crate) limits: Limits,
    pub(crate) sink: Arc<dyn Sink>,
    pub(crate) children: Mutex<Register>,
    /// Fires when that turn is stopped or ends.
    latest_turn: Mutex<Option<CancellationToken>>,
    /// Held by the turn that is running, so that the next waits until it has wound up.
    floor: Arc<tokio::sync::Mutex<()>>,
    turns: TaskTracker,
    closed: CancellationToken,
}

#[derive(Debug, Default)]
pub(crate) struct Register {
    pub(crate) by_id: HashMap<SessionId, ChildRecord>,
    pub(crate) tasks_this_turn: u32,
}

#[derive(Debug)]
pub(crate) struct ChildRecord {
    pub(crate) state: ChildState,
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
    /// A session with no children yet, whose events go to `sink`.
    pub fn new(root: SessionId, limits: Limits, sink: Arc<dyn Sink>) -> Self {
        Self(Arc::new(Shared {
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
    /// Returns whether `session` belongs to this tree.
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

    /// The state of a descendant; `None` for any other id.
    pub fn child_state(&self, child: &SessionId) -> Option<ChildState> {
        let children = self.0.children.lock();
        children.by_id.get(child).map(|child| child.state.clone())
    }

    /// Stops all work at once and refuses further turns. The result ends when
    /// every [`Turn`] has been dropped.
    pub fn close(&self) -> impl Future<Output = ()> + Send + use<> {
        self.0.closed.cancel();
        let turns = self.0.turns.clone();
        turns.close();
        async move { turns.wait().await }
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

/// The right to answer one prompt. No other turn runs until this is dropped.
#[derive(Debug)]
pub struct Turn {
    scope: Scope,
    prompt: Vec<ContentBlock>,
    floor: Option<OwnedMutexGuard<()>>,
    _tracked: TaskTrackerToken,
}

impl Turn {
    /// Cancels this turn and no other.
    pub fn stop(&self) -> &CancellationToken {
        self.scope.stop()
    }

    /// Waits until the turn before has been dropped. [`run`](Self::run) does so by itself.
    pub async fn ready(&mut self) {
        if self.floor.is_none() {
            let tree = &self.scope.tree().0;
            self.floor = Some(Arc::clone(&tree.floor).lock_owned().await);
            tree.children.lock().tasks_this_turn = 0;
        }
    }

    /// Runs the root's agent. By the time this returns, the sink has every event of the turn.
    pub async fn run<F>(&mut self, agent: impl FnOnce(Scope) -> F) -> Report
    where
        F: Future<Output = Outcome>,
    {
        self.ready().await;
        let prompt = std::mem::take(&mut self.prompt);
        self.scope.deliver(AgentEvent::Prompt(prompt));
        let outcome = self.scope.supervise(agent).await;
        self.scope.finish(outcome).await
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.scope.stop().cancel();
    }
}
