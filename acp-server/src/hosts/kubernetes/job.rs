//! One Job, from its creation to its deletion.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::kubectl::Kubectl;
use super::manifest;
use super::pod::{self, PodState};
use crate::config::ClusterConfig;
use crate::hosts::backend::{Queue, Result, Waiting};

const FIRST_POLL: Duration = Duration::from_millis(200);
const LAST_POLL: Duration = Duration::from_secs(3);

/// A Job whose pod has started. Dropping this deletes it.
pub(super) struct Job {
    /// With the context and the namespace that the Job is in, whatever the user switches to.
    pub(super) kubectl: Kubectl,
    pub(super) pod: String,
    pub(super) created: Instant,
    _delete: DropGuard,
}

impl Job {
    /// Its deletion is one of `deletions`, and comes at the latest when `closed` fires.
    pub(super) async fn start(
        kubectl: Kubectl,
        (config, session): (&ClusterConfig, &str),
        (deletions, closed): (&TaskTracker, &CancellationToken),
        queue: &Queue,
    ) -> Result<Self> {
        let name = format!("acp-server-{:012x}", fastrand::u64(..) >> 16);
        let manifest = manifest::job(&name, session, config).to_string();
        let (unused, (made, making)) = (closed.child_token(), oneshot::channel());
        let (created, delete) = (Instant::now(), unused.clone().drop_guard());
        deletions.spawn(create_and_delete(
            kubectl,
            name.clone(),
            manifest,
            made,
            unused,
        ));
        let kubectl = making.await.map_err(|error| error.to_string())??;

        let started = tokio::time::timeout(config.deadline, wait_for_pod(&kubectl, &name, queue));
        let late = || {
            "its pod did not start before its `deadline`; raise that, or ask for less".to_owned()
        };
        let pod = started.await.map_err(|_| late())??;
        Ok(Self {
            kubectl,
            pod,
            created,
            _delete: delete,
        })
    }

    pub(super) async fn state(&self) -> Result<PodState> {
        let args = ["get", "pod", &self.pod, "--ignore-not-found"];
        Ok(pod::state(&self.kubectl.json(&args, "").await?))
    }
}

/// A task of its own, so that a cancel cannot come between the two.
async fn create_and_delete(
    mut kubectl: Kubectl,
    name: String,
    manifest: String,
    made: oneshot::Sender<Result<Kubectl>>,
    unused: CancellationToken,
) {
    if kubectl.context.is_none() {
        // Inside a pod there is none.
        let current = kubectl.run(&["config", "current-context"], "").await;
        kubectl.context = current.ok().map(|it| it.trim().to_owned());
    }
    let job = kubectl.json(&["create", "--filename=-"], &manifest).await;
    let namespace = job
        .as_ref()
        .ok()
        .and_then(|it| it["metadata"]["namespace"].as_str());
    kubectl.namespace = namespace.map(str::to_owned).or(kubectl.namespace);
    let exists = job.is_ok();
    _ = made.send(job.map(|_| kubectl.clone()));
    unused.cancelled().await;
    // The Job may exist even if the answer has not come.
    let args = ["delete", "job", &name, "--wait=false", "--ignore-not-found"];
    if let Some(error) = kubectl.run(&args, "").await.err().filter(|_| exists) {
        tracing::warn!("the Job {name} is left until its deadline: {error}");
    }
}

async fn wait_for_pod(kubectl: &Kubectl, job: &str, queue: &Queue) -> Result<String> {
    let (waiting, mut pause, mut had_pod) = (Waiting(queue), FIRST_POLL, false);
    let of_job = format!("--selector=job-name={job}");
    loop {
        let pods = kubectl.json(&["get", "pods", &of_job], "").await?;
        let pod = &pods["items"][0];
        had_pod |= !pod.is_null();
        match pod::state(pod) {
            _ if !had_pod => check_not_refused(kubectl, job).await?,
            PodState::Running => {
                return Ok(pod["metadata"]["name"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned());
            }
            PodState::Pending(reason) => waiting.because(reason),
            PodState::Refused(why) => return Err(why.into()),
            PodState::Ended(why) => {
                let events = kubectl.by_hand("get events");
                return Err(format!("its pod ended at once ({why}); see `{events}`").into());
            }
        }
        sleep(pause).await;
        pause = LAST_POLL.min(pause.mul_f32(1.3));
    }
}

/// A Job that may not make its pod says so only in an event.
async fn check_not_refused(kubectl: &Kubectl, job: &str) -> Result<()> {
    let selector = format!("--field-selector=involvedObject.name={job},reason=FailedCreate");
    let events = kubectl.json(&["get", "events", &selector], "").await?;
    let event @ Value::Object(_) = &events["items"][0] else {
        return Ok(());
    };
    let why = pod::reason(event);
    let fix = if why.contains("must specify") {
        "set the host's `cpu` and `memory`"
    } else if why.contains("quota") {
        "raise the quota, or lower the host's `cpu`, `memory` or `max_concurrent`"
    } else {
        "add what the cluster asks for under the host's `pod`, as docs/hosts.md shows"
    };
    Err(format!("the cluster refused its pod ({why}); {fix}").into())
}
