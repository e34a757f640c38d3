//! More work for a child whose change has not landed.

use tests::{bash, read, write};

use super::*;

/// A turn in which the user and `worker#1` both change the line "one".
fn conflict(test: &Fixture) {
    calls_then_done(&test.model, "lead", [isolated("work")]);
    let gate = held(test, "worker", [shout("one"), write("new.txt", "new\n")]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    test.dirs.write("notes.txt", &NOTES.replace("one", "mine"));
    gate.open();
    turn.finish();
}

#[test]
fn a_conflict_changes_nothing_and_a_follow_up_resolves_it_in_the_same_copy() {
    let test = allowing_all();
    conflict(&test);
    assert_contains(
        &last_result(&test, "lead"),
        "it conflicts with other changes in `notes.txt`",
    );
    assert_contains(
        &refusal(&test, "/apply worker#1"),
        "conflicts with other changes in `notes.txt`",
    );

    calls_then_done(&test.model, "worker", [read("notes.txt")]);
    assert_contains(
        &lead_calls(&test, follow_up("look")),
        "conflict markers are left in `notes.txt`",
    );
    assert_contains(&last_result(&test, "worker"), "<<<<<<< ");
    assert_contains(&refusal(&test, "/apply worker#1"), "conflict markers");
    assert_eq!(
        (&*notes(&test), test.dirs.read("new.txt")),
        ("mine two three ", None)
    );

    calls_then_done(
        &test.model,
        "worker",
        [write("notes.txt", &NOTES.replace("one", "MINE"))],
    );
    assert_contains(
        &lead_calls(&test, follow_up("resolve")),
        "Landed (2 files, +2 -1)",
    );
    assert_eq!(notes(&test), "MINE two three ");
    let requests = test.model.requests("worker");
    assert!(
        requests
            .iter()
            .all(|it| it.system() == requests[0].system())
    );
    assert_eq!(command(&test, "/changes").matches("worker#1").count(), 1);
}

#[test]
fn a_follow_up_after_a_landing_is_a_second_change_and_one_undo_takes_out_both() {
    let test = allowing_all();
    work_isolated(&test, [shout("one")]);
    calls_then_done(
        &test.model,
        "worker",
        [tests::edit("notes.txt", "ONE", "One")],
    );
    assert_contains(
        &lead_calls(&test, follow_up("more")),
        "Landed (1 file, +1 -1)",
    );

    command(&test, "/undo worker#1");
    assert_eq!(notes(&test), "one two three ");
    command(&test, "/apply worker#1");
    assert_eq!(notes(&test), "One two three ");
    command(&test, "/undo");
    assert_eq!(notes(&test), "one two three ");
}

#[test]
fn continue_gives_a_stopped_child_its_files_back_and_a_queued_one_its_copy_and_check() {
    let test = open(setup().permissions("allow-all").limit("max_concurrent", 1));
    test.model.reply(
        "lead",
        [isolated("one"), checked("two", "grep TWO notes.txt")],
    );
    let gate = held(&test, worker("one"), [shout("one")]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
    assert_eq!(notes(&test), "one two three ");

    test.model.reply(worker("one"), [text("Done.")]);
    held(&test, worker("two"), [shout("two")]).open();
    test.model.reply("lead", [text("Done.")]);
    test.session.prompt("/continue").finish();

    assert_eq!(notes(&test), "ONE TWO three ");
    assert_contains(
        &command(&test, "/changes worker#2"),
        "Landed (1 file, +1 -1):\n- `notes.txt` +1 -1\n\nThe check `grep TWO notes.txt` passed.",
    );
}

#[test]
fn a_follow_up_waits_while_another_task_has_its_copy() {
    let test = allowing_all();
    held(&test, worker("first"), [bash("echo $PWD")]).open();
    lead_calls(&test, isolated("first"));
    let gate = held(&test, worker("other"), [shout("two")]);
    let started = Gate::closed();
    test.model.reply(
        "lead",
        [task_with(
            "other",
            json!({"isolation": "worktree", "background": true}),
        )],
    );
    calls_then_done(
        &test.model,
        "lead",
        [started.wait_here(), follow_up("more")],
    );
    test.model.reply("lead", [text("All done.")]);
    held(&test, worker("first"), [bash("echo $PWD")]).open();

    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    started.open();
    test.session
        .wait_until("the wait", |it| it.shows("Wait for its copy"));
    gate.open();
    turn.finish();

    let [first, second] = test.model.last_request(worker("first")).results();
    assert_eq!(first, second);
}

#[test]
fn a_conflict_without_markers_is_named_and_the_earlier_change_stays_on_record() {
    let test = allowing_all();
    calls_then_done(&test.model, "lead", [isolated("work")]);
    let gate = held(
        &test,
        "worker",
        [write("logo.bin", "\0childs"), shout("one")],
    );
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    test.dirs.write("logo.bin", "\0mine");
    gate.open();
    turn.finish();

    test.model.reply("worker", [text("Nothing.")]);
    let result = lead_calls(&test, follow_up("resolve"));

    assert_contains(
        &test.model.last_request("worker").user_text(),
        "no marker can show",
    );
    assert_contains(
        &result,
        "Its earlier change to `logo.bin` could not be merged.",
    );
    assert_contains(
        &command(&test, "/changes"),
        "may lack its change to `logo.bin`",
    );
    assert_eq!(test.dirs.read("logo.bin").unwrap(), "\0mine");
}
