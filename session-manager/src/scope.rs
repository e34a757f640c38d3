//! One agent's run, from its start to its one end.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Outcome, Usage};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::answer::Answer;
use crate::batch::Batch;
use crate::effects::Effects;
use crate::inbox::Inbox;
use crate::{ChildState, Countdown, Limits, Pause, Report, SessionTree};

/// How long an agent may take to wind up once it is told to stop, before it is dropped.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// How long a cancel waits for the store, which other sessions or processes may keep busy.
const STORE_GRACE: Duration = Duration::from_millis(200);

/// What an agent holds while it runs a turn or a task. Clones share it.
#[derive(Debug, Clone)]
pub struct Scope(pub(crate) Arc<Run>);

#[derive(Debug)]
pub(crate) struct Run {
    tree: SessionTree,
    id: SessionId,
    depth: u32,
    stop: CancellationToken,
    turn_stop: CancellationToken,
    idle: Countdown,
    has_spoken: AtomicBool,
    has_ended: AtomicBool,
    pub(crate) answer: Mutex<Answer>,
    began: Instant,
    effects: Mutex<Effects>,
    pub(crate) inbox: watch::Sender<Inbox>,
    /// Whether the user has stopped this run, and not one of its ancestors.
    pub(crate) is_stopped_by_user: AtomicBool,
    /// How many mirrors this run and its mirrors have opened.
    pub(crate) mirrors: Arc<AtomicU32>,
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) children: TaskTracker,
}

impl Scope {
    pub(crate) fn root(tree: SessionTree, stop: CancellationToken) -> Self {
        let id = tree.id().clone();
        Self::new(tree, id, 0, [stop.clone(), stop], Arc::default())
    }

    pub(crate) fn child(&self, id: SessionId, mirrors: Arc<AtomicU32>) -> Self {
        let stops = [self.stop().child_token(), self.0.turn_stop.clone()];
        Self::new(self.tree().clone(), id, self.depth() + 1, stops, mirrors)
    }

