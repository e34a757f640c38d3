//! Lays the tree out as lines of text. The time and the size are arguments.

use std::time::Duration;

use acp_schema::{ContentBlock, StopReason, ToolCall, ToolCallContent, ToolCallStatus, ToolKind};
use console::{Alignment, measure_text_width, pad_str};

use super::tree::{Activity, AgentId, AgentNode, AgentOutcome, LEAD, RunState, Tree};
use crate::cli::terminal::text::{self, duration, fit, one_line};
use crate::cli::terminal::{Size, paint};
use crate::text::display::counted;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const SPIN_MILLIS: u128 = 80;
const TIME_WIDTH: usize = 6;
const GAP: &str = "  ";
/// A description cut shorter than this says nothing, and is left out.
const MIN_DESCRIPTION_WIDTH: usize = 12;

struct TreeRow {
    /// The branch, the state's icon and the name.
    head: String,
    time: String,
    description: String,
    status: String,
    ended: bool,
}

/// One line for each agent, as far as `size` has room.
pub(in crate::cli) fn tree(tree: &Tree, now: Duration, size: Size) -> Vec<String> {
    let agents = text::branches(&LEAD, &|&id| tree.agent(id).children.iter().collect());
    let mut rows = agents
        .iter()
        .map(|(branch, id)| row(tree, **id, branch, now))
        .collect();
    let hidden = shorten(&mut rows, size.height);

    let widest = |column: fn(&TreeRow) -> &str| {
        let widths = rows.iter().map(|row| measure_text_width(column(row)));
        widths.max().unwrap_or(0)
    };
    let head_width = widest(|row| &row.head).min(size.width / 2);
    let room = size
        .width
        .saturating_sub(head_width + TIME_WIDTH + 3 * GAP.len());
    let description_width = match room / 2 {
        ..MIN_DESCRIPTION_WIDTH => 0,
        half => widest(|row| &row.description).min(half),
    };

    let mut lines = Vec::new();
    for row in &rows {
        let time = paint(format!("{:>TIME_WIDTH$}", row.time)).dim();
        let mut line = format!("{}{GAP}{time}{GAP}", cell(&row.head, head_width));
        if description_width > 0 {
            line.extend([&cell(&row.description, description_width), GAP]);
        }
        lines.push(line + &row.status);
    }
    if hidden > 0 {
        lines.push(paint(format!("… and {hidden} more")).dim().to_string());
    }
    lines.truncate(size.height);
    let fitted = lines.iter().map(|line| fit(line, size.width).into_owned());
    fitted.collect()
}

/// How a task ended, as words that follow the agent's name.
pub(in crate::cli) fn outcome(outcome: &AgentOutcome) -> String {
    match outcome {
        Ok(StopReason::EndTurn) => "done".into(),
        Ok(StopReason::Cancelled) => "cancelled".into(),
        Ok(StopReason::MaxTokens) => "stopped at the token limit".into(),
        Ok(StopReason::MaxTurnRequests) => "stopped at the budget or the step limit".into(),
        Ok(StopReason::Refusal) => "refused".into(),
        Ok(_) => "stopped".into(),
        Err(reason) => format!("failed: {}", one_line(reason)),
    }
}

/// What a call does. A command's title is the bare command, which would run into the words around it.
pub(in crate::cli) fn title(call: &ToolCall) -> String {
    match call.kind {
        ToolKind::Execute => format!("Run `{}`", one_line(&call.title)),
        _ => one_line(&call.title),
    }
}

/// The last line of a call's text: the latest output, or the reason for a failure.
pub(super) fn last_line(call: &ToolCall) -> Option<&str> {
    call.content.iter().rev().find_map(|item| match item {
        ToolCallContent::Content(item) if let ContentBlock::Text(content) = &item.content => {
            let mut lines = content.text.lines();
            lines.rfind(|line| !line.trim().trim_matches('`').is_empty())
        }
        _ => None,
    })
}

fn row(tree: &Tree, id: AgentId, branch: &str, now: Duration) -> TreeRow {
    let agent = tree.agent(id);
    let (branch, name) = (paint(branch).dim(), paint(one_line(&agent.label)).bold());
    TreeRow {
        head: format!("{branch}{} {name}", icon(&agent.state, now)),
        time: match agent.state {
            RunState::Queued => String::new(),
            _ => duration(agent.elapsed(now)),
        },
        description: one_line(&agent.description),
        status: paint(status(tree, id)).dim().to_string(),
        ended: agent.has_ended(),
    }
}

