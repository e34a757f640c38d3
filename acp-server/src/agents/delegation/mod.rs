//! Carries out `task`, `task_wait` and `task_cancel`, for any kind of caller.

mod jobs;
mod launch;
mod row;

use acp_schema::{ContentBlock, SessionId, ToolCallId};
use futures::future::join_all;
use tokio::time::{Instant, timeout_at};

use self::jobs::Job;
pub(super) use self::jobs::Jobs;
pub(crate) use self::row::Row;
use super::Context;
use crate::models::ToolSpec;
use crate::tools::task::{self, DelegationCall, TaskResult};

/// What one call needs besides its arguments.
#[derive(Default)]
pub(crate) struct Options {
    /// What each child gets after the prompt.
    pub(crate) attachments: Vec<ContentBlock>,
    /// Until when the caller can wait. After that it gets an id for `task_wait`.
    pub(crate) deadline: Option<Instant>,
    /// Is told the id of each child as it starts.
    pub(crate) on_start: Option<Box<OnStart>>,
}

type OnStart = dyn Fn(&SessionId) + Send + Sync;

/// The three tools, as the agent of `cx` is offered them.
pub(crate) fn specs(cx: &Context) -> Vec<ToolSpec> {
    task::specs(
        cx.services
            .pool
            .delegates_of(&cx.agent)
            .map(|it| (it.name(), it.description())),
    )
}

/// Carries out a request. The error means that nothing was done, and tells the model what to do instead.
///
/// If this is dropped, the work goes on, and its result is still owed to the caller.
pub(crate) async fn call(
    request: DelegationCall,
    options: Options,
    cx: &Context,
) -> Result<TaskResult, String> {
    Ok(wait_for(request, options, cx).await?.hand_over())
}

/// As [`call`], with a row `id` for a request that has no card. That row also shows a refusal.
pub(crate) async fn call_in_row(
    id: &ToolCallId,
    request: DelegationCall,
    options: Options,
    cx: &Context,
) -> Result<TaskResult, String> {
    let Some(title) = request.title() else {
        return call(request, options, cx).await;
    };
    let row = Row::open(id.clone(), title.to_owned(), cx.scope.clone());
    let deadline = options.deadline;
    let awaited = wait_for(request, options, cx).await;
    until(deadline, row.close(awaited.as_ref().err().cloned())).await;
    Ok(awaited.map_or_else(TaskResult::failure, Awaited::hand_over))
}

/// Does what was asked, and waits for the jobs that it concerns.
async fn wait_for(
    request: DelegationCall,
    options: Options,
    cx: &Context,
) -> Result<Awaited, String> {
    let (deadline, were_cancelled) = (
        options.deadline,
        matches!(request, DelegationCall::Cancel(_)),
    );
    let waits = !matches!(&request, DelegationCall::Task(arguments) if arguments.background);
    let jobs = match request {
        DelegationCall::Task(arguments) => {
            vec![cx.jobs.add(launch::start(arguments, options, cx).await?)]
        }
        DelegationCall::Wait(ids) if ids.is_empty() => cx.jobs.owed(),
        DelegationCall::Wait(ids) => {
            let jobs = join_all(ids.iter().map(|id| find(id, cx))).await;
            jobs.into_iter().collect::<Result<_, _>>()?
        }
        DelegationCall::Cancel(id) => {
            let job = find(&id, cx).await?;
            job.cancel();
            vec![job]
        }
    };
    if waits {
        let _waiting = cx.scope.waiting();
        until(deadline, join_all(jobs.iter().map(Job::ended_at_last))).await;
    }
    Ok(Awaited {
        jobs,
        were_cancelled,
    })
}

async fn until(deadline: Option<Instant>, work: impl Future) {
    match deadline {
        Some(deadline) => drop(timeout_at(deadline, work).await),
        None => drop(work.await),
    }
}

/// Waits for the tasks whose results the agent has not had, and gives those as a prompt.
pub(super) async fn owed_results(cx: &Context) -> Option<String> {
    cx.jobs.owed().first()?;
    let (id, all) = ("owed-results".into(), DelegationCall::Wait(Vec::new()));
    let results = call_in_row(&id, all, Options::default(), cx).await.ok()?;
    Some(format!(
        "The tasks that you left running have ended. Their results:\n\n{}",
        results.text
    ))
}

/// What became of the children that a call started before its process died.
pub(crate) async fn recover(children: &[SessionId], cx: &Context) -> Option<TaskResult> {
    let jobs = join_all(children.iter().map(|id| find(id, cx))).await;
    let jobs: Vec<_> = jobs.into_iter().flatten().collect();
    (!jobs.is_empty()).then(|| results_of(&jobs))
}

/// A job of this turn or task, or else what an earlier one left in the store.
async fn find(id: &SessionId, cx: &Context) -> Result<Job, String> {
    if let Some(job) = cx.jobs.find(id) {
        return Ok(job);
    }
    let report = launch::past_child(id, cx).await?.report;
    let report = report.ok_or_else(|| format!("The task `{id}` cannot be reached from here."))?;
    Ok(Job::ended(id.clone(), task::result(id, &report, None)))
}

/// The jobs of a call that waits no longer. Their results are still owed.
struct Awaited {
    jobs: Vec<Job>,
    were_cancelled: bool,
}

impl Awaited {
    /// No wait may follow this, or a call that is dropped there would lose the results.
    fn hand_over(self) -> TaskResult {
        let mut verdict = results_of(&self.jobs);
        // A cancelled task has failed, but the call did as it was asked.
        verdict.is_error &= !self.were_cancelled;
        verdict
    }
}

fn results_of(jobs: &[Job]) -> TaskResult {
    if jobs.is_empty() {
        return TaskResult::success("No task is running, and you have had every result.");
    }
    TaskResult::join(jobs.iter().map(|job| {
        job.hand_over()
            .unwrap_or_else(|| task::still_running(job.id()))
    }))
}
