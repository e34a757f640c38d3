//! Commands, in a local shell and as an editor runs them.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tests::{BlockingCommand, bash, wait_until_none_left};

use super::rig::{MAX_OUTPUT_BYTES, Rig, ZED};

const ENDED: &str = "early\n\n[Background processes were ended with the command.";

#[test]
fn output_and_endings_are_reported() {
    let rig = Rig::new("allow-all").with("f", "here");
    for (command, text, is_error) in [
        ("cat f", "here", false),
        ("echo 1; echo 2 >&2; echo 3", "1\n2\n3", false),
        ("cat", "[No output. Exit code 0.]", false),
        ("(: </dev/tty) 2>/dev/null || echo none", "none", false),
        (r"printf '\033[1ma\033[0m\r\n\377\0'", "a\n??", false),
        ("echo a; exit 3", "a\n\n[Exit code 3.]", true),
        ("exec >&- 2>&-; exit 4", "[Exit code 4.]", true),
        ("kill -9 $$", "[Killed by signal 9.]", true),
        (" ", "The command is empty.", true),
    ] {
        let output = rig.call(bash(command));
        assert_eq!((output.text.as_str(), output.is_error), (text, is_error));
    }
    rig.call(bash("a\0")).assert_error("Could not start");
}

#[test]
fn long_output_keeps_its_start_and_end_and_is_saved_until_the_session_closes() {
    let rig = Rig::new("allow-all");
    let outcome = rig.call(bash("seq 500000"));
    let text = outcome.success();
    assert!(text.starts_with("1\n2\n") && text.contains("bytes left out"));
    assert!(text.len() < MAX_OUTPUT_BYTES + 200);
    let (_, note) = text
        .split_once("\n500000\n\n[All of the output is in ")
        .unwrap();
    let (path, _) = note.split_once(',').unwrap();
    let all: String = (1..=500_000).map(|it| format!("{it}\n")).collect();
    assert!(rig.text(path) == all);

    rig.test.session.set_mode("read-only").result();
    let found = rig.call(super::grep("^250000$", path, ""));
    assert_eq!(found.success(), format!("{path}:250000:250000"));
    rig.test.session.close().result();
    assert!(!rig.path(path).exists());
}

/// A grandchild that ignores SIGTERM, and holds the pipe of `lifeline` open until it dies.
fn grandchild(lifeline: &BlockingCommand) -> String {
    let pipe = lifeline.pipe().display();
    format!("echo early; trap '' TERM; exec 3>'{pipe}'; sleep 60 & :")
}

#[test]
fn a_background_process_neither_hangs_nor_outlives_the_call() {
    for redirection in ["", "echo early; exec >log 2>&1; "] {
        let (rig, lifeline) = (Rig::new("allow-all"), BlockingCommand::default());
        let outcome = rig.call(bash(&format!("{redirection}{}", grandchild(&lifeline))));
        assert!(outcome.success().starts_with(ENDED), "{}", outcome.text);
        lifeline.wait_until_gone();
    }
}

#[test]
fn git_opens_no_editor() {
    let rig = Rig::new("allow-all");
    let git = "git -c user.name=a -c user.email=a@b -c core.editor='sleep 60; :'";
    let outcome = rig.call(bash(&format!("git init -q; {git} commit --allow-empty")));
    outcome.assert_error("empty commit message");
}

/// Runs what the editor is asked to run, with an input that never ends.
fn as_the_editor_would(command: &str) -> (Rig, Child) {
    let rig = Rig::with_editor(ZED, "allow-all");
    rig.test.editor.set_terminal_outcome("", 0);
    rig.call(bash(command));
    let asked = rig.test.editor.received_params("terminal/create").remove(0);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let variables = asked["env"].as_array().unwrap().iter();
    let child = Command::new(text(&asked["command"]))
        .args(asked["args"].as_array().unwrap().iter().map(text))
        .envs(variables.map(|it| (text(&it["name"]), text(&it["value"]))))
        .current_dir(rig.path(""))
        .stdin(Stdio::piped())
        .stdout(File::create(rig.path("../output")).unwrap())
        .spawn();
    (rig, child.unwrap())
}

#[test]
fn in_the_editors_terminal_too_nothing_waits_for_a_person_or_is_left_behind() {
    let lifeline = BlockingCommand::default();
    let command = format!(
        "cat; test $GIT_EDITOR = true && {{ {}; }}; exit 3",
        grandchild(&lifeline)
    );
    let (rig, mut child) = as_the_editor_would(&command);
    let _input = child.stdin.take();
    lifeline.wait_until_gone();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert!(
        rig.text("../output").starts_with(ENDED),
        "{}",
        rig.text("../output")
    );
}

#[test]
fn an_editor_that_kills_its_terminal_ends_the_whole_command() {
    let lifeline = BlockingCommand::default();
    let (_rig, mut child) = as_the_editor_would(&format!("{}; wait", grandchild(&lifeline)));
    lifeline.wait_until_running();
    child.kill().and_then(|()| child.wait()).unwrap();
    lifeline.wait_until_gone();
}

#[test]
fn a_stop_kills_the_group_and_keeps_the_output() {
    for rest in ["wait", "yes"] {
        let (rig, lifeline) = (Rig::new("allow-all"), BlockingCommand::default());
        let command = format!("{}; {rest}", grandchild(&lifeline));
        let outcome = rig.stop(bash(&command), || lifeline.wait_until_running());
        outcome.assert_error("[Stopped");
        assert!(outcome.text.starts_with("early\n"));
        lifeline.wait_until_gone();
    }
}

#[test]
fn the_editors_exit_kills_the_group() {
    let (rig, lifeline) = (Rig::new("allow-all"), BlockingCommand::default());
    let _turn = rig.start([bash(&format!("{}; wait", grandchild(&lifeline)))]);
    lifeline.wait_until_running();
    rig.test.editor.quit();
    lifeline.wait_until_gone();
    wait_until_none_left(&rig.test.dirs);
}

#[test]
fn a_call_has_its_own_timeout_but_cannot_pass_the_users() {
    let command = tests::BlockingCommand::default();
    let with = |seconds| {
        tests::call(
            "bash",
            serde_json::json!({"command": command.line(), "timeout": seconds}),
        )
    };

    Rig::new("allow-all")
        .call(with(1))
        .assert_error("timed out after 1s (`timeout`)");
    command.wait_until_gone();
    let rig = Rig::open(
        crate::support::setup().limit("tool_timeout", "50ms"),
        "allow-all",
    );
    rig.call(with(120_000))
        .assert_error("timed out after 50ms (`tool_timeout`)");
}
