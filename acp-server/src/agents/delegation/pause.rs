//! A cancel is a pause: the children that it stopped can get their tasks back.
//!
//! Each agent stores which of its children have started, and whose results it has had. Those
//! that are left are paused, also if the process was killed.

use std::collections::VecDeque;

use acp_schema::{ContentBlock, SessionId};
use serde::{Deserialize, Serialize};
use session_manager::{PastChild, Report, Scope};

use super::ended_job;
use super::terms::Terms;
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
    /// The user has chosen not to continue this child.
    Dropped(SessionId),
    Team(TeamProgress),
    /// The agent's turn was cancelled.
    Cancelled,
    /// A kind that a later release added.
    #[serde(untagged)]
    Unknown(serde_json::Value),
}

/// How far a sequential team has come.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TeamProgress {
    /// How many teams it lies within.
    pub(super) depth: u32,
    pub(super) description: String,
    pub(super) prompt: String,
    /// The children that it has started. The first tells it from another team of its depth.
    pub(super) children: Vec<SessionId>,
    /// The members that have not started.
    pub(super) members: VecDeque<String>,
    #[serde(default, skip_serializing_if = "Terms::is_plain")]
    pub(super) terms: Terms,
}

/// The children that the latest cancel took from an agent.
#[derive(Default)]
pub(crate) struct Paused {
    pub(super) children: Vec<PastChild>,
    /// The teams of those children that have members left, the innermost first.
    pub(super) teams: Vec<TeamProgress>,
    /// Whether the agent has had no prompt since.
    pub(crate) is_recent: bool,
    /// Whether the stored notes say more than that.
    has_spent_notes: bool,
}

pub(super) fn note_start(child: &SessionId, parent: &Scope) {
    parent.remember(TOPIC, &Note::Started(child.clone()));
}

pub(super) fn note_drop(child: &SessionId, parent: &Scope) {
    parent.remember(TOPIC, &Note::Dropped(child.clone()));
}

pub(super) fn note_team(team: &TeamProgress, parent: &Scope) {
    parent.remember(TOPIC, &Note::Team(team.clone()));
}

/// Held during a turn. It notes a cancel, even if the agent has to be dropped.
pub(crate) struct CancelWatch(pub(crate) Scope);

impl Drop for CancelWatch {
    fn drop(&mut self) {
        if self.0.stop().is_cancelled() {
            self.0.remember(TOPIC, &Note::Cancelled);
        }
    }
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
        let (mut known, mut recent, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
        let (mut teams, mut was_cancelled) = (Vec::<TeamProgress>::new(), false);
        for note in notes {
            match &note {
                Note::Known(children) => known.clone_from(children),
                Note::Started(child) | Note::Delivered(child) => {
                    for list in [&mut known, &mut recent, &mut dropped] {
                        list.retain(|it| it != child);
                    }
                    recent.extend(matches!(note, Note::Started(_)).then(|| child.clone()));
                }
                Note::Dropped(child) => dropped.push(child.clone()),
                Note::Team(team) => {
                    teams.retain(|it| {
                        (it.depth, it.children.first()) != (team.depth, team.children.first())
                    });
                    teams.push(team.clone());
                }
                Note::Cancelled => (known, was_cancelled) = (Vec::new(), true),
                Note::Unknown(_) => {}
            }
        }
        teams.retain(|it| {
            !it.members.is_empty() && it.children.iter().any(|it| recent.contains(it))
        });
        teams.sort_by_key(|team| std::cmp::Reverse(team.depth));
        let is_recent = was_cancelled || !recent.is_empty();
        let mut children = Vec::new();
        for handle in if is_recent { recent } else { known } {
            if let Ok(Some(mut child)) = cx.scope.past_child(&handle).await {
                if let Some(report) = child.report.as_mut().filter(|_| dropped.contains(&handle)) {
                    report.summary.stopped_by_user = true;
                }
                children.push(child);
            }
        }
        Self {
            children,
            teams,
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
    child.report.as_ref().is_some_and(Report::was_stopped)
}
