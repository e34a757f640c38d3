//! Commands in a local shell.

use tests::{BlockingCommand, bash, wait_until_none_left};

use super::rig::{MAX_OUTPUT_BYTES, Rig};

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
fn long_output_keeps_its_start_and_end() {
    let rig = Rig::new("allow-all");
    let outcome = rig.call(bash("seq 500000"));
    let text = outcome.success();
    assert!(text.starts_with("1\n2\n") && text.contains("bytes left out"));
    assert!(text.contains("\n500000\n\n[For all of the output"));
    assert!(text.len() < MAX_OUTPUT_BYTES + 200);
}

/// A grandchild that ignores SIGTERM, and holds the pipe of `lifeline` open until it dies.
fn grandchild(lifeline: &BlockingCommand) -> String {
    let pipe = lifeline.pipe().display();
    format!("echo early; trap '' TERM; exec 3>'{pipe}'; sleep 60 & :")
}

#[test]
fn a_background_process_neither_hangs_nor_outlives_the_call() {
    let (rig, lifeline) = (Rig::new("allow-all"), BlockingCommand::default());
    let outcome = rig.call(bash(&grandchild(&lifeline)));
    assert_eq!(
        outcome.success(),
        "early\n\n[Background processes end with the command.]"
    );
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
