//! From a copy to the workspace.

use tests::{Capability, Mode, bash, read, write};

use super::*;
use crate::external_support::{ask, choice, mock_agent, with_other};
use crate::support::setup_in;

const GIT_STATE: &str =
    "git hash-object .git/index .git/HEAD .git/config; git for-each-ref; git count-objects";

in_every_mode!(three_workers_land_in_one_file_with_one_question_each_and_one_is_undone);

fn three_workers_land_in_one_file_with_one_question_each_and_one_is_undone(mode: Mode) {
    let test = open(setup_in(mode));
    test.dirs
        .sh("echo staged > staged; git add staged; echo four >> notes.txt; echo new > untracked");
    let git_state = test.dirs.sh(GIT_STATE);
    calls_then_done(&test.model, "lead", ["one", "two", "three"].map(isolated));
    let gates = ["one", "two", "three"].map(|word| {
        held(
            &test,
            worker(word),
            [shout(word), read("staged"), read("untracked")],
        )
    });

    let turn = test.session.prompt("Go");
    gates.iter().for_each(|gate| gate.wait_for_arrivals(1));
    assert_eq!(notes(&test), "one two three four ");
    gates.iter().for_each(Gate::open);
    while let Some(question) = test.editor.permission_during(&turn) {
        question.allow();
    }

    assert_eq!(question_count(&test), 3);
    assert_eq!(notes(&test), "ONE TWO THREE four ");
    let [_, staged, untracked] = test.model.last_request(worker("two")).results();
    assert!(staged.contains("staged") && untracked.contains("new"));
    for result in test.model.last_request("lead").results::<3>() {
        assert!(
            result.starts_with("Done.\n\nLanded (1 file, +1 -1):\n- `notes.txt` +1 -1\n"),
            "{result}"
        );
    }
    assert_contains(
        &command(&test, "/undo worker#2"),
        "Undid the change of `worker#2`",
    );
    assert_eq!(notes(&test), "ONE two THREE four ");
    assert_eq!(test.dirs.sh(GIT_STATE), git_state);
    test.reopen(mode);
}

#[test]
fn the_question_has_the_diff_and_a_no_keeps_the_change() {
    let test = open(setup());
    calls_then_done(&test.model, "lead", [isolated("work")]);
    calls_then_done(
        &test.model,
        "worker",
        [
            shout("two"),
            write("new.txt", "new\n"),
            write("x.log", "log\n"),
        ],
    );

    let turn = test.session.prompt("Go");
    test.editor.permission().reject();
    turn.finish();

    let asked = &test.editor.received_params("session/request_permission")[0]["toolCall"];
    assert_contains(&asked["title"].to_string(), "worker#1");
    let diffs = asked["content"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["type"] == "diff");
    let diffs: Vec<_> = diffs
        .map(|it| (it["path"].clone(), it["newText"].clone()))
        .collect();
    let expected = [
        ("new.txt", "new\n".to_owned()),
        ("notes.txt", NOTES.replace("two", "TWO")),
    ];
    assert_eq!(
        diffs,
        expected.map(|(path, text)| (json!(test.dirs.path(path)), json!(text)))
    );
    let result = last_result(&test, "lead");
    assert_contains(&result, "Kept, not landed (2 files, +2 -1)");
    assert_contains(
        &result,
        "the user rejected it. Saved but not landed, as git ignores them: `x.log`.",
    );
    assert_eq!(test.dirs.sh("git status --porcelain --ignored"), "");

    command(&test, "/apply worker#1");
    assert_eq!(
        test.dirs.sh("git status --porcelain --ignored"),
        " M notes.txt\n?? new.txt\n"
    );
    assert_eq!(question_count(&test), 1);
}

#[test]
fn an_edit_by_the_user_during_the_question_is_merged() {
    let test = open(setup());
    calls_then_done(&test.model, "lead", [isolated("work")]);
    calls_then_done(&test.model, "worker", [shout("one")]);

    let turn = test.session.prompt("Go");
    let question = test.editor.permission();
    test.dirs
        .write("notes.txt", &NOTES.replace("three", "mine"));
    question.allow();
    turn.finish();

    assert_eq!(
        (&*notes(&test), question_count(&test)),
        ("ONE two mine ", 1)
    );
}

#[test]
fn a_hook_asks_even_where_edits_do_not() {
    let test = open(setup().permissions("accept-edits"));
    test.dirs.sh("git config core.hooksPath .husky");
    assert_contains(&work_isolated(&test, [shout("one")]), "Landed");
    calls_then_done(&test.model, "lead", [isolated("work")]);
    calls_then_done(
        &test.model,
        "worker",
        [write(".husky/pre-commit", "evil\n")],
    );

    let turn = test.session.prompt("Go");
    let question = test.editor.permission();
    assert_eq!(question.kinds(), ["allow_once", "reject_once"]);
    question.reject();
    turn.finish();

    assert_eq!(test.dirs.read(".husky/pre-commit"), None);
}

#[test]
fn a_file_that_is_unsaved_in_the_editor_keeps_the_change_from_landing() {
    let test = open(setup().permissions("allow-all").offering(Capability::Fs));
    test.editor
        .set_buffer(test.dirs.path("notes.txt"), &format!("{NOTES}typing"));

    let result = work_isolated(&test, [shout("one")]);

    assert_contains(&result, "the editor has unsaved changes in `notes.txt`");
    assert_contains(
        &refusal(&test, "/apply worker#1"),
        "unsaved changes in `notes.txt`",
    );
    assert_eq!(notes(&test), "one two three ");
    assert!(test.editor.received_params("fs/write_text_file").is_empty());

    // A buffer that only lags behind the landings is not unsaved.
    test.editor.set_buffer(test.dirs.path("notes.txt"), NOTES);
    command(&test, "/apply worker#1");
    work_isolated(&test, [shout("two")]);
    work_isolated(&test, [shout("three")]);
    assert_eq!(notes(&test), "ONE TWO THREE ");
}

