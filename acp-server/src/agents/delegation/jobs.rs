//! The work that one agent has delegated during one turn or task.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use acp_schema::SessionId;
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use crate::tools::task::{ChildName, TaskResult};

/// What one `task` call started: a child, or the members of a team.
pub(super) struct Job {
    /// The first child. A team has no session of its own.
    child: ChildName,
    pub(super) stop: CancellationToken,
    pub(super) result: SetOnce<TaskResult>,
    is_delivered: AtomicBool,
}

impl Job {
    pub(super) fn new(
        child: ChildName,
        stop: CancellationToken,
        result: Option<TaskResult>,
    ) -> Arc<Self> {
        Arc::new(Self {
            child,
            stop,
            result: SetOnce::new_with(result),
            is_delivered: AtomicBool::new(false),
        })
    }

    /// A job that has its result already.
    pub(super) fn ended(child: ChildName, result: TaskResult) -> Arc<Self> {
        Self::new(child, CancellationToken::new(), Some(result))
    }

    /// The result, or that there is none yet. The caller must pass it on, as it counts as delivered.
    pub(super) fn deliver(&self) -> TaskResult {
        let Some(result) = self.result.get() else {
            return TaskResult::running(&self.child);
        };
        self.is_delivered.store(true, Ordering::Relaxed);
        result.clone()
    }
}

/// One agent's jobs, oldest first.
#[derive(Default)]
pub(crate) struct Jobs(Mutex<Vec<Arc<Job>>>);

impl Jobs {
    pub(super) fn add(&self, job: Arc<Job>) -> Arc<Job> {
        self.0.lock().push(Arc::clone(&job));
        job
    }

    /// Stops the jobs that are running, and waits for their ends.
    pub(super) async fn stop_all(&self) {
        let jobs = self.0.lock().clone();
        jobs.iter().for_each(|job| job.stop.cancel());
        futures::future::join_all(jobs.iter().map(|job| job.result.wait())).await;
    }

    /// The latest job with this id. A child that gets more work keeps its id.
    pub(super) fn find(&self, id: &SessionId) -> Option<Arc<Job>> {
        self.0
            .lock()
            .iter()
            .rfind(|job| job.child.handle == *id)
            .cloned()
    }

    /// The jobs whose results the agent has not had.
    pub(super) fn undelivered(&self) -> Vec<Arc<Job>> {
        let mut jobs = self.0.lock().clone();
        jobs.retain(|job| !job.is_delivered.load(Ordering::Relaxed));
        jobs
    }
}
