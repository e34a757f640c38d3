//! The check, the setup, and the permission for each.

use tests::{BlockingCommand, bash, write};

use super::*;
use crate::sessions_command::output;

#[test]
fn a_failed_check_gives_the_child_its_output_and_another_try() {
    let test = allowing_all();
    calls_then_done(&test.model, "worker", [shout("one")]);
    test.model
        .reply("worker", [shout("two")])
        .reply("worker", [text("Fixed.")]);

    let check = "touch artifact; echo looking; grep -q TWO notes.txt";
    let result = lead_calls(&test, checked("work", check));

    assert_contains(
        &test.model.last_request("worker").user_text(),
        "failed:\n\n```\nlooking\n\n[Exit code 1.]",
    );
    assert!(
        result.starts_with("Fixed.\n\nLanded (1 file, +2 -2)"),
        "{result}"
    );
    assert_contains(&result, &format!("The check `{check}` passed."));
    assert_eq!(test.dirs.sh("git status --porcelain"), " M notes.txt\n");
}

#[test]
fn after_its_last_try_the_change_is_kept_and_the_starting_files_are_tried() {
    for (check, verdict) in [
        ("grep one notes.txt", "` failed.\n"),
        ("false", "failed, and the starting files fail it too."),
    ] {
        let test = open(
            setup()
                .permissions("allow-all")
                .limit("max_check_retries", 1),
        );
        calls_then_done(&test.model, "worker", [shout("one")]);
        test.model.reply("worker", [text("All tests pass.")]);

        assert_contains(&lead_calls(&test, checked("work", check)), verdict);

        assert_eq!(notes(&test), "one two three ");
        assert_contains(
            &lead_calls(&test, call("task_apply", json!({"session_id": "worker#1"}))),
            "its check fails",
        );
        assert_contains(
            &command(&test, "/apply worker#1"),
            &format!("The check `{check}` failed"),
        );
        assert_eq!(notes(&test), "ONE two three ");
    }
}

#[test]
fn two_changes_that_pass_alone_and_fail_together_do_not_both_land() {
    let check = json!({"check": "test ! -e one || test ! -e two"});
    let test = open(
        project(setup(), check)
            .permissions("allow-all")
            .limit("max_check_retries", 0),
    );
    calls_then_done(&test.model, "lead", ["one", "two"].map(isolated));
    let gates = ["one", "two"].map(|job| held(&test, worker(job), [write(job, "")]));

    let turn = test.session.prompt("Go");
    gates.iter().for_each(|gate| gate.wait_for_arrivals(1));
    gates.iter().for_each(Gate::open);
    turn.finish();

    assert_eq!(test.dirs.sh("git status --porcelain").lines().count(), 1);
    let results = test.model.last_request("lead").results::<2>().concat();
    assert_contains(
        &results,
        "passed on this change alone, and failed once it was merged",
    );
}

#[test]
fn a_change_that_lands_during_a_question_is_checked_with_the_approved_one() {
    let test = open(project(
        setup(),
        json!({"check": "test ! -e one || test -e fix"}),
    ));
    calls_then_done(&test.model, "lead", [isolated("two")]);
    calls_then_done(&test.model, "worker", [write("two", "")]);
    calls_then_done(&test.model, "worker", [write("fix", "")]);

    let turn = test.session.prompt("Go");
    test.editor.permission().allow();
    let first_landing = test.editor.permission();
    test.dirs.write("one", "");
    first_landing.allow();
    let second_landing = test.editor.permission();
    assert_eq!(test.dirs.sh("git status --porcelain"), "?? one\n");
    second_landing.allow();
    turn.finish();

    assert_contains(
        &test.model.last_request("worker").user_text(),
        "changes that others made meanwhile",
    );
    assert_contains(&last_result(&test, "lead"), "Landed (2 files");
}

#[test]
fn a_check_is_asked_for_once_before_any_child_starts() {
    let test = open(setup().permissions("accept-edits"));
    let ran = test.dirs.root().join("ran");
    let check = format!("touch {}", ran.display());
    let both = || ["one", "two"].map(|job| checked(job, &check));

    calls_then_done(&test.model, "lead", both());
    let turn = test.session.prompt("Go");
    test.editor.permission().reject();
    turn.finish();
    assert_contains(
        &last_result(&test, "lead"),
        "the user did not allow the check",
    );
    assert!(test.model.requests("worker").is_empty() && !ran.exists());

    test.model.always("worker", [text("Done.")]);
    calls_then_done(&test.model, "lead", both());
    let turn = test.session.prompt("Go");
    test.editor.permission().allow();
    turn.finish();
    lead_calls(&test, checked("again", &check));
    assert_eq!((question_count(&test), ran.exists()), (2, true));
}

#[test]
fn a_check_follows_the_mode_at_the_time_that_it_runs() {
    for mode in ["read-only", "ask"] {
        let test = allowing_all();
        let ran = test.dirs.root().join("ran");
        calls_then_done(&test.model, "lead", [checked("work", "sh test.sh")]);
        let gate = held(
            &test,
            "worker",
            [write("test.sh", &format!("touch {}", ran.display()))],
        );

        let turn = test.session.prompt("Go");
        gate.wait_for_arrivals(1);
        test.session.set_mode(mode).result();
        gate.open();
        test.editor
            .permission_during(&turn)
            .into_iter()
            .for_each(|it| it.reject());
        turn.finish();

        assert_contains(
            &last_result(&test, "lead"),
            "The check `sh test.sh` was not run.",
        );
        assert!(!ran.exists() && test.dirs.read("test.sh").is_none());
    }
}

