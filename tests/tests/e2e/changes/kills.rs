//! SIGKILL during a task and during a landing.

use tests::{Mode, bash};

use super::*;
use crate::command_line::start;
use crate::sessions_command::output;

const CHANGE: &str = "echo more >> notes.txt; rm gone/file; mkdir new; echo a > new/a; echo b > z";
const FILES: &str = "find . -name .git -prune -o -type f -exec cksum {} + | sort";

/// A workspace in which `worker#1` has a kept change of four files.
fn with_kept_change() -> Fixture {
    let test = allowing_all();
    test.dirs.write("gone/file", "gone\n");
    test.model
        .reply("worker", [bash(CHANGE)])
        .reply("worker", [tests::http_error(400, &[], "No.")]);
    lead_calls(&test, isolated("work"));
    test
}

/// Puts a `git` on the server's PATH that first runs `script`.
fn wrap_git(dirs: &TestDirs, script: &str) {
    let real = dirs.sh("command -v git");
    dirs.write(
        "../wrapper",
        &format!("#!/bin/sh\n{script}\nexec {} \"$@\"\n", real.trim()),
    );
    dirs.sh("rm ../programs/git; cp ../wrapper ../programs/git; chmod +x ../programs/git");
}

/// A landing runs git before each file that it writes, so this reaches every step.
#[test]
fn a_kill_at_each_step_of_a_landing_leaves_all_of_it_or_none() {
    let test = with_kept_change();
    let (dirs, worker) = (&test.dirs, &*child(&test, "worker#1"));
    let none = dirs.sh(FILES);
    let all = dirs.sh(&format!(
        "cp -R . ../expected; cd ../expected; {CHANGE}; {FILES}"
    ));
    let (calls, mut halves) = (dirs.root().join("calls").display().to_string(), 0);

    for step in 1.. {
        wrap_git(
            dirs,
            &format!(
                "echo >> {calls}; test $(wc -l < {calls}) -lt {step} || {{ kill -9 $PPID; exit 1; }}"
            ),
        );
        dirs.write(&calls, "");
        let exit = start(dirs, &["sessions", "apply", worker]).exit();
        wrap_git(dirs, "");
        if exit.code == Some(0) {
            break;
        }
        assert_eq!(exit.code, None, "step {step}: {exit:?}");
        halves += usize::from(dirs.sh(FILES) != none);

        assert_contains(
            &output(dirs, &["sessions", "show", worker]),
            "Kept, not landed",
        );
        assert_eq!(dirs.sh(FILES), none, "step {step}");
    }

    assert_eq!((dirs.sh(FILES), halves), (all, 3));
}

#[test]
fn recovery_leaves_a_file_that_was_edited_since_and_says_so() {
    let test = with_kept_change();
    let (dirs, worker) = (&test.dirs, &*child(&test, "worker#1"));
    let notes = dirs.path("notes.txt").display().to_string();
    wrap_git(
        dirs,
        &format!("grep -q more {notes} && {{ kill -9 $PPID; exit 1; }}"),
    );
    assert_eq!(
        start(dirs, &["sessions", "apply", worker]).exit().code,
        None
    );
    wrap_git(dirs, "");
    dirs.write("notes.txt", "mine\n");

    let answer = command(&test, "/changes");

    assert_contains(
        &answer,
        "These were edited since, and are left as they are: `notes.txt`.",
    );
    assert_eq!(
        dirs.sh("cat notes.txt gone/file; ls -A"),
        "mine\ngone\n.git\n.gitignore\ngone\nnotes.txt\n"
    );
}

#[test]
fn a_write_that_fails_is_rolled_back_at_once() {
    let test = with_kept_change();
    let none = test.dirs.sh(FILES);
    let blob = test.dirs.sh("echo b | git hash-object --stdin");
    wrap_git(
        &test.dirs,
        &format!(
            "case \"$*\" in *{}) echo No space left >&2; exit 1; esac",
            blob.trim()
        ),
    );

    assert_contains(&refusal(&test, "/apply worker#1"), "No space left");

    assert_eq!(test.dirs.sh(FILES), none);
}

#[test]
fn the_work_of_a_child_whose_server_is_killed_is_kept_and_can_be_continued() {
    let mut test = allowing_all();
    test.model.reply("lead", [isolated("work")]);
    let gate = held(&test, "worker", [text("Editing."), shout("one")]);
    let _turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    test.wait_until_stored("Editing.");
    test.editor.kill();

    (test.editor, test.session) = test.reopen(Mode::ToolBox);
    test.session.set_mode("allow-all").result();
    assert_contains(
        &output(&test.dirs, &["sessions", "diff", &child(&test, "worker#1")]),
        "+ONE",
    );
    test.model
        .reply("worker", [text("Done.")])
        .reply("lead", [text("Done.")]);
    test.session.prompt("/continue").finish();

    assert_eq!(notes(&test), "ONE two three ");
}