    fn new(
        tree: SessionTree,
        id: SessionId,
        depth: u32,
        [stop, turn_stop]: [CancellationToken; 2],
        mirrors: Arc<AtomicU32>,
    ) -> Self {
        let limits = tree.0.limits;
        let slots = (limits.max_concurrent as usize).clamp(1, Semaphore::MAX_PERMITS);
        Self(Arc::new(Run {
            tree,
            id,
            depth,
            stop,
            turn_stop,
            idle: Countdown::new(limits.idle_timeout),
            has_spoken: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
            answer: Mutex::default(),
            began: Instant::now(),
            effects: Mutex::default(),
            inbox: watch::Sender::default(),
            is_stopped_by_user: AtomicBool::new(false),
            mirrors,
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

    /// Reports what the agent did. Waits while the sink or the store is behind,
    /// unless the agent is being stopped. After the run's end, this does nothing.
    ///
    /// Prompts, spawns and ends are the tree's to report, so those are ignored.
    pub async fn emit(&self, event: AgentEvent) {
        self.wait_for_room().await;
        self.heartbeat();
        use AgentEvent::{Prompt, SpawnSessionStart, StreamComplete, SubAgentEvent};
        match event {
            Prompt(_) | SpawnSessionStart(_) | SubAgentEvent(_) | StreamComplete(_) => {
                tracing::warn!(session = %self.id(), "ignored an event that only the tree may send");
            }
            event => self.deliver(event),
        }
    }

    /// Waits while the sink or the store is behind, unless the agent is being stopped.
    async fn wait_for_room(&self) {
        if let Some(backlog) = self.tree().0.sink.backlog() {
            let _waiting = self.waiting();
            self.stop().run_until_cancelled(backlog).await;
        }
        let recorder = &self.tree().0.recorder;
        if recorder.is_behind() {
            let _waiting = self.waiting();
            self.stop().run_until_cancelled(recorder.caught_up()).await;
        }
        // An agent that always has more to say must not starve the one that would cancel it.
        tokio::task::coop::consume_budget().await;
    }

    /// Reports that the agent is alive, though it has nothing to show.
    pub fn heartbeat(&self) {
        self.0.idle.restart();
        if !self.0.has_spoken.swap(true, Ordering::Relaxed) && !self.stop().is_cancelled() {
            self.tree().set_state(self.id(), ChildState::Running);
        }
    }

    /// Stops the idle clock while the agent waits for the user, a tool or a child.
    pub fn waiting(&self) -> Pause<'_> {
        self.0.idle.pause()
    }

    /// Sets [`change`](event_converter::TaskSummary::change) and `change_state` in the task's summary.
    pub fn describe_change(&self, change: String, state: Option<String>) {
        let summary = &mut self.0.answer.lock().summary;
        (summary.change, summary.change_state) = (Some(change), state);
    }

    /// Names the files that the task has changed, in place of those that its calls named.
    pub fn set_changed_files(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.0.effects.lock().replace_files(paths);
    }

    /// Waits for work on the store. `None` if that would hold up a stop.
    pub(crate) async fn unless_stop_waits<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = std::pin::pin!(work);
        match self.stop().run_until_cancelled(&mut work).await {
            Some(done) => Some(done),
            None => tokio::time::timeout(STORE_GRACE, work).await.ok(),
        }
    }

    /// What the whole tree has used in this turn so far.
    pub fn turn_usage(&self) -> Usage {
        self.tree().0.children.lock().usage.clone()
    }

    /// Stops the whole turn as a cancel does, but has it end with `outcome`.
    pub fn stop_turn(&self, outcome: Outcome) {
        self.tree().0.children.lock().ending.get_or_insert(outcome);
        self.0.turn_stop.cancel();
    }

    pub(crate) fn deliver(&self, event: AgentEvent) {
        if let AgentEvent::Usage(usage) = &event {
            self.tree().0.children.lock().usage.add(usage);
        }
        self.record(|pending| {
            if matches!(event, AgentEvent::StreamComplete(_)) {
                self.0.has_ended.store(true, Ordering::Relaxed);
            }
            self.0.answer.lock().follow(&event);
            (self.0.effects.lock()).follow(&event, self.stop().is_cancelled());
            if !matches!(event, AgentEvent::CommandOutput(_)) {
                pending.add_event(self.id(), &event);
            }
            // Still under the batch's lock, so that the sink and the store see one order.
            let tree = self.tree();
            tree.0.sink.accept(tree.attribute(self.id(), event));
        });
    }

    /// Adds to what is to be stored, unless this run has ended.
    pub(crate) fn record(&self, add: impl FnOnce(&mut Batch)) {
        self.tree().0.recorder.with_pending(|pending| {
            if !self.0.has_ended.load(Ordering::Relaxed) {
                add(pending);
            }
        });
    }

    /// Runs the agent until it returns, panics, or outstays a stop or its idle time.
    pub(crate) async fn supervise<F>(&self, agent: impl FnOnce(Scope) -> F) -> Outcome
    where
        F: Future<Output = Outcome>,
    {
        // A root's agent is always told its prompt, since the next one may refer to it.
        if self.depth() > 0 && self.stop().is_cancelled() {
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

    /// Ends the descendants that are left, and then this run. With `summary_for`, its parent,
    /// a summary comes before the end.
    pub(crate) async fn finish(&self, outcome: Outcome, summary_for: Option<&Self>) -> Report {
        self.stop().cancel();
        self.0.children.close();
        self.0.children.wait().await;

        if let Some(parent) = summary_for {
            let effects = std::mem::take(&mut *self.0.effects.lock());
            parent.0.effects.lock().include(&effects);
            let mut summary = self.0.answer.lock().summary.clone();
            summary.duration_ms = self.0.began.elapsed().as_millis() as u64;
            summary.changed_files = effects.changed_files(&self.tree().0.children.lock().cwd);
            if outcome == Outcome::Cancelled {
                summary.cut_off = effects.cut_off();
                summary.stopped_by_user = self.0.is_stopped_by_user.load(Ordering::Relaxed);
            }
            self.deliver(AgentEvent::TaskSummary(Box::new(summary)));
        }
        self.deliver(AgentEvent::StreamComplete(outcome.clone()));
        self.tree()
            .set_state(self.id(), ChildState::Ended(outcome.clone()));
        std::mem::take(&mut *self.0.answer.lock()).into_report(outcome)
    }
}
