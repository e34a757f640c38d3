//! The work that one agent has handed out during one turn or task.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use acp_schema::SessionId;
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use crate::tools::task::TaskResult;

/// What one `task` call started: a child, or the members of a team. Clones share it.
#[derive(Debug, Clone)]
pub(super) struct Job(Arc<State>);

#[derive(Debug)]
struct State {
    /// The id of the first child. A team has no session of its own.
    id: SessionId,
    stop: CancellationToken,
    verdict: SetOnce<TaskResult>,
    is_owed: AtomicBool,
}

impl Job {
    /// Drives `work`, which must end soon after `stop` fires.
    pub(super) fn start(
        id: SessionId,
        stop: CancellationToken,
        work: impl Future<Output = TaskResult> + Send + 'static,
    ) -> Self {
        let job = Self::new(id, stop, None);
        let state = Arc::clone(&job.0);
        tokio::spawn(async move { drop(state.verdict.set(work.await)) });
        job
    }

    pub(super) fn ended(id: SessionId, verdict: TaskResult) -> Self {
        Self::new(id, CancellationToken::new(), Some(verdict))
    }

    fn new(id: SessionId, stop: CancellationToken, verdict: Option<TaskResult>) -> Self {
        Self(Arc::new(State {
            id,
            stop,
            verdict: SetOnce::new_with(verdict),
            is_owed: AtomicBool::new(true),
        }))
    }

    pub(super) fn id(&self) -> &SessionId {
        &self.0.id
    }

    pub(super) fn cancel(&self) {
        self.0.stop.cancel();
    }

    pub(super) async fn ended_at_last(&self) {
        self.0.verdict.wait().await;
    }

    /// The result, if there is one yet. The caller must pass it on, since it is then no longer owed.
    pub(super) fn hand_over(&self) -> Option<TaskResult> {
        let verdict = self.0.verdict.get()?.clone();
        self.0.is_owed.store(false, Ordering::Relaxed);
        Some(verdict)
    }
}

/// One agent's jobs, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Jobs(Mutex<Vec<Job>>);

impl Jobs {
    pub(super) fn add(&self, job: Job) -> Job {
        self.0.lock().push(job.clone());
        job
    }

    /// The latest job with this id. A child that gets more work keeps its id.
    pub(super) fn find(&self, id: &SessionId) -> Option<Job> {
        self.0.lock().iter().rfind(|job| job.id() == id).cloned()
    }

    /// The jobs whose results the agent has not had.
    pub(super) fn owed(&self) -> Vec<Job> {
        let jobs = self.0.lock();
        let owed = jobs
            .iter()
            .filter(|job| job.0.is_owed.load(Ordering::Relaxed));
        owed.cloned().collect()
    }
}
