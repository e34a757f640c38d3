//! `acp-server sessions export`, a turn at a time, and its JSON.

use std::io::{self, Write};

use acp_schema::{ToolCall, ToolCallContent};
use serde_json::{Value, json};
use session_manager::{Store, StoredSession};

use super::transcript::{StoredTurn, TranscriptBuilder, TurnEntry, block_text};
use super::{markdown, status};
use crate::cli::args::ExportFormat;
use crate::cli::json;
use crate::cli::output::{Result, Stdout};

/// Rises only when a key is removed or changes its meaning.
const JSON_VERSION: u32 = 1;

pub(super) async fn export(
    store: &Store,
    session: &StoredSession,
    format: ExportFormat,
    out: &mut Stdout,
) -> Result {
    match format {
        ExportFormat::Markdown => {
            out.write_all(markdown::heading(session).as_bytes())?;
            let write = |number, turn: StoredTurn| write!(out, "{}", markdown::turn(number, &turn));
            for_each_turn(store, session, write).await
        }
        ExportFormat::Json => {
            let summary = json::text(&status::summary(session));
            write!(
                out,
                r#"{{"version":{JSON_VERSION},"session":{summary},"turns":["#
            )?;
            let write = |number, turn: StoredTurn| {
                let comma = if number == 1 { "" } else { "," };
                write!(out, "{comma}\n{}", json::text(&turn_json(&turn)))
            };
            for_each_turn(store, session, write).await?;
            Ok(writeln!(out, "\n]}}")?)
        }
    }
}

async fn for_each_turn(
    store: &Store,
    session: &StoredSession,
    mut write: impl FnMut(usize, StoredTurn) -> io::Result<()>,
) -> Result {
    let (mut history, mut transcript) =
        (store.history(&session.id), TranscriptBuilder::of(session));
    let mut number = 0;
    let mut write = |turn| {
        number += 1;
        write(number, turn)
    };
    while let Some(page) = history.next_page().await? {
        (page.into_iter())
            .filter_map(|stored| transcript.push(stored.event, stored.at))
            .try_for_each(&mut write)?;
    }
    Ok(transcript.finish().map_or(Ok(()), write)?)
}

fn turn_json(turn: &StoredTurn) -> Value {
    json!({
        "session_id": turn.session_id,
        "agent": turn.agent,
        "description": turn.description,
        "prompt": turn.prompt,
        "started_at": json::time(turn.started_at),
        "duration_ms": json::millis(turn.duration),
        "status": status::key(turn.status()),
        "error": status::error(turn.outcome.as_ref()),
        "usage": json::usage(&turn.usage),
        "entries": turn.entries.iter().map(entry_json).collect::<Value>(),
    })
}

fn entry_json(entry: &TurnEntry) -> Value {
    match entry {
        TurnEntry::Text(text) => json!({"type": "text", "text": text}),
        TurnEntry::Thought(text) => json!({"type": "thought", "text": text}),
        TurnEntry::Notice(text) => json!({"type": "notice", "text": text}),
        TurnEntry::Plan(plan) => {
            let steps = plan.entries.iter();
            let steps = steps.map(|step| json!({"text": step.content, "status": step.status}));
            json!({"type": "plan", "steps": steps.collect::<Value>()})
        }
        TurnEntry::Call(call) => call_json(call),
        TurnEntry::Task(task) => json!({"type": "task", "task": turn_json(task)}),
    }
}

fn call_json(call: &ToolCall) -> Value {
    let content = call.content.iter().filter_map(|item| match item {
        ToolCallContent::Content(item) => {
            Some(json!({"type": "text", "text": block_text(&item.content)}))
        }
        ToolCallContent::Diff(diff) => Some(json!({
            "type": "diff",
            "path": diff.path.to_string_lossy(),
            "old_text": diff.old_text,
            "new_text": diff.new_text,
        })),
        _ => None,
    });
    json!({
        "type": "tool_call",
        "title": call.title,
        "kind": call.kind,
        "status": call.status,
        "input": call.raw_input,
        "output": call.raw_output,
        "content": content.collect::<Value>(),
    })
}
