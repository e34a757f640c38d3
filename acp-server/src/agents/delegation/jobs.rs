//! The work that one agent has delegated during one turn or task.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use acp_schema::SessionId;
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use crate::tools::task::TaskResult;

/// What one `task` call started: a child, or the members of a team. Clones share it.
#[derive(Debug, Clone)]
pub(super) struct Job(Arc<JobState>);

#[derive(Debug)]
struct JobState {
    /// The id of the first child. A team has no session of its own.
    id: SessionId,
    stop: CancellationToken,
    result: SetOnce<TaskResult>,
    is_undelivered: AtomicBool,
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
        tokio::spawn(async move { drop(state.result.set(work.await)) });
        job
    }

    pub(super) fn ended(id: SessionId, result: TaskResult) -> Self {
        Self::new(id, CancellationToken::new(), Some(result))
    }

    fn new(id: SessionId, stop: CancellationToken, result: Option<TaskResult>) -> Self {
        Self(Arc::new(JobState {
            id,
            stop,
            result: SetOnce::new_with(result),
            is_undelivered: AtomicBool::new(true),
        }))
    }

    pub(super) fn id(&self) -> &SessionId {
        &self.0.id
    }

    pub(super) fn cancel(&self) {
        self.0.stop.cancel();
    }

    pub(super) async fn wait(&self) {
        self.0.result.wait().await;
    }

    /// The result, if there is one yet. It then counts as delivered, so the caller must pass it on.
    pub(super) fn deliver(&self) -> Option<TaskResult> {
        let result = self.0.result.get()?.clone();
        self.0.is_undelivered.store(false, Ordering::Relaxed);
        Some(result)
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
    pub(super) fn undelivered(&self) -> Vec<Job> {
        let jobs = self.0.lock();
        let undelivered = jobs
            .iter()
            .filter(|job| job.0.is_undelivered.load(Ordering::Relaxed));
        undelivered.cloned().collect()
    }
}
