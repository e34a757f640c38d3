//! Several servers on one database.

use std::sync::Barrier;
use std::thread;

use serde_json::json;
use tests::{Editor, Gate, Mode, Part, text, write};

use super::{chat, listed_ids};
use crate::support::{assert_contains, assert_lacks, lead_delegates, setup};

in_every_mode!(a_second_server_waits_its_turn_and_then_catches_up);

/// The harness refuses a load that leaves a row or a child running.
fn a_second_server_waits_its_turn_and_then_catches_up(mode: Mode) {
    let test = setup().open();
    lead_delegates(&test.model);
    test.model
        .reply("worker", [text("Early."), write("a.txt", "a")])
        .reply("worker", [text("Late.")]);
    let turn = test.session.prompt("Go");
    let permission = test.editor.permission();
    test.wait_until_stored("Early.");

    let (editor, session) = test.reopen(mode);
    session
        .transcript()
        .row("running elsewhere. What is stored");
    let child = session.transcript().children().pop().map(|id| match mode {
        Mode::Zed => test.load(&editor, &id),
        _ => editor.session(&id),
    });
    assert_contains(
        &session.prompt("Me too").error().message,
        "running a turn elsewhere",
    );
    assert_eq!(listed_ids(&editor), [&*session.id]);

    permission.allow();
    turn.finish();
    chat(&test, &session, "And now?", "Now yes.");

    let request = test.model.last_request("lead");
    assert_eq!(request.user_text(), "Go\nAnd now?");
    assert!(request.parts.contains(&Part::Assistant("Done.".into())));
    let shown = child.as_ref().unwrap_or(&session).transcript();
    assert!(shown.shows("Late."));
    assert!(
        !shown.statuses().contains(&"failed"),
        "{:?}",
        shown.statuses()
    );
    assert!(session.transcript().text.ends_with("Done.Now yes."));
    assert_lacks(&json!(editor.received()).to_string(), "nterrupted");

    chat(&test, &test.session, "Back here", "Good.");
    assert!(
        test.session
            .transcript()
            .text
            .ends_with("Done.Now yes.Good.")
    );
}

#[test]
fn a_running_session_cannot_be_deleted_from_elsewhere_until_its_server_dies() {
    let test = setup().open();
    test.model
        .reply("lead", [text("Hm."), Gate::closed().wait_here()]);
    let _turn = test.session.prompt("Go");
    test.wait_until_stored("Hm.");
    let (_watcher, watched) = test.reopen(Mode::ToolBox);
    let editor = test.another_editor(Mode::ToolBox);
    let delete = || {
        editor
            .session(&watched.id)
            .request("session/delete", json!({}))
    };

    assert_contains(&delete().error().message, "elsewhere");
    test.editor.kill();
    chat(&test, &watched, "Mine now", "Yes.");
    watched.transcript().row("Interrupted");
    delete().result();

    assert_contains(&watched.prompt("Still there?").error().message, "deleted");
}

#[test]
fn eight_servers_that_start_together_on_a_new_database_lose_no_turn() {
    let (model, dirs) = setup().prepare();
    let piece = "0123456789".repeat(1000);
    model.always("lead", vec![text(&piece); 30]);
    let editors = [(); 8].map(|()| Editor::start(&mut dirs.command(), &[]));
    let start = Barrier::new(editors.len());

    thread::scope(|threads| {
        for editor in &editors {
            threads.spawn(|| {
                start.wait();
                let session = editor.new_session(&dirs.workspace());
                session.prompt("One.").finish();
                session.prompt("Two.").finish();
                editor.kill();
            });
        }
    });

    let editor = Editor::start(&mut dirs.command(), &[]);
    let ids = listed_ids(&editor);
    assert_eq!(ids.len(), 8);
    for id in ids {
        let session = editor.session(id.as_str().unwrap());
        session.load(&dirs.workspace()).result();
        let shown = session.transcript();
        assert_eq!(
            (&*shown.prompts, shown.text.len()),
            ("One.Two.", 60 * piece.len())
        );
    }
}

#[test]
fn a_cancel_is_answered_while_the_database_is_busy_and_is_saved_afterwards() {
    let test = crate::support::setup().open();
    let gate = Gate::closed();
    test.model.reply("lead", [text("Half"), gate.wait_here()]);
    let turn = test.session.prompt("Go");
    test.session.wait_for_text("Half");
    let other = rusqlite::Connection::open(test.dirs.database()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    test.session.cancel();

    // Had the turn waited, it would fail after ten seconds.
    assert_eq!(turn.stop_reason(), "cancelled");
    drop(other);
    super::chat(&test, &test.session, "Again", " Whole.");
    let (_editor, session) = test.reopen(Mode::ToolBox);
    assert_eq!(session.transcript().text, "Half Whole.");
}
