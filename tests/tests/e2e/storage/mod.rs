//! Stored sessions: reopening, kills, several servers, and files that cannot be used.

#![cfg(test)]

mod catalog;
mod failures;
pub(crate) mod format;
mod kills;
mod replay;
mod sharing;
mod size;
mod zed_children;

use serde_json::{Value, json};
use tests::{Editor, Fixture, Mode, Row, Session, Step, call, text};

use crate::support::{calls_then_done, lead_delegates, split_result};

/// Runs a turn in which the lead says `answer`.
#[track_caller]
fn chat(test: &Fixture, session: &Session, prompt: &str, answer: &str) {
    test.model.reply(("lead", prompt), [text(answer)]);
    session.prompt(prompt).finish();
}

/// Runs a turn in which a worker says `answer`, and returns that child's id.
#[track_caller]
fn delegate(test: &Fixture, answer: &str) -> String {
    lead_delegates(&test.model);
    test.model.reply("worker", [text(answer)]);
    test.session.prompt("Go").finish();
    let [result] = test.model.last_request("lead").results();
    split_result(&result).1.to_owned()
}

fn script_a_follow_up(test: &Fixture, child: &str, answer: &str) {
    calls_then_done(&test.model, "lead", [follow_up(child)]);
    test.model.reply("worker", [text(answer)]);
}

fn follow_up(child: &str) -> Step {
    call(
        "task",
        json!({"agent": "worker", "prompt": "Again", "description": "again", "session_id": child}),
    )
}

#[track_caller]
fn listed_ids(editor: &Editor) -> Vec<Value> {
    let list = editor.request("session/list", json!({})).result();
    let sessions = list["sessions"].as_array().unwrap().iter();
    sessions.map(|it| it["sessionId"].clone()).collect()
}

/// What an editor shows of a session and its children, without ids. `child` opens one.
fn view(session: &Session, child: &dyn Fn(&str) -> Session) -> Value {
    let shown = session.transcript();
    let row = |row: &Row| json!({"title": without_duration(&row.title), "status": row.status, "content": row.fields["content"]});
    let children = shown.children().into_iter().map(|id| {
        let child_session = child(&id);
        let mut view = view(&child_session, child);
        view["task"] = child_session.transcript().prompts.into();
        view
    });
    json!({
        "text": shown.text,
        "thoughts": shown.thoughts,
        "state": shown.state,
        "rows": shown.rows.iter().map(row).collect::<Value>(),
        "children": children.collect::<Value>(),
    })
}

/// A task takes another time in each recording.
fn without_duration(title: &str) -> String {
    let parts = title.split('(').map(|part| match part.split_once('s') {
        Some((seconds, rest)) if seconds.parse::<f64>().is_ok() => rest,
        _ => part,
    });
    parts.collect::<Vec<_>>().join("(")
}

/// The same for a session that is loaded now, in `zed` mode with each of its children.
fn loaded_view(test: &Fixture, editor: &Editor, mode: Mode, id: &str) -> Value {
    view(&test.load(editor, id), &|id| match mode {
        Mode::Zed => test.load(editor, id),
        _ => editor.session(id),
    })
}
