//! The lower half of `watch`: one agent's transcript, or its changes to files.

use acp_schema::{PlanEntryStatus, ToolCall, ToolCallContent, ToolCallStatus, ToolKind};
use event_converter::Outcome;

use crate::cli::interactive::markdown;
use crate::cli::sessions::transcript::{StoredTurn, TurnEntry};
use crate::cli::terminal::paint;
use crate::cli::terminal::text::{one_line, printable};
use crate::cli::turn::{draw, question};

/// Of a longer text, only the end is shown.
const MAX_TEXT_BYTES: usize = 64 * 1024;
const MAX_OUTPUT_ROWS: usize = 5;

/// At least the last `count` rows of the transcript, if it has that many.
pub(super) fn transcript(turn: &StoredTurn, width: usize, count: usize) -> Vec<String> {
    let ending = turn.outcome.iter().filter(|it| **it != Outcome::Completed);
    let blocks = (ending.map(|outcome| quoted("", &outcome.to_string(), width)))
        .chain(turn.entries.iter().rev().map(|it| entry(it, width)))
        .chain(std::iter::once_with(|| quoted("› ", &turn.prompt, width)));
    let mut rows = Vec::new();
    for block in blocks {
        rows.extend(block.into_iter().rev());
        if rows.len() >= count {
            break;
        }
    }
    rows.reverse();
    rows
}

/// Each change that a tool of the agent, or of a descendant, has made in this turn or task.
pub(super) fn changes(turn: &StoredTurn) -> Vec<String> {
    let rows = turn.entries.iter().flat_map(|entry| match entry {
        TurnEntry::Call(call) if call.status == ToolCallStatus::Completed => {
            let diffs = call
                .content
                .iter()
                .filter(|it| matches!(it, ToolCallContent::Diff(_)));
            diffs.flat_map(question::content).collect()
        }
        TurnEntry::Task(task) => changes(task),
        _ => Vec::new(),
    });
    rows.collect()
}

fn entry(entry: &TurnEntry, width: usize) -> Vec<String> {
    let dim = |rows: Vec<String>| {
        rows.into_iter()
            .map(|row| paint(row).dim().to_string())
            .collect()
    };
    match entry {
        TurnEntry::Text(text) => markdown::render(end_of(text), width),
        TurnEntry::Thought(text) => dim(quoted("∴ ", text, width)),
        TurnEntry::Notice(text) => dim(quoted("⚠ ", text, width)),
        TurnEntry::Message(message) => quoted(
            "› ",
            &format!("From the {}: {}", message.from.name(), message.text()),
            width,
        ),
        TurnEntry::Plan(plan) => (plan.entries.iter())
            .map(|step| {
                let mark = if step.status == PlanEntryStatus::Completed {
                    '☑'
                } else {
                    '☐'
                };
                format!("{mark} {}", one_line(&step.content))
            })
            .collect(),
        TurnEntry::Call(call) => tool_call(call),
        TurnEntry::Task(task) => {
            let description = task.description.as_deref().unwrap_or_default();
            vec![one_line(&format!(
                "↳ {}: {description} ({})",
                task.name(),
                task.status()
            ))]
        }
    }
}

fn tool_call(call: &ToolCall) -> Vec<String> {
    let mark = match call.status {
        ToolCallStatus::Completed => paint('✓').green(),
        ToolCallStatus::Failed => paint('✗').red(),
        _ => paint('…').cyan(),
    };
    let mut rows = vec![format!("{mark} {}", draw::title(call))];
    if call.status == ToolCallStatus::Failed
        || (call.kind, call.status) == (ToolKind::Execute, ToolCallStatus::Completed)
    {
        let output: Vec<_> = call.content.iter().flat_map(question::content).collect();
        let last = &output[output.len().saturating_sub(MAX_OUTPUT_ROWS)..];
        rows.extend(
            last.iter()
                .map(|line| paint(format!("  {line}")).dim().to_string()),
        );
    }
    rows
}

fn quoted(mark: &str, text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width.max(10))
        .initial_indent(mark)
        .subsequent_indent("  ");
    let text = printable(end_of(text).trim());
    textwrap::wrap(&text, options)
        .into_iter()
        .map(Into::into)
        .collect()
}

fn end_of(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_TEXT_BYTES))..]
}
