//! One agent's run, from its start to its one end.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Outcome};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::{ChildState, Countdown, Limits, Pause, SessionTree};

/// How long an agent may take to wind up once it is told to stop, before it is dropped.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// What an agent holds while it runs a turn or a task. Clones share it.
#[derive(Debug, Clone)]
pub struct Scope(pub(crate) Arc<Run>);

#[derive(Debug)]
pub(crate) struct Run {
    tree: SessionTree,
    id: SessionId,
    depth: u32,
    stop: CancellationToken,
    idle: Countdown,
    has_spoken: AtomicBool,
    answer: Mutex<Answer>,
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) children: TaskTracker,
}

/// The agent's latest stretch of text.
#[derive(Debug, Default)]
struct Answer {
    text: String,
    /// Whether the agent has gone on to something else since.
    superseded: bool,
}

/// How a turn or a task went.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// After a success, what the agent said after its last tool call, which may
    /// be nothing. Otherwise, the last thing that it said.
    pub text: String,
}

impl Scope {
    pub(crate) fn root(tree: SessionTree, stop: CancellationToken) -> Self {
        let id = tree.id().clone();
        Self::new(tree, id, 0, stop)
    }

    pub(crate) fn child(&self, id: SessionId) -> Self {
        let stop = self.stop().child_token();
        Self::new(self.tree().clone(), id, self.depth() + 1, stop)
    }

    fn new(tree: SessionTree, id: SessionId, depth: u32, stop: CancellationToken) -> Self {
        let limits = tree.0.limits;
        let slots = (limits.max_concurrent as usize).clamp(1, Semaphore::MAX_PERMITS);
        Self(Arc::new(Run {
            tree,
            id,
            depth,
            stop,
            idle: Countdown::new(limits.idle_timeout),
            has_spoken: AtomicBool::new(false),
            answer: Mutex::default(),
            slots: Arc::new(Semaphore::new(slots)),
            children: TaskTracker::new(),
        }))
    }

    /// The agent's session.
    pub fn id(&self) -> &SessionId {
        &self.0.id
    }

    /// 0 for the root, 1 for its children, and so on.
    pub fn depth(&self) -> u32 {
        self.0.depth
    }

    /// The limits of the tree.
    pub fn limits(&self) -> &Limits {
        &self.0.tree.0.limits
    }

    /// Fires when the agent must stop. It should then return at once; after
    /// two seconds it is dropped.
    pub fn stop(&self) -> &CancellationToken {
        &self.0.stop
    }

    pub(crate) fn tree(&self) -> &SessionTree {
        &self.0.tree
    }

    /// Reports what the agent did. Waits while the sink is behind, unless the
    /// agent is being stopped.
    pub async fn emit(&self, event: AgentEvent) {
        self.wait_for_room().await;
        self.heartbeat();
        self.deliver(event);
    }

    /// Waits while the sink is behind, unless the agent is being stopped.
    pub async fn wait_for_room(&self) {
        if let Some(backlog) = self.tree().0.sink.backlog() {
            let _waiting = self.waiting();
            self.stop().run_until_cancelled(backlog).await;
        }
        // An agent that always has more to say must not starve the one that would cancel it.
        tokio::task::coop::consume_budget().await;
    }

    /// Reports that the agent is alive, though it has nothing to show.
    pub fn heartbeat(&self) {
        self.0.idle.restart();
        if !self.0.has_spoken.swap(true, Ordering::Relaxed) {
            self.tree().set_state(self.id(), ChildState::Running);
        }
    }

    /// Stops the idle clock while the agent waits for the user, a tool or a child.
    pub fn waiting(&self) -> Pause<'_> {
        self.0.idle.pause()
    }

    pub(crate) fn deliver(&self, event: AgentEvent) {
        self.0.answer.lock().follow(&event);
        let event = match self.depth() {
            0 => event,
            _ => event.from_child(self.id().clone()),
        };
        self.tree().0.sink.accept(event);
    }

    /// Runs the agent until it returns, panics, or outstays a stop or its idle time.
    pub(crate) async fn supervise<F>(&self, agent: impl FnOnce(Scope) -> F) -> Outcome
    where
        F: Future<Output = Outcome>,
    {
        if self.stop().is_cancelled() {
            return Outcome::Cancelled;
        }
        self.0.idle.restart();
        let work = AssertUnwindSafe(async { agent(self.clone()).await }).catch_unwind();
        let mut work = std::pin::pin!(work);
        let stopped = tokio::select! {
            biased;
            () = self.stop().cancelled() => Outcome::Cancelled,
            result = &mut work => return match result {
                _ if self.stop().is_cancelled() => Outcome::Cancelled,
                Ok(outcome) => outcome,
                Err(_) => Outcome::Failed("the agent crashed; this is a bug, and the log has details".into()),
            },
            () = self.0.idle.expired(), if self.depth() > 0 => Outcome::TimedOut,
        };
        self.stop().cancel();
        if tokio::time::timeout(STOP_GRACE, work).await.is_err() {
            tracing::warn!(session = %self.id(), "an agent ignored its stop and was dropped");
        }
        stopped
    }

    /// Ends the descendants that are left, and then this run.
    pub(crate) async fn finish(&self, outcome: Outcome) -> Report {
        self.stop().cancel();
        self.0.children.close();
        self.0.children.wait().await;

        self.tree()
            .set_state(self.id(), ChildState::Ended(outcome.clone()));
        self.deliver(AgentEvent::StreamComplete(outcome.clone()));
        let mut answer = std::mem::take(&mut *self.0.answer.lock());
        if outcome == Outcome::Completed && answer.superseded {
            answer.text.clear();
        }
        Report {
            outcome,
            text: answer.text,
        }
    }
}

impl Answer {
    fn follow(&mut self, event: &AgentEvent) {
        match event {
            AgentEvent::Text(text) if self.superseded => {
                self.text.clone_from(text);
                self.superseded = false;
            }
            AgentEvent::Text(text) => self.text.push_str(text),
            AgentEvent::ToolCallStart(_) | AgentEvent::SpawnSessionStart(_) => {
                self.superseded = true;
            }
            _ => {}
        }
    }
}
