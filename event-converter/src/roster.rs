//! The root's plan with this turn's children, and the background commands, above the lead's own entries.
//!
//! Zed pins a plan above the input, so this is the one list that does not scroll away.

use std::collections::BTreeSet;
use std::time::Duration;

use acp_schema::{Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionUpdate};

use crate::Outcome;
use crate::stage::{AgentKey, ROOT, Stage};

const INTERVAL: Duration = Duration::from_millis(500);
const MAX_CHILDREN: usize = 8;
const MAX_DESCRIPTION_CHARS: usize = 40;

#[derive(Debug, Clone, Default)]
pub(crate) struct Roster {
    children: BTreeSet<AgentKey>,
    commands: Vec<String>,
    lead: Vec<PlanEntry>,
    /// What the client has, while that includes children or commands.
    shown: Option<Vec<PlanEntry>>,
    is_stale: bool,
    may_send_at: Duration,
}

/// In the order in which children get a place in the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Waiting,
    Running,
    Queued,
    Failed,
    Stopped,
    Done,
}

impl Roster {
    pub(crate) fn add(&mut self, child: AgentKey) {
        self.children.insert(child);
    }

    /// Notes that some child may have changed.
    pub(crate) fn touch(&mut self) {
        self.is_stale |= !self.children.is_empty() || self.shown.is_some();
    }

    pub(crate) fn set_commands(&mut self, commands: Vec<String>) {
        self.commands = commands;
        self.is_stale = true;
    }

    /// Takes the lead's plan. Returns whether the roster will send it.
    pub(crate) fn set_lead_plan(&mut self, plan: &Plan) -> bool {
        self.lead.clone_from(&plan.entries);
        self.shown.is_some()
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.is_stale.then_some(self.may_send_at)
    }

    pub(crate) fn send_if_due(&mut self, stage: &mut Stage) {
        if self.deadline().is_none_or(|at| stage.now < at) {
            return;
        }
        self.may_send_at = stage.now.saturating_add(INTERVAL);
        self.send(stage);
    }

    /// Leaves the client with the lead's own plan, and the commands that still run.
    pub(crate) fn end_turn(&mut self, stage: &mut Stage) {
        self.children.clear();
        self.send(stage);
    }

    fn send(&mut self, stage: &mut Stage) {
        self.is_stale = false;
        let is_plain = self.children.is_empty() && self.commands.is_empty();
        let entries = (!is_plain).then(|| self.entries(stage));
        if self.shown != entries {
            let plan = Plan::new(entries.as_ref().unwrap_or(&self.lead).clone());
            stage.send(ROOT, SessionUpdate::Plan(plan));
            self.shown = entries;
        }
    }

    fn entries(&self, stage: &Stage) -> Vec<PlanEntry> {
        let mut entries = self.entries_of_children(stage);
        let commands = self.commands.iter().cloned();
        entries.extend(commands.map(|it| entry(it, PlanEntryStatus::InProgress)));
        entries.extend_from_slice(&self.lead);
        // Without a pending entry, Zed's header says "All Done".
        if (entries.iter()).all(|entry| entry.status != PlanEntryStatus::Pending) {
            let last = match self.children.is_empty() {
                true => "Stop the background commands",
                false => "Finish the turn",
            };
            entries.push(entry(last.into(), PlanEntryStatus::Pending));
        }
        entries
    }

    fn entries_of_children(&self, stage: &Stage) -> Vec<PlanEntry> {
        if self.children.is_empty() {
            return Vec::new();
        }
        let children = self.children.iter();
        let mut children: Vec<_> = children.map(|&it| (state_of(stage, it), it)).collect();
        children.sort_unstable();
        let counts = children.chunk_by(|a, b| a.0 == b.0);
        let counts: Vec<_> = counts
            .map(|same| format!("{} {}", same.len(), same[0].0.words()))
            .collect();
        let summary = format!("Subagents: {}", counts.join(", "));

        let mut entries = vec![entry(summary, PlanEntryStatus::InProgress)];
        children.truncate(MAX_CHILDREN);
        // A line that keeps its place is easier to follow.
        children.sort_by_key(|&(state, child)| (state != State::Waiting, child));
        entries.extend(children.iter().map(|&(state, it)| line(stage, it, state)));
        entries
    }
}

impl State {
    fn words(self) -> &'static str {
        match self {
            Self::Waiting => "waiting for you",
            Self::Running => "running",
            Self::Queued => "queued",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Done => "done",
        }
    }
}

fn state_of(stage: &Stage, child: AgentKey) -> State {
    let agent = &stage[child];
    match agent.task.outcome {
        Some(Outcome::Completed) => State::Done,
        Some(Outcome::Cancelled) => State::Stopped,
        Some(_) => State::Failed,
        None if agent.waits_for_user() => State::Waiting,
        None if agent.is_queued() => State::Queued,
        None => State::Running,
    }
}

fn line(stage: &Stage, child: AgentKey, state: State) -> PlanEntry {
    let agent = &stage[child];
    let (status, now) = match (state, agent.task.ending()) {
        (State::Done, _) => (PlanEntryStatus::Completed, "done".to_owned()),
        (_, Some(ending)) => (PlanEntryStatus::Completed, ending.to_owned()),
        (State::Queued, _) => (PlanEntryStatus::Pending, "queued".to_owned()),
        _ => {
            let activity = stage.activity(child).unwrap_or_else(|| "working".into());
            (PlanEntryStatus::InProgress, activity)
        }
    };
    // Zed cuts an entry at the panel's edge, and the activity must not be what is cut.
    let mut description = agent.task.description.clone();
    if let Some((end, _)) = description.char_indices().nth(MAX_DESCRIPTION_CHARS) {
        description.replace_range(end.., "…");
    }
    entry(format!("{} · {description} — {now}", agent.name), status)
}

fn entry(content: String, status: PlanEntryStatus) -> PlanEntry {
    PlanEntry::new(content, PlanEntryPriority::Medium, status)
}
