//! What must hold after any run. The test editor has checked each message on the way:
//! that no request gets two replies, and that every card ends with its turn or its replay.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};
use tests::{Editor, Fixture, Mode, Row, Session, wait_until_none_left};

use super::user::{Sent, User};
use crate::support::{all_results, assert_contains, assert_lacks};

/// All that the log may hold.
const EXPECTED_WARNINGS: [&str; 3] = [
    "is designed for Zed editor clients only",
    "a permission request failed",
    // A slow machine can make any agent miss its two seconds.
    "an agent ignored its stop and was dropped",
];

/// By what can happen in a run, the number of runs in which it did.
pub(super) type Tally = BTreeMap<&'static str, usize>;

/// What can happen in a run, and the text that shows it.
const SIGNS: [(&str, &str); 9] = [
    ("landed files", "in the workspace: set-"),
    ("a message", "Message #"),
    ("a copy", "Copy the workspace"),
    ("a host", "Send the files to"),
    ("a failed check", "check failed"),
    ("a landing", "Landed ("),
    ("an undo", "Undid"),
    ("a budget", "the turn's budget"),
    ("the sandbox", "Read-only file system"),
];

pub(super) fn all_is_reached(tally: &Tally) {
    let reached = |(name, _): &(&str, &str)| {
        tally.contains_key(name) || *name == "the sandbox" && !*crate::trust::HAS_SANDBOX
    };
    assert!(SIGNS.iter().all(reached), "the runs reach only {tally:?}");
}

/// Shows that the runs reach what they are meant to.
pub(super) fn count(test: &Fixture, ending: &'static str, tally: &Mutex<Tally>) {
    let mut wire = Value::from(test.editor.received()).to_string();
    // Not every display mode shows a child's output.
    let requests = ["lead", "tester"]
        .into_iter()
        .flat_map(|it| test.model.requests(it));
    wire.extend(requests.map(|it| all_results(&it)));
    wire += &format!(
        "in the workspace: {}",
        test.dirs.sh("ls | grep set- || true")
    );
    let reached = SIGNS
        .into_iter()
        .filter(|it| wire.contains(it.1))
        .map(|it| it.0);
    let mut tally = tally.lock().expect("no panic holds it");
    reached
        .chain([ending])
        .for_each(|it| *tally.entry(it).or_default() += 1);
}

/// The server exits by itself unless it was killed, has logged no fault, and leaves no process.
pub(super) fn leaves_cleanly(test: &Fixture, editor: &Editor, was_killed: bool) {
    let exit = editor.quit();
    assert_eq!(exit.code, (!was_killed).then_some(0));
    let is_entry = |line: &&str| line.contains("WARN") || line.contains("ERROR");
    for line in exit.stderr.lines().filter(is_entry) {
        let is_expected = EXPECTED_WARNINGS.iter().any(|it| line.contains(it));
        assert!(is_expected, "the server logged: {line}");
    }
    assert_lacks(&exit.stderr, "panicked");
    wait_until_none_left(&test.dirs);
}

/// Loads every stored session into `editor`, and returns them.
/// They must show what `live_user` saw, if that user got every reply.
pub(super) fn replays(
    test: &Fixture,
    editor: &Editor,
    mode: Mode,
    live_user: Option<&User>,
) -> Vec<Session> {
    let list = editor.request("session/list", json!({})).result();
    let listed = list["sessions"].as_array().expect("a list").iter();
    let load = |it: &Value| test.load(editor, it["sessionId"].as_str().expect("an id"));
    let stored: Vec<_> = listed.map(load).collect();
    for session in &stored {
        for row in session.transcript().rows {
            assert_lacks(&row.title, "running elsewhere");
        }
    }
    if let (Mode::Zed, Some(child)) = (mode, editor.children().last()) {
        test.load(editor, &child.id);
    }
    if let Some(user) = live_user {
        nothing_is_lost(&user.sent, &stored);
        for session in stored.iter().filter(|it| saw_all_of(it, test, &user.sent)) {
            let live = test.editor.session(&session.id);
            assert_eq!(
                view(session, mode),
                view(&live, mode),
                "the replay of {}",
                session.id
            );
        }
    }
    stored
}

/// Each prompt that ran to its end is stored, unless its session was deleted.
fn nothing_is_lost(sent: &[Sent], stored: &[Session]) {
    for request in sent {
        let result = &request.reply.response()["result"];
        let session = stored.iter().find(|it| it.id == request.session);
        let deletes = |it: &Sent| it.method == "session/delete" && it.session == request.session;
        if deletes(request) && result.is_object() {
            assert!(session.is_none(), "{} was deleted", request.session);
        } else if result["stopReason"] == "end_turn" && !sent.iter().any(deletes) {
            let session = session.expect("a session with a turn is listed");
            assert_contains(&session.transcript().prompts, &request.text);
        }
    }
}

/// A fork starts with a history that the editor sees only by loading it.
fn saw_all_of(session: &Session, test: &Fixture, sent: &[Sent]) -> bool {
    let shows_it = |request: &Sent| {
        let result = &request.reply.response()["result"];
        match request.method {
            "session/new" => result["sessionId"] == session.id,
            "session/load" => request.session == session.id && result.is_object(),
            _ => false,
        }
    };
    session.id == test.session.id || sent.iter().any(shows_it)
}

fn view(session: &Session, mode: Mode) -> Value {
    let shown = session.transcript();
    let row = |row: &Row| format!("{}: {}", row.status, row.title);
    // Only a replay has a row for a turn that failed. Live, the prompt's response says that.
    let rows = shown.rows.iter().map(row);
    let rows: Vec<_> = rows.filter(|it| !it.starts_with("failed: ⚠")).collect();
    let speech = [shown.text, shown.thoughts];
    match mode {
        Mode::Legacy => json!([rows, speech.map(|it| word_counts(&it))]),
        _ => json!([rows, speech]),
    }
}

/// The store joins each child's deltas, so in `legacy` the text of parallel children may
/// come in another order when replayed, and so under other headers.
fn word_counts(text: &str) -> Value {
    let lines = text.lines().filter(|line| !line.starts_with("**`"));
    let words = lines.flat_map(|line| line.split(|it: char| !it.is_alphanumeric()));
    let mut counts = BTreeMap::<_, usize>::new();
    for word in words.filter(|word| !word.is_empty()) {
        *counts.entry(word).or_default() += 1;
    }
    json!(counts)
}
