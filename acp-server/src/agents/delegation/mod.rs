//! Carries out `task`, `task_wait` and `task_cancel`, for any kind of caller.

mod jobs;
mod launch;

use std::time::Duration;

use acp_schema::{
    ContentBlock, SessionId, ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields,
};
use futures::future::join_all;

use self::jobs::Job;
pub(super) use self::jobs::Jobs;
use super::Context;
use crate::tools::ToolSpec;
use crate::tools::task::{self, Request, Verdict};

/// What one call needs besides its arguments.
#[derive(Default)]
pub(crate) struct Options {
    /// The caller's open tool call, whose row is to become the card.
    pub(crate) tool_call_id: Option<ToolCallId>,
    /// What each child gets after the prompt.
    pub(crate) attachments: Vec<ContentBlock>,
    /// How long the caller can wait. After that it gets an id for `task_wait`.
    pub(crate) patience: Option<Duration>,
    /// Is told the id of each child as it starts.
    pub(crate) on_start: Option<Box<OnStart>>,
}

type OnStart = dyn Fn(&SessionId) + Send + Sync;

/// The three tools, as the agent of `cx` is offered them.
pub(crate) fn specs(cx: &Context) -> Vec<ToolSpec> {
    task::specs(
        cx.setting
            .pool
            .delegates_of(&cx.agent)
            .map(|it| (it.name(), it.description())),
    )
}

/// Carries out a request. The error means that nothing was done, and tells the model what to do instead.
///
/// If this is dropped, the work goes on, and its result is still owed to the caller.
pub(crate) async fn call(
    request: Request,
    options: Options,
    cx: &Context,
) -> Result<Verdict, String> {
    let mut patience = options.patience;
    let jobs = match request {
        Request::Task(arguments) => {
            if arguments.background {
                patience = Some(Duration::ZERO);
            }
            vec![cx.jobs.add(launch::start(arguments, options, cx).await?)]
        }
        Request::Wait(ids) if ids.is_empty() => cx.jobs.owed(),
        Request::Wait(ids) => {
            let jobs = join_all(ids.iter().map(|id| find(id, cx))).await;
            jobs.into_iter().collect::<Result<_, _>>()?
        }
        Request::Cancel(id) => {
            let job = find(&id, cx).await?;
            job.cancel();
            let verdict = collect(&[job], patience, cx).await;
            // The task failed, but this call did as it was asked.
            return Ok(Verdict::success(verdict.text));
        }
    };
    Ok(collect(&jobs, patience, cx).await)
}

/// As [`call`], with a row `id` for a request that has no card.
pub(crate) async fn call_in_row(
    id: &ToolCallId,
    request: Request,
    options: Options,
    cx: &Context,
) -> Result<Verdict, String> {
    let Some(title) = request.title() else {
        return call(request, options, cx).await;
    };
    let start = ToolCall::new(id.clone(), title).status(ToolCallStatus::InProgress);
    cx.scope.emit(start.into()).await;
    let result = call(request, options, cx).await;
    let end = ToolCallUpdateFields::new();
    let end = match &result {
        // The cards show the results.
        Ok(_) => end.status(ToolCallStatus::Completed),
        Err(refusal) => end
            .status(ToolCallStatus::Failed)
            .content(vec![refusal.as_str().into()]),
    };
    let end = ToolCallUpdate::new(id.clone(), end);
    cx.scope.emit(end.into()).await;
    Ok(result.unwrap_or_else(Verdict::failure))
}

/// Waits for the tasks whose results the agent has not had, and gives those as a prompt.
pub(super) async fn owed_results(cx: &Context) -> Option<String> {
    cx.jobs.owed().first()?;
    let (id, all) = ("owed-results".into(), Request::Wait(Vec::new()));
    let results = call_in_row(&id, all, Options::default(), cx).await.ok()?;
    Some(format!(
        "The tasks that you left running have ended. Their results:\n\n{}",
        results.text
    ))
}

/// What became of the children that a call started before its process died.
pub(crate) async fn recover(children: &[SessionId], cx: &Context) -> Option<Verdict> {
    let jobs = join_all(children.iter().map(|id| find(id, cx))).await;
    let jobs: Vec<_> = jobs.into_iter().flatten().collect();
    if jobs.is_empty() {
        return None;
    }
    Some(collect(&jobs, Some(Duration::ZERO), cx).await)
}

/// A job of this turn or task, or else what an earlier one left in the store.
async fn find(id: &SessionId, cx: &Context) -> Result<Job, String> {
    if let Some(job) = cx.jobs.find(id) {
        return Ok(job);
    }
    let report = launch::past_child(id, cx).await?.report;
    let report = report.ok_or_else(|| format!("The task `{id}` cannot be reached from here."))?;
    Ok(Job::ended(id.clone(), task::result(id, &report)))
}

/// Waits for the jobs, and gives what there is by then.
async fn collect(jobs: &[Job], patience: Option<Duration>, cx: &Context) -> Verdict {
    if jobs.is_empty() {
        return Verdict::success("No task is running, and you have had every result.");
    }
    let _waiting = cx.scope.waiting();
    let all_ended = join_all(jobs.iter().map(Job::ended_at_last));
    match patience {
        Some(Duration::ZERO) => {}
        Some(limit) => drop(tokio::time::timeout(limit, all_ended).await),
        None => drop(all_ended.await),
    }
    Verdict::join(jobs.iter().map(|job| {
        job.hand_over()
            .unwrap_or_else(|| task::still_running(job.id()))
    }))
}
