//! In `zed` mode, a child is a session that the editor may load and close.

use tests::{Gate, Mode, text, write};

use super::delegate;
use crate::support::{lead_delegates, setup_in};

#[test]
fn a_reopened_card_names_its_child_which_loads_any_number_of_times() {
    let scene = setup_in(Mode::Zed).open();
    let child = delegate(&scene, "Did it.");

    let (editor, session) = scene.reopen(Mode::Zed);
    assert_eq!(
        session.transcript().row("worker").fields["_meta"]["subagent_session_id"],
        child
    );
    let updates = editor.received_params("session/update");
    assert!(updates.iter().all(|it| it["sessionId"] == session.id));

    let without_the_root = scene.another_editor(Mode::Zed);
    for editor in [&editor, &editor, &without_the_root] {
        let loaded = scene.load(editor, &child);
        let shown = loaded.transcript();
        assert_eq!(
            (&*shown.prompts, &*shown.text),
            ("Please do the job", "Did it.")
        );
        assert_eq!(loaded.prompt("Psst").error().code, -32602);
    }
}

/// CLOSE-001, for a child.
#[test]
fn a_running_child_gets_its_own_updates_and_requests_only_while_it_is_loaded() {
    let scene = setup_in(Mode::Zed).open();
    let [first, second] = [Gate::closed(), Gate::closed()];
    lead_delegates(&scene.model);
    scene
        .model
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
    let turn = scene.session.prompt("Go");
    let child = scene.session.child("do the job");
    child.wait_for_text("One. ");

    scene.load(&scene.editor, &child.id);
    first.open();
    let permission = scene.editor.permission();
    assert_eq!(permission.session_id, child.id);
    permission.allow();
    child.wait_for_text("One. Two. Three. ");

    child.close().result();
    second.open();
    let permission = scene.editor.permission();
    assert_eq!(permission.session_id, scene.session.id);
    permission.allow();
    turn.finish();
    assert!(child.transcript().updates.is_empty());

    let shown = scene.load(&scene.editor, &child.id).transcript();
    assert_eq!(shown.text, "One. Two. Three. Four. Five.");
    assert_eq!(shown.statuses(), ["completed", "completed"]);
}
