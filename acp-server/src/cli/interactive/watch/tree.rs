//! The upper half of `watch`: a line for each agent.

use std::time::{Duration, SystemTime};

use acp_schema::{SessionId, ToolCallStatus};
use console::{Alignment, measure_text_width, pad_str};
use event_converter::{Outcome, is_queued_call};

use super::running::{Running, Watched};
use crate::cli::sessions::transcript::{StoredTurn, TurnEntry};
use crate::cli::sessions::{lookup, status};
use crate::cli::terminal::text::{self, one_line};
use crate::cli::terminal::{Size, paint};
use crate::cli::turn::draw;

/// One line of the tree.
pub(super) struct Agent<'a> {
    watched: &'a Watched,
    branch: String,
    pub(super) turn: &'a StoredTurn,
}

/// Names an agent's turn or task from one update to the next.
#[derive(PartialEq, Eq)]
pub(super) struct AgentKey {
    pub(super) root: SessionId,
    pub(super) session: SessionId,
    started_at: SystemTime,
}

impl Agent<'_> {
    pub(super) fn key(&self) -> AgentKey {
        AgentKey {
            root: self.watched.session.id.clone(),
            session: self.turn.session_id.clone(),
            started_at: self.turn.started_at,
        }
    }

    pub(super) fn is_lead(&self) -> bool {
        self.branch.is_empty()
    }
}

/// The running sessions come first. Of the others, only the first and `open` show their children.
pub(super) fn agents<'a>(running: &'a Running, open: Option<&SessionId>) -> Vec<Agent<'a>> {
    let sessions = running.sessions.iter().rev();
    let mut trees: Vec<_> = sessions.filter_map(|it| Some((it, it.turn()?))).collect();
    trees.sort_by_key(|(_, turn)| turn.outcome.is_some());
    let rows = trees
        .into_iter()
        .enumerate()
        .flat_map(|(index, (watched, turn))| {
            let is_open = index == 0 || turn.outcome.is_none() || open == Some(&watched.session.id);
            let rows = text::branches(turn, &|turn| tasks_of(turn).filter(|_| is_open).collect());
            rows.into_iter().map(move |(branch, turn)| Agent {
                watched,
                branch,
                turn,
            })
        });
    rows.collect()
}

fn tasks_of(turn: &StoredTurn) -> impl Iterator<Item = &StoredTurn> {
    turn.entries.iter().filter_map(|entry| match entry {
        TurnEntry::Task(task) => Some(&**task),
        _ => None,
    })
}

/// The part of the tree around the selected agent, with a heading above each session.
pub(super) fn rows(agents: &[Agent<'_>], selected: usize, size: Size) -> Vec<String> {
    let head = |it: &Agent<'_>| format!("{}{}", it.branch, one_line(it.turn.name()));
    let widest = agents.iter().map(|it| measure_text_width(&head(it))).max();
    let head_width = widest.unwrap_or(0).min(size.width / 2);
    let (mut rows, mut selected_row) = (Vec::new(), 0);
    for (index, agent) in agents.iter().enumerate() {
        let (session, turn) = (&agent.watched.session, agent.turn);
        if agent.is_lead() {
            let (id, folder) = (lookup::short(&session.id), text::path(&session.setup.cwd));
            let title = paint(one_line(status::title(session))).bold();
            rows.push(format!(
                "{title}  {}",
                paint(format!("{id} in {folder}")).dim()
            ));
        }
        let head = head(agent);
        let head = pad_str(&head, head_width, Alignment::Left, Some("…"));
        let head = match index == selected {
            true => format!("▸ {}", paint(head).reverse()),
            false => format!("  {head}"),
        };
        selected_row = if index == selected {
            rows.len()
        } else {
            selected_row
        };
        let details = [
            turn.usage.summary(),
            turn.description.clone(),
            activity(turn),
        ];
        let details: Vec<_> = details.into_iter().flatten().collect();
        let details = paint(one_line(&details.join(" · "))).dim();
        rows.push(format!(
            "{head}  {} {:>6}  {details}",
            state(turn),
            time(turn)
        ));
    }
    if rows.len() <= size.height {
        return rows;
    }
    let height = size.height.saturating_sub(1).max(1);
    let first = (selected_row + 1).saturating_sub(height);
    let more = format!(
        "  {first} above, {} below; Tab goes to the next session",
        rows.len() - first - height
    );
    let shown = rows.into_iter().skip(first).take(height);
    shown.chain([paint(more).dim().to_string()]).collect()
}

fn state(turn: &StoredTurn) -> String {
    let is_queued = matches!(turn.entries.last(), Some(TurnEntry::Call(call))
        if is_queued_call(&call.tool_call_id.0) && call.status == ToolCallStatus::InProgress);
    let word = |word: &str| paint(format!("{word:<9}"));
    let state = match &turn.outcome {
        None if !turn.questions.is_empty() => word("asking").yellow(),
        None if is_queued => word("queued").dim(),
        None => word("running").cyan(),
        Some(Outcome::Completed) => word(turn.status()).green(),
        Some(Outcome::Cancelled) => word(turn.status()).yellow(),
        Some(_) => word(turn.status()).red(),
    };
    state.to_string()
}

fn time(turn: &StoredTurn) -> String {
    let running = turn.started_at.elapsed().unwrap_or_default().as_secs();
    match turn.outcome {
        None if running < 60 => format!("{running}s"),
        None => text::duration(Duration::from_secs(running)),
        Some(_) => text::duration(turn.duration),
    }
}

/// The open call of an agent that is running.
fn activity(turn: &StoredTurn) -> Option<String> {
    match turn.entries.last().filter(|_| turn.outcome.is_none())? {
        TurnEntry::Call(call)
            if !matches!(
                call.status,
                ToolCallStatus::Completed | ToolCallStatus::Failed
            ) =>
        {
            Some(draw::title(call))
        }
        _ => None,
    }
}
