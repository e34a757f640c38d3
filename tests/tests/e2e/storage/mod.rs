//! Stored sessions: reopening, kills, several servers, and files that cannot be used.

mod catalog;
mod failures;
mod format;
mod kills;
mod replay;
mod sharing;
mod zed_children;

use serde_json::{Value, json};
use tests::{Editor, Mode, Row, Scene, Session, text};

/// Runs a turn in which the lead says `answer`.
#[track_caller]
fn chat(scene: &Scene, session: &Session, prompt: &str, answer: &str) {
    scene.model.reply(("lead", prompt), [text(answer)]);
    session.prompt(prompt).finish();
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
    let row = |row: &Row| json!({"title": row.title, "status": row.status, "content": row.fields["content"]});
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

/// The same for a session that is loaded now, in `zed` mode with each of its children.
fn loaded_view(scene: &Scene, editor: &Editor, mode: Mode, id: &str) -> Value {
    view(&scene.load(editor, id), &|id| match mode {
        Mode::Zed => scene.load(editor, id),
        _ => editor.session(id),
    })
}
