//! `acp-server sessions export`, a turn at a time, and its JSON.

use std::io::Write;

use acp_schema::{ToolCall, ToolCallContent};
use serde_json::{Value, json};
use session_manager::Store;

use super::transcript::{StoredTurn, TranscriptBuilder, TurnEntry, block_text};
use super::{lookup, markdown, status};
use crate::cli::json;
use crate::cli::output::{Result, Stdout};

/// Rises only when a key is removed or changes its meaning.
const JSON_VERSION: u32 = 1;

pub(super) async fn export(store: &Store, id: &str, is_json: bool, out: &mut Stdout) -> Result {
    let session = &lookup::find(store, id).await?;
    if is_json {
        let summary = json::text(&status::summary(session));
        let start = format!(r#"{{"version":{JSON_VERSION},"session":{summary},"turns":["#);
        out.write_all(start.as_bytes())?;
    } else {
        out.write_all(markdown::heading(session).as_bytes())?;
    }
    let mut number = 0;
    let mut write = |turn: StoredTurn| {
        number += 1;
        let comma = if number == 1 { "" } else { "," };
        match is_json {
            true => write!(out, "{comma}\n{}", json::text(&turn_json(&turn))),
            false => write!(out, "{}", markdown::turn(number, &turn)),
        }
    };
    let mut history = store.history(&session.id);
    let mut builder = TranscriptBuilder::new(&session.id, &session.setup.agent, &session.root_id);
    while let Some(page) = history.next_page().await? {
        (page.into_iter())
            .filter_map(|stored| builder.push(stored.event, stored.at))
            .try_for_each(&mut write)?;
    }
    builder.unfinished.map(write).transpose()?;
    Ok(out.write_all(if is_json { b"\n]}\n" } else { b"" })?)
}

fn turn_json(turn: &StoredTurn) -> Value {
    json!({
        "session_id": turn.session_id,
        "agent": turn.agent,
        "label": turn.label,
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
        TurnEntry::Message(message) => {
            json!({"type": "message", "from": message.from.name(), "text": message.text()})
        }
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
