//! Carries out `task`, `task_wait`, `task_cancel`, `task_send` and `task_apply`, for any kind of caller.

mod assignment;
mod jobs;
mod launch;
pub(crate) mod pause;
pub(crate) mod resume;
mod terms;

use std::sync::Arc;

use acp_schema::{ContentBlock, SessionId, ToolCallId};
use event_converter::{AgentEvent, Message, Outcome, Sender};
use futures::future::join_all;
use session_manager::{ControlError, PastChild};
use tokio::time::{Instant, timeout_at};

use self::jobs::Job;
pub(super) use self::jobs::Jobs;
pub(crate) use super::row::CallRow;
use super::{Agent, Context, changes, labels};
use crate::tools::ToolOutput;
use crate::tools::task::{ChildName, DelegationCall, SendArguments, TaskResult};

const UNREAD: &str = "A message came too late to be read. It goes with this agent's next prompt.";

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

/// Runs a turn or a task. It stays open until the agent has read every message, and has had the
/// result of every task that it started.
pub(crate) async fn run(agent: &dyn Agent, mut prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
    loop {
        let outcome = agent.prompt(prompt, cx).await;
        if outcome != Outcome::Completed {
            if !cx.scope.stop().is_cancelled() && !cx.scope.close_inbox() {
                cx.caveat.get_or_init(|| UNREAD.to_owned());
                cx.scope.emit(AgentEvent::Notice(UNREAD.to_owned())).await;
            }
            return outcome;
        }
        match next_prompt(cx).await {
            Some(next) => prompt = next,
            None => return outcome,
        }
    }
}

/// What the agent must still be told. With `None` it may finish, and takes no more messages.
/// It reads its messages with any prompt, even an empty one.
pub(crate) async fn next_prompt(cx: &Context) -> Option<Vec<ContentBlock>> {
    let results = undelivered_results(cx).await;
    let is_done = results.is_none() && cx.jobs.undelivered().is_empty();
    let may_finish = cx.scope.stop().is_cancelled() || is_done && cx.scope.close_inbox();
    (!may_finish).then(|| results.into_iter().map(Into::into).collect())
}

/// Carries out a request. The error means that nothing was done, and tells the model what to do instead.
///
/// If this is dropped, the work goes on, and its result stays undelivered.
pub(crate) async fn call(
    request: DelegationCall,
    options: DelegationOptions,
    cx: &Context,
) -> Result<TaskResult, String> {
    Ok(deliver(&wait_for(request, options, cx).await?, cx))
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
        let mut reply = deliver(&jobs, cx).for_model();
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
        DelegationCall::Send(arguments) => vec![send(arguments, cx).await?],
        DelegationCall::Apply(id) => vec![cx.jobs.add(apply(&id, cx).await?)],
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

/// The job only confirms the message. The child's own job stays undelivered.
async fn send(arguments: SendArguments, cx: &Context) -> Result<Arc<Job>, String> {
    let child = past_child(&arguments.session_id, cx).await?;
    let message = Message::new(Sender::Parent, vec![arguments.message.into()]);
    let (name, label) = (ChildName::from(&child), &child.label);
    match cx.scope.tell(&child.id, message).await {
        Ok(()) => Ok(Job::ended(name, TaskResult::sent(label))),
        Err(ControlError::NotRunning) => Err(format!(
            "`{label}` is not running. To give it more work, call `task` with its `session_id`. {}",
            list_children(cx).await
        )),
        Err(error) => Err(format!("`{label}` did not get the message: {error}.")),
    }
}

/// Lands a child's kept change. It is a job, since its check may outlast the caller's wait.
async fn apply(id: &SessionId, cx: &Context) -> Result<Arc<Job>, String> {
    let child = past_child(id, cx).await?;
    if child.report.is_none() {
        return Err(format!(
            "`{}` is still at work. Wait for it first.",
            child.label
        ));
    }
    let stop = cx.scope.stop().child_token();
    let job = Job::new(ChildName::from(&child), stop, None);
    let (running, cx) = (Arc::clone(&job), cx.clone());
    // It ends with the agent's own stop. Dropped halfway, it could land and report that it had not.
    tokio::spawn(async move { drop(running.result.set(changes::apply(&child, &cx).await)) });
    Ok(job)
}

/// Waits for the tasks whose results the agent has not had, and gives those as a prompt.
/// `None` if there are none, or if a message comes first.
async fn undelivered_results(cx: &Context) -> Option<String> {
    let jobs = cx.jobs.undelivered();
    jobs.first()?;
    let title = DelegationCall::Wait(Vec::new()).title()?;
    let row = CallRow::open("owed-results".into(), title.to_owned(), cx.scope.clone());
    let _waiting = cx.scope.waiting();
    let have_ended = tokio::select! {
        biased;
        _ = join_all(jobs.iter().map(|job| job.result.wait())) => true,
        _ = cx.scope.next_message() => false,
    };
    until(None, row.close(None)).await;
    let results = have_ended.then(|| deliver(&jobs, cx).for_model().text)?;
    Some(format!(
        "The tasks that you left running have ended. Their results:\n\n{results}"
    ))
}

/// What became of the children that a call started before its process died.
pub(crate) async fn recover(children: &[SessionId], cx: &Context) -> Option<ToolOutput> {
    let jobs = join_all(children.iter().map(|id| find(id, cx))).await;
    let results: Vec<_> = jobs.iter().flatten().map(|job| job.deliver()).collect();
    (!results.is_empty()).then(|| TaskResult::join(results).for_model())
}

/// A job of this turn or task, or else what an earlier one left in the store.
async fn find(id: &SessionId, cx: &Context) -> Result<Arc<Job>, String> {
    if let Some(job) = cx.jobs.find(id) {
        return Ok(job);
    }
    let child = past_child(id, cx).await?;
    let job = cx.jobs.find(&child.handle).or_else(|| ended_job(&child));
    job.ok_or_else(|| {
        format!("`{id}` works in a team. Use the `session_id` that `task` gave for the team.")
    })
}

/// `None` if the child is running.
fn ended_job(child: &PastChild) -> Option<Arc<Job>> {
    let result = TaskResult::ended(&child.into(), child.report.as_ref()?, None);
    Some(Job::ended(child.into(), result))
}

/// The agent's own child with this id or label.
async fn past_child(id: &SessionId, cx: &Context) -> Result<PastChild, String> {
    match cx.scope.past_child(id).await {
        Ok(Some(child)) => Ok(child),
        Ok(None) => Err(format!(
            "You have started no task with the session_id `{id}`. Use an id or a label from a \
             result of yours. {}",
            list_children(cx).await
        )),
        Err(error) => Err(error.to_string()),
    }
}

async fn list_children(cx: &Context) -> String {
    let family = cx.scope.family().await.unwrap_or_default();
    labels::list((family.iter()).filter(|it| it.parent_id.as_ref() == Some(cx.scope.id())))
}

/// Marks the results as delivered. No `await` may follow: a caller dropped there would lose them.
fn deliver(jobs: &[Arc<Job>], cx: &Context) -> TaskResult {
    for job in jobs {
        let children = job.result.get().into_iter().flat_map(TaskResult::children);
        children.for_each(|child| pause::note_delivery(&child.handle, &cx.scope));
    }
    TaskResult::join(jobs.iter().map(|job| job.deliver()))
}
