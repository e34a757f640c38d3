//! A cancel is a pause: the children that it stopped can get their tasks back.
//!
//! Each agent stores which of its children have started, and whose results it has had. Those
//! that are left are paused, also if the process was killed.

use std::sync::Arc;

use acp_schema::{ContentBlock, SessionId};
use event_converter::Outcome;
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use session_manager::{PastChild, Scope};

use super::{Job, deliver, ended_job, launch};
use crate::agents::Context;
use crate::tools::task::TaskResult;

const TOPIC: &str = "tasks";

const GO_ON: &str = "You were stopped before you finished. Go on with your task from where you \
    were, and do not repeat a call that has its result.";
const FOLLOW_UP: &str = "Do what the user's message asks, and report.";
const FOLLOW_UP_BELOW: &str = "The user has given more work to a subagent of yours. Report on it.";

/// How the children's state is stored. No variant is renamed or removed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note {
    /// The paused children that the agent has been told of. It stands for all earlier notes.
    Known(Vec<SessionId>),
    Started(SessionId),
    Delivered(SessionId),
    /// A kind that a later release added.
    #[serde(untagged)]
    Unknown(serde_json::Value),
}

/// The children that the latest cancel took from an agent.
#[derive(Default)]
pub(crate) struct Paused {
    children: Vec<PastChild>,
    /// Whether the agent has had no prompt since.
    pub(crate) is_recent: bool,
    /// Whether the stored notes say more than that.
    has_spent_notes: bool,
}

/// What the user wants for one descendant.
#[derive(Clone)]
pub(crate) struct Order {
    /// The sessions from a child of the agent down to that descendant.
    pub(crate) path: Vec<SessionId>,
    /// Whether it is to stay stopped. If not, a message waits for it, and it gets to work.
    pub(crate) stops: bool,
}

pub(super) fn note_start(child: &SessionId, parent: &Scope) {
    parent.remember(TOPIC, &Note::Started(child.clone()));
}

/// A result that comes while the parent is being stopped is only that of the cancel.
pub(super) fn note_delivery(child: &SessionId, parent: &Scope) {
    if !parent.stop().is_cancelled() {
        parent.remember(TOPIC, &Note::Delivered(child.clone()));
    }
}

/// For the agent's next prompt: what became of the children whose results it has not had.
pub(crate) async fn reminder(cx: &Context) -> Option<ContentBlock> {
    let paused = Paused::load(cx).await;
    let (stopped, ended): (Vec<_>, Vec<_>) = paused.children.iter().partition(|it| can_go_on(it));
    if paused.has_spent_notes && !cx.scope.stop().is_cancelled() {
        let handles = stopped.iter().map(|child| child.handle.clone());
        cx.scope
            .remember_only(TOPIC, &Note::Known(handles.collect()));
    }
    let mut paragraphs = Vec::new();
    if !stopped.is_empty() {
        let labels: Vec<_> = stopped.iter().map(|child| &*child.label).collect();
        paragraphs.push(format!(
            "These subagents were stopped before they finished: {}. Each can be continued with its \
             context: call `task` with its label as `session_id`.",
            labels.join(", ")
        ));
    }
    if !ended.is_empty() {
        let results = ended
            .into_iter()
            .filter_map(ended_job)
            .map(|job| job.deliver());
        let results = TaskResult::join(results).for_model().text;
        paragraphs.push(format!("You have not had these results yet:\n\n{results}"));
    }
    (paused.is_recent && !paragraphs.is_empty())
        .then(|| format!("[{}]", paragraphs.join("\n\n")).into())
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
    pub(crate) async fn load(cx: &Context) -> Self {
        let notes: Vec<Note> = cx.scope.recall(TOPIC).await.unwrap_or_default();
        let has_spent_notes = notes.iter().any(|note| !matches!(note, Note::Known(_)));
        let (mut known, mut recent) = (Vec::new(), Vec::new());
        for note in notes {
            match &note {
                Note::Known(children) => known.clone_from(children),
                Note::Started(child) | Note::Delivered(child) => {
                    known.retain(|it| it != child);
                    recent.retain(|it| it != child);
                    recent.extend(matches!(note, Note::Started(_)).then(|| child.clone()));
                }
                Note::Unknown(_) => {}
            }
        }
        let is_recent = !recent.is_empty();
        let mut children = Vec::new();
        for handle in if is_recent { recent } else { known } {
            children.extend(cx.scope.past_child(&handle).await.ok().flatten());
        }
        Self {
            children,
            is_recent,
            has_spent_notes,
        }
    }

    /// Whether this child of the agent would get its task back.
    pub(crate) fn would_resume(&self, child: &SessionId) -> bool {
        (self.children.iter()).any(|it| it.id == *child && can_go_on(it))
    }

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
        let jobs: Vec<_> = jobs.collect();
        let _waiting = cx.scope.waiting();
        join_all(jobs.iter().map(|job| job.result.wait())).await;
        Some(deliver(&jobs, cx))
    }
}

/// Whether its task was cut short, and not by a stop of this child in particular.
fn can_go_on(child: &PastChild) -> bool {
    was_stopped(child) && (child.report.as_ref()).is_some_and(|it| !it.summary.stopped_by_user)
}

fn was_stopped(child: &PastChild) -> bool {
    let outcome = child.report.as_ref().map(|report| &report.outcome);
    matches!(outcome, Some(Outcome::Cancelled | Outcome::Interrupted))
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
    }
    if !can_go_on(&child) && order.is_none_or(|order| order.stops) {
        return ended_job(&child);
    }
    let prompt = match (
        &child.unstarted_prompt,
        &child.report.as_ref()?.summary.cut_off[..],
    ) {
        (Some(prompt), _) => prompt.clone(),
        _ if !was_stopped(&child) && below.is_some() => FOLLOW_UP_BELOW.to_owned(),
        _ if !was_stopped(&child) => FOLLOW_UP.to_owned(),
        (None, []) => GO_ON.to_owned(),
        (None, calls) => format!(
            "{GO_ON} This was cut off, and may be partly done:\n- {}",
            calls.join("\n- ")
        ),
    };
    Some(launch::resume(child, prompt, below, cx))
}