/// Drops rows, ended agents first, to fit `height` with a summary line. Returns how many.
fn shorten(rows: &mut Vec<TreeRow>, height: usize) -> usize {
    let all = rows.len();
    if all > height {
        let kept = height.saturating_sub(1).max(1);
        while rows.len() > kept {
            let last_ended = rows.iter().rposition(|row| row.ended);
            rows.remove(last_ended.unwrap_or(rows.len() - 1));
        }
    }
    all - rows.len()
}

fn cell(text: &str, width: usize) -> String {
    pad_str(&fit(text, width), width, Alignment::Left, None).into_owned()
}

fn icon(state: &RunState, now: Duration) -> impl std::fmt::Display {
    let turns = (now.as_millis() / SPIN_MILLIS) as usize;
    match state {
        RunState::Queued => paint('·').dim(),
        RunState::Running => paint(SPINNER[turns % SPINNER.len()]).cyan(),
        RunState::NeedsPermission => paint('?').yellow(),
        RunState::Ended(Ok(StopReason::EndTurn)) => paint('✓').green(),
        RunState::Ended(Ok(StopReason::Cancelled)) => paint('-').yellow(),
        RunState::Ended(_) => paint('✗').red(),
    }
}

fn status(tree: &Tree, id: AgentId) -> String {
    let agent = tree.agent(id);
    // The command's last line gives the total.
    let usage = agent.usage.summary().filter(|_| id != LEAD);
    match &agent.state {
        RunState::Queued => "queued".into(),
        RunState::Running => activity(tree, agent),
        RunState::NeedsPermission => "waiting for permission".into(),
        RunState::Ended(ended @ Ok(_)) => {
            let calls = (agent.call_count > 0).then(|| counted(agent.call_count, "tool call"));
            let parts = [Some(outcome(ended)), usage.as_deref().map(one_line), calls];
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        }
        // The command's last line gives the lead's reason in full.
        RunState::Ended(Err(_)) if id == LEAD => "failed".into(),
        RunState::Ended(ended) => outcome(ended),
    }
}

fn activity(tree: &Tree, agent: &AgentNode) -> String {
    let children = agent.children.iter();
    let busy = children.filter(|&&id| !tree.agent(id).has_ended()).count();
    match (&agent.open_calls[..], agent.activity) {
        ([call], _)
            if call.kind == ToolKind::Execute && call.status == ToolCallStatus::InProgress =>
        {
            let output = last_line(call).filter(|line| *line != call.title);
            title(call) + &output.map_or_else(String::new, |line| format!(" › {}", one_line(line)))
        }
        ([call], _) => title(call),
        ([call, rest @ ..], _) => format!("{} (+{})", title(call), rest.len()),
        ([], Activity::Thinking) => "thinking".into(),
        ([], Activity::Writing) => "writing".into(),
        ([], Activity::Working) if busy > 0 => format!("waiting for {}", counted(busy, "subagent")),
        ([], Activity::Working) => "working".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::turn::tree::tests::busy_tree;

    fn draw(width: usize, height: usize) -> Vec<String> {
        let lines = tree(&busy_tree(), Duration::from_secs(5), Size { width, height });
        let plain = |line: &String| console::strip_ansi_codes(line).into_owned();
        lines.iter().map(plain).collect()
    }

    #[test]
    fn agents_nest_with_their_state_time_and_activity() {
        let expected = [
            "⠹ lead                5.0s                  waiting for 2 subagents",
            "├─ ✓ explorer#1       2.0s  Map it          done, 1.5k tokens, 0.25 USD",
            "├─ ⠹ worker#1         4.0s  Fix the parser  Read ␛[2J日本語.md",
            "│  └─ ✗ explorer#2    1.0s  Find uses       failed: no key",
            "└─ · worker#2               Test it         queued",
        ];
        assert_eq!(draw(80, 24), expected);
    }

    #[test]
    fn a_small_terminal_keeps_the_work_in_progress() {
        let expected = [
            "⠹ lead           5.0s  waiting for 2 su…",
            "├─ ⠹ worker#1    4.0s  Read ␛[2J日本語.…",
            "└─ · worker#2          queued",
            "… and 2 more",
        ];
        assert_eq!(draw(40, 4), expected);
    }

    #[test]
    fn it_fits_any_size() {
        for (width, height) in (0..80).flat_map(|width| (0..7).map(move |height| (width, height))) {
            let lines = draw(width, height);
            let fits = |line: &String| measure_text_width(line) <= width;
            assert!(lines.len() <= height && lines.iter().all(fits), "{lines:?}");
        }
    }
}
