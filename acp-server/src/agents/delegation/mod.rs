//! Carries out `task`, `task_wait` and `task_cancel`, for any kind of caller.

mod jobs;
mod launch;

use std::sync::Arc;

use acp_schema::{ContentBlock, SessionId, ToolCallId};
use event_converter::Outcome;
use futures::future::join_all;
use tokio::time::{Instant, timeout_at};

use self::jobs::Job;
pub(super) use self::jobs::Jobs;
pub(crate) use super::row::CallRow;
use super::{Agent, Context};
use crate::tools::ToolOutput;
use crate::tools::task::{DelegationCall, TaskResult};

/// What one call needs besides its arguments.
#[derive(Default)]
pub(crate) struct DelegationOptions {
    /// What each child gets after the prompt.
    pub(crate) attachments: Vec<ContentBlock>,
    /// Until when the caller can wait. After that it gets an id for `task_wait`.
    pub(crate) deadline: Option<Instant>,
    /// Called with the id of each child as it starts.
    pub(crate) on_start: Option<Box<OnStart>>,
}

type OnStart = dyn Fn(&SessionId) + Send + Sync;

/// Runs a turn or a task. It stays open until the agent has had the result of every task that it started.
pub(crate) async fn run(agent: &dyn Agent, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
    let mut outcome = agent.prompt(prompt, cx).await;
    while outcome == Outcome::Completed
        && let Some(results) = undelivered_results(cx).await
        && !cx.scope.stop().is_cancelled()
    {
        outcome = agent.prompt(vec![results.into()], cx).await;
    }
    outcome
}

/// Carries out a request. The error means that nothing was done, and tells the model what to do instead.
///
/// If this is dropped, the work goes on, and its result stays undelivered.
pub(crate) async fn call(
    request: DelegationCall,
    options: DelegationOptions,
    cx: &Context,
) -> Result<TaskResult, String> {
    Ok(deliver(&wait_for(request, options, cx).await?))
}

/// As [`call`], with a row `id` for a request that has no card. That row also shows a refusal.
pub(crate) async fn call_in_row(
    id: &ToolCallId,
    request: DelegationCall,
    options: DelegationOptions,
    cx: &Context,
) -> Result<ToolOutput, String> {
    let Some(title) = request.title() else {
        return Ok(call(request, options, cx).await?.for_model());
    };
    let row = CallRow::open(id.clone(), title.to_owned(), cx.scope.clone());
    let deadline = options.deadline;
    let is_cancel = matches!(request, DelegationCall::Cancel(_));
    let jobs = wait_for(request, options, cx).await;
    until(deadline, row.close(jobs.as_ref().err().cloned())).await;
    Ok(jobs.map_or_else(ToolOutput::error, |jobs| {
        let mut reply = deliver(&jobs).for_model();
        // A cancelled task has failed, but the call that cancelled it has succeeded.
        reply.is_error &= !is_cancel;
        reply
    }))
}

/// Does what was asked, and waits for the jobs that it concerns.
async fn wait_for(
    request: DelegationCall,
    options: DelegationOptions,
    cx: &Context,
) -> Result<Vec<Arc<Job>>, String> {
    let deadline = options.deadline;
    let waits = !matches!(&request, DelegationCall::Task(arguments) if arguments.background);
    let jobs = match request {
        DelegationCall::Task(arguments) => {
            vec![cx.jobs.add(launch::start(arguments, options, cx).await?)]
        }
        DelegationCall::Wait(ids) if ids.is_empty() => cx.jobs.undelivered(),
        DelegationCall::Wait(ids) => {
            let jobs = join_all(ids.iter().map(|id| find(id, cx))).await;
            jobs.into_iter().collect::<Result<_, _>>()?
        }
        DelegationCall::Cancel(id) => {
            let job = find(&id, cx).await?;
            job.stop.cancel();
            vec![job]
        }
    };
    if waits {
        let _waiting = cx.scope.waiting();
        until(deadline, join_all(jobs.iter().map(|job| job.result.wait()))).await;
    }
    Ok(jobs)
}

async fn until(deadline: Option<Instant>, work: impl Future) {
    match deadline {
        Some(deadline) => drop(timeout_at(deadline, work).await),
        None => drop(work.await),
    }
}

/// Waits for the tasks whose results the agent has not had, and gives those as a prompt.
async fn undelivered_results(cx: &Context) -> Option<String> {
    cx.jobs.undelivered().first()?;
    let (id, all) = ("owed-results".into(), DelegationCall::Wait(Vec::new()));
    let results = call_in_row(&id, all, DelegationOptions::default(), cx)
        .await
        .ok()?;
    Some(format!(
        "The tasks that you left running have ended. Their results:\n\n{}",
        results.text
    ))
}

/// What became of the children that a call started before its process died.
pub(crate) async fn recover(children: &[SessionId], cx: &Context) -> Option<ToolOutput> {
    let jobs = join_all(children.iter().map(|id| find(id, cx))).await;
    let jobs: Vec<_> = jobs.into_iter().flatten().collect();
    (!jobs.is_empty()).then(|| deliver(&jobs).for_model())
}

/// A job of this turn or task, or else what an earlier one left in the store.
async fn find(id: &SessionId, cx: &Context) -> Result<Arc<Job>, String> {
    if let Some(job) = cx.jobs.find(id) {
        return Ok(job);
    }
    let report = launch::past_child(id, cx).await?.report;
    let report = report.ok_or_else(|| format!("The task `{id}` cannot be reached from here."))?;
    let result = TaskResult::ended(id, &report, None);
    Ok(Job::new(id.clone(), Default::default(), Some(result)))
}

/// Marks the results as delivered. No `await` may follow: a caller dropped there would lose them.
fn deliver(jobs: &[Arc<Job>]) -> TaskResult {
    TaskResult::join(jobs.iter().map(|job| job.deliver()))
}