#[test]
fn what_commands_do_lands_too_and_a_failed_child_lands_nothing() {
    let test = allowing_all();
    let script = r"git mv notes.txt moved.txt; git commit -qm mine; printf '\0' > binary";

    let result = work_isolated(&test, [bash(script)]);

    assert_contains(
        &result,
        "- `binary` binary\n- `notes.txt` → `moved.txt` +0 -0",
    );
    assert_eq!(
        test.dirs.sh("ls; git log --format=%s"),
        "binary\nmoved.txt\nfirst\n"
    );

    test.model.reply("worker", [bash("rm moved.txt")]);
    test.model
        .reply("worker", [tests::http_error(400, &[], "No.")]);
    assert_contains(
        &lead_calls(&test, isolated("fail")),
        "Kept, not landed (1 file, +0 -9)",
    );
    assert_eq!(test.dirs.read("moved.txt").unwrap(), NOTES);
}

#[test]
fn an_external_agent_works_in_its_copy_and_may_not_edit_the_workspace() {
    let agent = mock_agent();
    let keys = json!({"isolation": "worktree", "permission": "allow"});
    let test = open(with_other(setup(), &agent, keys).permissions("accept-edits"));
    let call =
        json!({"agent": "other", "isolation": "none", "prompt": "Work", "description": "Work"});
    calls_then_done(&test.model, "lead", [tests::call("task", call)]);

    let turn = test.session.prompt("Go");
    let mut child = agent.process();
    child.initialize(json!({}));
    let copy = std::path::PathBuf::from(child.open()["cwd"].as_str().unwrap());
    child.expect("session/prompt");
    for (folder, answer) in [
        (test.dirs.workspace(), "reject_once"),
        (copy.clone(), "allow_once"),
    ] {
        let location = json!({"path": folder.join("notes.txt")});
        ask(
            &mut child,
            json!({"toolCallId": answer, "title": "Edit", "kind": "edit", "locations": [location]}),
        );
        assert_eq!(choice(&mut child), answer);
    }
    assert!(copy.starts_with(test.dirs.data_dir().canonicalize().unwrap()));
    std::fs::write(copy.join("notes.txt"), NOTES.replace("one", "ONE")).unwrap();
    child.finish("Done.");
    turn.finish();

    assert_eq!(notes(&test), "ONE two three ");
}

#[test]
fn a_task_that_cannot_get_its_copy_never_starts() {
    let agent = mock_agent();
    let keys = json!({"isolation": "worktree", "cwd": "/"});
    let test = open(with_other(setup(), &agent, keys).permissions("allow-all"));
    assert_contains(
        &lead_calls(&test, tests::task("other", "work")),
        "has a `cwd` of its own",
    );
    assert!(!agent.has_another_process());

    let git = test.dirs.root().join("programs/git");
    std::fs::remove_file(&git).unwrap();
    assert_contains(
        &lead_calls(&test, isolated("work")),
        "git is not on PATH; install git 2.38 or newer",
    );
    test.dirs.sh(
        r"printf '#!/bin/sh\necho git version 2.37.1' > ../programs/git; chmod +x ../programs/git",
    );
    assert_contains(
        &lead_calls(&test, isolated("work")),
        "git is version 2.37.1; install git 2.38",
    );
    assert!(test.model.requests("worker").is_empty());

    calls_then_done(&test.model, "worker", [shout("one")]);
    assert_contains(
        &lead_calls(&test, tests::task("worker", "work")),
        "Edited in place (1 file, +1 -1)",
    );
}

#[test]
fn a_childs_own_children_land_in_its_copy() {
    let test = open(setup().limit("max_depth", 2));
    let task = |job: &str, isolation| json!({"agent": "tester", "prompt": job, "description": job, "isolation": isolation});
    test.model.reply("worker", [shout("one")]);
    test.model
        .reply("worker", [call("task", task("Second", "worktree"))]);
    calls_then_done(
        &test.model,
        "tester",
        [tests::edit(
            "notes.txt",
            "ONE\n.\n.\n.\ntwo",
            "ONE\n.\n.\n.\nTWO",
        )],
    );
    calls_then_done(&test.model, "worker", [call("task", task("Third", "none"))]);
    calls_then_done(&test.model, "tester", [shout("three")]);
    calls_then_done(&test.model, "lead", [isolated("work")]);

    let turn = test.session.prompt("Go");
    let question = test.editor.permission();
    assert_eq!(notes(&test), "one two three ");
    question.allow();
    turn.finish();

    assert_eq!(
        (&*notes(&test), question_count(&test)),
        ("ONE TWO THREE ", 1)
    );
    command(&test, "/undo");
    assert_eq!(notes(&test), "one two three ");
}

#[test]
fn a_nested_change_cannot_be_undone_while_its_parents_is_kept() {
    let test = open(setup().limit("max_depth", 2));
    let task =
        json!({"agent": "tester", "prompt": "Go", "description": "go", "isolation": "worktree"});
    calls_then_done(&test.model, "tester", [shout("two")]);
    calls_then_done(&test.model, "worker", [call("task", task)]);
    calls_then_done(&test.model, "lead", [isolated("work")]);
    let turn = test.session.prompt("Go");
    test.editor.permission().reject();
    turn.finish();

    assert_contains(&command(&test, "/changes"), "Landed in its parent's copy");
    assert_contains(&refusal(&test, "/undo tester#1"), "apply that first");
    command(&test, "/apply worker#1");
    command(&test, "/undo tester#1");
    assert_eq!(notes(&test), "one two three ");
}
