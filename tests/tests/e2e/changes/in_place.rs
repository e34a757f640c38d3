//! The changes of agents that are not isolated.

use tests::{Capability, DiskHabits, bash, task, write};

use super::*;
use crate::external_support::{delegate, open_with, prompted};

#[test]
fn edits_are_recorded_without_git_and_undone_alone() {
    let test = allowing_all();
    test.dirs.sh("mv ../programs/git ../git");
    calls_then_done(
        &test.model,
        "worker",
        [
            shout("one"),
            write("a/new.txt", "new\n"),
            bash("touch unknown"),
        ],
    );
    let result = lead_calls(&test, task("worker", "work"));
    assert_contains(
        &result,
        "Edited in place (2 files, +2 -1):\n- `a/new.txt` +1 -0\n- `notes.txt` +1 -1",
    );
    assert_contains(&result, "What its commands changed is unknown.");
    lead_calls(&test, shout("three"));
    assert!(!test.dirs.data_dir().join("changes/projects").exists());
    assert_contains(&refusal(&test, "/undo worker#1"), "install git 2.38");
    test.dirs.sh("mv ../git ../programs/git");

    assert_contains(
        &command(&test, "/undo worker#1"),
        "what commands changed is unknown",
    );

    assert_eq!(notes(&test), "one two THREE ");
    assert_eq!(test.dirs.sh("ls"), "notes.txt\nunknown\n");
    assert_contains(&command(&test, "/diff worker#1"), "-one\n+ONE\n");
    command(&test, "/apply worker#1");
    assert_eq!(notes(&test), "ONE two THREE ");
}

#[test]
fn undo_takes_out_a_turns_edits_and_landings_in_their_order_and_then_the_turn_before() {
    let test = allowing_all();
    lead_calls(&test, shout("three"));
    let respell = |old, new| tests::edit("notes.txt", old, new);
    test.model
        .reply("lead", [respell("one", "uno"), write("x.log", "ignored\n")])
        .reply("lead", [isolated("work")]);
    calls_then_done(&test.model, "worker", [respell("uno", "eins")]);
    lead_calls(&test, respell("eins", "yksi"));
    assert_eq!(notes(&test), "yksi two THREE ");
    command(&test, "/changes");

    command(&test, "/undo");
    assert_eq!(
        (&*notes(&test), test.dirs.read("x.log")),
        ("one two THREE ", None)
    );
    command(&test, "/undo");
    assert_eq!(notes(&test), "one two three ");
    assert_contains(&refusal(&test, "/undo"), "no change is on record");
}

#[test]
fn an_undo_keeps_the_unsaved_text_that_an_edit_has_saved() {
    let test = open(setup().permissions("allow-all").offering(Capability::Fs));
    test.editor.use_disk(DiskHabits {
        read: str::to_owned,
        write: |_, new| new.to_owned(),
    });
    test.editor.set_buffer(
        test.dirs.path("notes.txt"),
        &NOTES.replace("three", "typed"),
    );
    lead_calls(&test, shout("one"));

    command(&test, "/undo");

    assert_eq!(notes(&test), "one two typed ");
}

#[test]
fn an_external_agents_reported_edits_are_undone() {
    let (test, agent) = open_with(setup(), json!({}));
    test.dirs.write("notes.txt", NOTES);
    test.dirs.write("old.txt", "old\n");
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let edit = |path: &str, status: &str, old: Option<&str>, new: &str| {
        let diff = json!({"type": "diff", "path": path, "oldText": old, "newText": new});
        json!({"sessionUpdate": "tool_call", "toolCallId": path, "title": format!("Change {path}"), "kind": "edit", "status": status, "content": [diff]})
    };
    // It tells of one edit afterwards, and only of the lines. It calls an overwritten file new.
    test.dirs.write("notes.txt", &NOTES.replace("two", "TWO"));
    child.update(edit("notes.txt", "completed", Some("two"), "TWO"));
    child.update(edit("old.txt", "pending", None, "new\n"));
    test.session
        .wait_until("the row", |it| it.shows("Change old.txt"));
    test.dirs.write("old.txt", "new\n");
    child.update(edit("old.txt", "completed", None, "new\n"));
    child.finish("Done.");
    turn.finish();

    command(&test, "/undo other#1");

    assert_eq!(notes(&test), "one two three ");
    assert_eq!(test.dirs.read("old.txt").unwrap(), "old\n");
}
