//! A cancel is a pause: the children that it stopped can get their tasks back.
//!
//! Each agent stores which of its children have started, and whose results it has had. Those
//! that are left are paused, also if the process was killed.

use acp_schema::{ContentBlock, SessionId};
use event_converter::Outcome;
use serde::{Deserialize, Serialize};
use session_manager::{PastChild, Scope};

use super::ended_job;
use crate::agents::Context;
use crate::tools::task::TaskResult;

const TOPIC: &str = "tasks";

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
    pub(super) children: Vec<PastChild>,
    /// Whether the agent has had no prompt since.
    pub(crate) is_recent: bool,
    /// Whether the stored notes say more than that.
    has_spent_notes: bool,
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
}

/// Whether its task was cut short, and not by a stop of this child in particular.
pub(super) fn can_go_on(child: &PastChild) -> bool {
    was_stopped(child) && (child.report.as_ref()).is_some_and(|it| !it.summary.stopped_by_user)
}

pub(super) fn was_stopped(child: &PastChild) -> bool {
    let outcome = child.report.as_ref().map(|report| &report.outcome);
    matches!(outcome, Some(Outcome::Cancelled | Outcome::Interrupted))
}
