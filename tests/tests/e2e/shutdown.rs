//! When the editor goes away, the server ends all its work and exits.

use tests::{BlockingCommand, Editor, Exit, Gate, Signal, task, text, write};

use crate::support::setup;

/// Stops the server while one child streams and another runs a command.
fn stop_mid_delegation(stop: impl FnOnce(&Editor)) -> Exit {
    let test = setup().permissions("allow-all").open();
    let (command, gate) = (BlockingCommand::default(), Gate::closed());
    test.model
        .reply("lead", [task("worker", "run"), task("explorer", "talk")]);
    test.model.reply("worker", [command.call()]);
    test.model
        .reply("explorer", [text("Well"), gate.wait_here()]);
    let _turn = test.session.prompt("Go");
    command.wait_until_running();
    gate.wait_for_arrivals(1);

    stop(&test.editor);

    let exit = test.editor.exit();
    command.wait_until_gone();
    exit
}

/// SHUTDOWN-001.
#[test]
fn an_idle_server_exits_quietly_when_stdin_closes() {
    let test = setup().open();
    let exit = test.editor.quit();
    assert_eq!((exit.code, exit.stderr.as_str()), (Some(0), ""));
}

#[test]
fn closing_stdin_ends_every_child() {
    assert_eq!(stop_mid_delegation(Editor::close_stdin).code, Some(0));
}

#[test]
fn sigterm_ends_every_child() {
    let exit = stop_mid_delegation(|editor| editor.signal(Signal::SIGTERM));
    assert!(matches!(exit.code, Some(0 | 143)), "{exit:?}");
}

#[test]
fn an_open_permission_request_does_not_hold_the_server() {
    let test = setup().open();
    test.model.reply("lead", [write("a.txt", "A")]);
    let _turn = test.session.prompt("Go");
    let _unanswered = test.editor.permission();

    assert_eq!(test.editor.quit().code, Some(0));
    assert_eq!(test.dirs.read("a.txt"), None);
}
