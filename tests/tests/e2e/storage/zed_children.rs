//! In `zed` mode, a child is a session that the editor may load and close.

use serde_json::json;
use tests::{Gate, Mode, text, write};

use super::{delegate, listed_ids, script_a_follow_up};
use crate::support::{lead_delegates, setup_in};

#[test]
fn a_reopened_card_names_its_child_which_loads_any_number_of_times() {
    let test = setup_in(Mode::Zed).open();
    let child = delegate(&test, "Did it.");

    let (editor, session) = test.reopen(Mode::Zed);
    assert_eq!(
        session.transcript().row("worker").fields["_meta"]["subagent_session_id"],
        child
    );
    let updates = editor.received_params("session/update");
    assert!(updates.iter().all(|it| it["sessionId"] == session.id));

    let without_the_root = test.another_editor(Mode::Zed);
    for editor in [&editor, &editor, &without_the_root] {
        let loaded = test.load(editor, &child);
        let shown = loaded.transcript();
        assert_eq!(
            (&*shown.prompts, &*shown.text),
            ("Please do the job", "Did it.")
        );
        assert_eq!(loaded.prompt("Psst").error().code, -32602);
    }
}

#[test]
fn only_the_first_card_of_a_child_makes_zed_load_it() {
    let test = setup_in(Mode::Zed).open();
    let child = delegate(&test, "First.");
    script_a_follow_up(&test, &child, "Second.");
    test.session.prompt("More").finish();

    let (_editor, session) = test.reopen(Mode::Zed);
    let rows = session.transcript().rows;
    let has_key = |row: &tests::Row| row.fields["_meta"]["subagent_session_id"].is_string();
    assert_eq!(rows.iter().map(has_key).collect::<Vec<_>>(), [true, false]);
    assert!(rows[1].text().ends_with("Second."));
}

/// Zed loses the commands that come before it has built a loaded thread's view.
#[test]
fn the_commands_come_again_when_the_editor_lists_sessions_after_a_load() {
    let test = setup_in(Mode::Zed).open();
    delegate(&test, "Did it.");
    let (editor, session) = test.reopen(Mode::Zed);
    let times_sent =
        |shown: &tests::Transcript| shown.updates_of("available_commands_update").len();
    session.wait_until("the commands", |shown| times_sent(shown) == 1);

    listed_ids(&editor);

    assert_eq!(times_sent(&session.transcript()), 2);
}

/// CLOSE-001, for a child.
#[test]
fn a_running_child_gets_its_own_updates_and_requests_only_while_it_is_loaded() {
    let test = setup_in(Mode::Zed).open();
    let [first, second] = [Gate::closed(), Gate::closed()];
    lead_delegates(&test.model);
    test.model
        .reply(
            "worker",
            [
                text("One. "),
                first.wait_here(),
                text("Two. "),
                write("a", "a"),
            ],
        )
        .reply(
            "worker",
            [
                text("Three. "),
                second.wait_here(),
                text("Four. "),
                write("b", "b"),
            ],
        )
        .reply("worker", [text("Five.")]);
    let turn = test.session.prompt("Go");
    let child = test.session.child("do the job");
    child.wait_for_text("One. ");

    test.load(&test.editor, &child.id);
    first.open();
    let permission = test.editor.permission();
    assert_eq!(permission.session_id, child.id);
    permission.allow();
    child.wait_for_text("One. Two. Three. ");

    assert_eq!(child.close().result(), json!({}));
    let at_close = test.editor.received_params("session/update").len();
    second.open();
    let permission = test.editor.permission();
    assert_eq!(permission.session_id, test.session.id);
    permission.allow();
    turn.finish();
    assert!(child.transcript().updates.is_empty());
    let updates = test.editor.received_params("session/update");
    let after_close: Vec<_> = updates[at_close..]
        .iter()
        .map(|it| &it["sessionId"])
        .collect();
    assert!(!after_close.is_empty());
    assert!(
        after_close.iter().all(|id| **id == test.session.id),
        "{after_close:?}"
    );

    let shown = test.load(&test.editor, &child.id).transcript();
    assert_eq!(shown.text, "One. Two. Three. Four. Five.");
    assert_eq!(shown.statuses(), ["completed", "completed"]);
}
