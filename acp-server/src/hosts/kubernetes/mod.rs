//! A host that is a Kubernetes cluster: one Job for each copy at work, kept for later tasks.

mod job;
mod kubectl;
mod manifest;
mod pod;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use self::job::Job;
use self::kubectl::{Kubectl, ROLE_FIX};
use self::pod::PodState;
use super::backend::{Backend, HostError, Piped, Place, Programs, Queue, Result};
use crate::config::ClusterConfig;

/// The longest that closing a session waits for its Jobs to be deleted.
const CLOSE_TIME: Duration = Duration::from_secs(10);
/// The cluster learns that a container has ended a moment after `kubectl exec` does.
const STATUS_LAG: Duration = Duration::from_millis(500);
const STATUS_TRIES: u32 = 6;
/// What `kubectl exec` exits with when the far shell is killed.
const KILLED: i32 = 137;

pub(super) struct Cluster {
    config: Arc<ClusterConfig>,
    session: String,
    programs: Programs,
    idle: Mutex<Vec<IdleJob>>,
    deletions: TaskTracker,
    closed: CancellationToken,
}

struct IdleJob {
    job: Arc<Job>,
    /// The copy whose builds it has.
    copy: String,
    _expiry: AbortOnDropHandle<()>,
}

/// A Job that a task is using.
struct BusyJob {
    job: Arc<Job>,
    copy: String,
    cluster: Arc<Cluster>,
    is_gone: AtomicBool,
}

impl Cluster {
    pub(super) fn new(config: &Arc<ClusterConfig>, session: &str, programs: Programs) -> Self {
        Self {
            config: Arc::clone(config),
            session: session.to_owned(),
            programs,
            idle: Mutex::default(),
            deletions: TaskTracker::new(),
            closed: CancellationToken::new(),
        }
    }

    /// An idle Job that has at least half of its time left: the copy's own, if that is one.
    fn take_idle(&self, copy: &str) -> Option<Arc<Job>> {
        let mut idle = self.idle.lock();
        idle.retain(|it| it.job.created.elapsed() < self.config.deadline / 2);
        let own = idle.iter().position(|it| it.copy == copy);
        own.or(idle.len().checked_sub(1))
            .map(|index| idle.remove(index).job)
    }

    async fn running_job(&self, copy: &str, queue: &Queue) -> Result<Arc<Job>> {
        while let Some(job) = self.take_idle(copy) {
            if job.state().await? == PodState::Running {
                return Ok(job);
            }
        }
        let kubectl = Kubectl {
            context: self.config.context.clone(),
            namespace: self.config.namespace.clone(),
            programs: self.programs.clone(),
        };
        let (settings, ending) = (
            (&*self.config, &*self.session),
            (&self.deletions, &self.closed),
        );
        Job::start(kubectl, settings, ending, queue)
            .await
            .map(Arc::new)
    }
}

#[async_trait]
impl Backend for Cluster {
    async fn place(self: Arc<Self>, copy: &str, queue: &Queue) -> Result<Arc<dyn Place>> {
        Ok(Arc::new(BusyJob {
            job: self.running_job(copy, queue).await?,
            copy: copy.to_owned(),
            cluster: self,
            is_gone: AtomicBool::new(false),
        }))
    }

    async fn close(&self) {
        self.closed.cancel();
        self.deletions.close();
        _ = tokio::time::timeout(CLOSE_TIME, self.deletions.wait()).await;
    }
}

#[async_trait]
impl Place for BusyJob {
    async fn shell(&self) -> Result<Piped> {
        let container = format!("--container={}", manifest::CONTAINER);
        (self.job.kubectl).spawn(&["exec", "--stdin", &self.job.pod, &container, "--", "sh"])
    }

    async fn diagnose(&self, code: Option<i32>, said: &str) -> Option<HostError> {
        let mut state = self.job.state().await.ok()?;
        for _ in (0..STATUS_TRIES).filter(|_| code == Some(KILLED)) {
            if state == PodState::Running {
                tokio::time::sleep(STATUS_LAG).await;
                state = self.job.state().await.ok()?;
            }
        }
        let (PodState::Ended(mut why) | PodState::Refused(mut why)) = state else {
            let is_forbidden = said.contains("pods/exec");
            return is_forbidden
                .then(|| format!("`kubectl exec` failed ({said}); {ROLE_FIX}").into());
        };
        self.is_gone.store(true, Ordering::Relaxed);
        let advice = if self.job.created.elapsed() >= self.cluster.config.deadline {
            "it reached its deadline".clone_into(&mut why);
            "try again, which starts a new pod, or raise the host's `deadline`"
        } else if why.contains("OOMKilled") {
            "give the host more `memory`"
        } else {
            "try again, which starts a new pod"
        };
        Some(format!("the pod {} has ended ({why}); {advice}", self.job.pod).into())
    }

    fn by_hand(&self) -> String {
        self.job
            .kubectl
            .by_hand(&format!("exec {} -- true", self.job.pod))
    }

    fn default_folder(&self) -> &'static str {
        manifest::FOLDER
    }

    fn is_for_one_copy(&self) -> bool {
        true
    }

    fn is_gone(&self) -> bool {
        self.is_gone.load(Ordering::Relaxed)
    }
}

impl Drop for BusyJob {
    fn drop(&mut self) {
        let runtime = tokio::runtime::Handle::try_current();
        let Some(runtime) = runtime.ok().filter(|_| !self.is_gone()) else {
            return;
        };
        let (cluster, pod) = (Arc::downgrade(&self.cluster), self.job.pod.clone());
        let limit = self.cluster.config.idle_timeout;
        let expiry = runtime.spawn(async move {
            tokio::time::sleep(limit).await;
            Weak::upgrade(&cluster).inspect(|it| it.idle.lock().retain(|it| it.job.pod != pod));
        });
        self.cluster.idle.lock().push(IdleJob {
            job: Arc::clone(&self.job),
            copy: std::mem::take(&mut self.copy),
            _expiry: AbortOnDropHandle::new(expiry),
        });
    }
}