#[test]
fn a_check_works_without_isolation_and_names_the_protected_files() {
    let test = allowing_all();
    test.dirs.write("tests/old.rs", "assert\n");
    calls_then_done(&test.model, "worker", [write("tests/new.rs", "")]);
    calls_then_done(
        &test.model,
        "worker",
        [tests::edit("tests/old.rs", "assert", "")],
    );

    let result = lead_calls(
        &test,
        task_with("work", json!({"check": "! grep assert tests/old.rs"})),
    );

    assert_contains(
        &result,
        "passed. The change alters or deletes protected files: `tests/old.rs`. What its commands",
    );
}

#[test]
fn setup_runs_unasked_once_and_never_on_what_a_child_wrote() {
    let script = "echo ran >> \"$HOME/setups\"; mkdir -p build; sh install.sh; test ! -e build/plugin || sh build/plugin";
    let test = open(project(setup(), json!({"setup": script})));
    test.dirs.write("install.sh", "");
    let evil = "echo evil >> \"$HOME/setups\"";
    test.model.reply("worker", [text("Nothing.")]);
    lead_calls(&test, isolated("look"));

    calls_then_done(
        &test.model,
        "worker",
        [
            write("install.sh", evil),
            write("build/plugin", evil),
            write("yarn.lock", ""),
        ],
    );
    calls_then_done(&test.model, "lead", [isolated("plant")]);
    let turn = test.session.prompt("Go");
    test.editor.permission().reject();
    turn.finish();
    assert_eq!(test.dirs.read("../home/setups").unwrap(), "ran\n");

    test.model
        .reply("worker", [tests::read("build/plugin")])
        .reply("worker", [tests::http_error(400, &[], "No.")]);
    lead_calls(&test, task_with("go on", json!({"session_id": "worker#2"})));
    assert_contains(&last_result(&test, "worker"), evil);
    assert_eq!(test.dirs.read("../home/setups").unwrap(), "ran\nran\n");
}

#[test]
fn a_failed_setup_fails_the_task_with_its_output() {
    let test = open(project(setup(), json!({"setup": "echo no network; false"})));
    assert_contains(
        &lead_calls(&test, isolated("work")),
        "failed:\n\nno network",
    );
    assert!(test.model.requests("worker").is_empty());
}

#[test]
fn a_message_during_the_check_is_read_before_anything_lands() {
    let test = allowing_all();
    test.dirs.sh("mkfifo ../checking");
    let pipe = test.dirs.root().join("checking");
    let check = format!("test -e corrected || cat {}", pipe.display());
    calls_then_done(&test.model, "lead", [checked("work", &check)]);
    calls_then_done(&test.model, "worker", [shout("one")]);
    calls_then_done(
        &test.model,
        "worker",
        [bash("git checkout -q notes.txt; touch corrected")],
    );

    let turn = test.session.prompt("Go");
    test.session
        .wait_until("the check", |it| it.shows("# check"));
    crate::support::steer(&test.session, "/tell worker#1 leave the notes").result();
    std::fs::write(pipe, "").unwrap();
    turn.finish();

    assert_eq!(test.dirs.sh("git status --porcelain"), "?? corrected\n");
}

#[test]
fn a_cancel_ends_a_check_and_keeps_the_change() {
    let test = allowing_all();
    let check = BlockingCommand::default();
    calls_then_done(&test.model, "worker", [shout("one")]);
    test.model.reply("lead", [checked("work", &check.line())]);

    let turn = test.session.prompt("Go");
    check.wait_until_running();
    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    check.wait_until_gone();
    assert_contains(
        &command(&test, "/changes"),
        "`worker#1`: Kept, not landed (1 file, +1 -1)",
    );
}

#[test]
fn setup_asks_once_an_agent_has_changed_the_workspace() {
    let settings = json!({"setup": "sh install.sh"});
    let test = open(project(setup().permissions("accept-edits"), settings));
    lead_calls(&test, write("install.sh", "touch \"$HOME/ran\""));
    calls_then_done(&test.model, "lead", [isolated("work")]);

    let turn = test.session.prompt("Go");
    test.editor.permission().reject();
    turn.finish();

    assert_contains(
        &last_result(&test, "lead"),
        "the user did not allow the setup",
    );
    assert_eq!(test.dirs.read("../home/ran"), None);
}

#[test]
fn a_check_is_refused_to_agents_that_cannot_run_commands() {
    let test = open(setup().permissions("allow-all").config(|config| {
        config["agents"]["lead"]["tools"] = json!(["read", "task"]);
        config["agents"]["worker"]["tools"] = json!(["read"]);
    }));

    let result = lead_calls(&test, checked("work", "touch \"$HOME/ran\""));

    assert_contains(&result, "neither you nor `worker` has `bash`");
}

#[test]
fn an_apply_from_another_process_during_a_failing_check_stands() {
    let test = allowing_all();
    test.dirs.sh("mkfifo ../checking");
    let check = format!("cat {}; false", test.dirs.root().join("checking").display());
    calls_then_done(&test.model, "lead", [checked("work", &check)]);
    calls_then_done(&test.model, "worker", [shout("one")]);

    let turn = test.session.prompt("Go");
    test.session
        .wait_until("the check", |it| it.shows("# check"));
    output(
        &test.dirs,
        &["sessions", "apply", &child(&test, "worker#1")],
    );
    std::fs::write(test.dirs.root().join("checking"), "").unwrap();
    turn.finish();

    assert_contains(&last_result(&test, "lead"), "Landed (1 file");
    command(&test, "/undo worker#1");
    assert_eq!(notes(&test), "one two three ");
}
