//! Gives paused children their tasks back, at every depth.

use std::sync::Arc;

use acp_schema::{ContentBlock, SessionId};
use event_converter::Message;
use futures::FutureExt;
use futures::future::join_all;
use session_manager::PastChild;

use super::pause::{Paused, can_go_on, note_drop, was_stopped};
use super::{Job, deliver, ended_job, launch};
use crate::agents::Context;
use crate::tools::task::TaskResult;

const GO_ON: &str = "You were stopped before you finished. Go on with your task from where you \
    were, and do not repeat a call that has its result.";
const FOLLOW_UP: &str = "Do what the user's message asks, and report.";
const FOLLOW_UP_BELOW: &str = "The user has given more work to a subagent of yours. Report on it.";

/// What the user wants for one descendant.
#[derive(Clone)]
pub(crate) struct Order {
    /// The sessions from a child of the agent down to that descendant.
    pub(crate) path: Vec<SessionId>,
    /// Whether it is to stay stopped. If not, a message waits for it, and it gets to work.
    pub(crate) stops: bool,
}

/// Continues all paused children of the agent, and gives their results for its prompt.
pub(crate) async fn resume_all(order: Option<Order>, cx: &Context) -> Option<ContentBlock> {
    let results = Paused::load(cx).await.resume(order, cx).await?;
    let text = format!(
        "Your subagents have gone on. Their results:\n\n{}",
        results.for_model().text
    );
    Some(text.into())
}

impl Paused {
    /// Carries out `order`, gives the other children their tasks back, and waits for all.
    /// `None` if there was nothing to do.
    pub(crate) async fn resume(mut self, order: Option<Order>, cx: &Context) -> Option<TaskResult> {
        let named = order.as_ref().and_then(|order| order.path.first());
        if let Some(named) = named.filter(|id| self.children.iter().all(|it| it.id != **id)) {
            (self.children).extend(cx.scope.past_child(named).await.ok().flatten());
        }
        self.children.first()?;
        let jobs = self.children.into_iter().filter_map(|child| {
            let order = order.as_ref().filter(|_| named == Some(&child.id));
            Some(cx.jobs.add(go_on(child, order, cx)?))
        });
        let mut jobs: Vec<_> = jobs.collect();
        let _waiting = cx.scope.waiting();
        let mut results = wait(&jobs).await;
        for team in self.teams {
            let earlier = results.of_children(&team.children);
            jobs.extend(launch::resume_team(team, earlier, cx).map(|job| cx.jobs.add(job)));
            results = wait(&jobs).await;
        }
        Some(deliver(&jobs, cx))
    }
}

async fn wait(jobs: &[Arc<Job>]) -> TaskResult {
    let results = join_all(jobs.iter().map(|job| job.result.wait())).await;
    TaskResult::join(results.into_iter().cloned())
}

/// During the agent's turn, gives a descendant whose task has ended a message as more work.
/// The agent gets the result before its turn ends. `false` means that nothing was done.
pub(crate) async fn follow_up(path: Vec<SessionId>, message: Message, cx: &Context) -> bool {
    let (Some(top), Some(target)) = (path.first(), path.last().cloned()) else {
        return false;
    };
    let Ok(Some(child)) = cx.scope.past_child(top).await else {
        return false;
    };
    if cx.scope.stop().is_cancelled() {
        return false;
    }
    let is_direct = path.len() == 1;
    let Some(job) = go_on(child, Some(&Order { path, stops: false }), cx) else {
        return false;
    };
    cx.jobs.add(job);
    if !is_direct {
        cx.scope.leave_message(&target, &message);
    }
    !is_direct || cx.scope.tell(&target, message).await.is_ok()
}

fn go_on(mut child: PastChild, order: Option<&Order>, cx: &Context) -> Option<Arc<Job>> {
    let below = order
        .filter(|order| order.path.len() > 1)
        .map(|order| Order {
            path: order.path[1..].to_vec(),
            stops: order.stops,
        });
    if order.is_some_and(|order| order.stops) && below.is_none() {
        child.report.as_mut()?.summary.stopped_by_user = true;
        note_drop(&child.handle, &cx.scope);
    }
    if !can_go_on(&child) && order.is_none_or(|order| order.stops) {
        return ended_job(&child);
    }
    let cut_off = &child.report.as_ref()?.summary.cut_off[..];
    let prompt = match (&child.unstarted_prompt, cut_off) {
        (Some(prompt), _) => prompt.clone(),
        _ if !was_stopped(&child) && below.is_some() => FOLLOW_UP_BELOW.to_owned(),
        _ if !was_stopped(&child) => FOLLOW_UP.to_owned(),
        (None, []) => GO_ON.to_owned(),
        (None, calls) => format!(
            "{GO_ON} This was cut off, and may be partly done:\n- {}",
            calls.join("\n- ")
        ),
    };
    let opening: super::assignment::Opening =
        Arc::new(move |cx| resume_all(below.clone(), cx).boxed());
    Some(launch::resume(child, prompt, opening, cx))
}
