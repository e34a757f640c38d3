//! `sessions cancel`, `sessions tell` and `watch`, on a session that an editor runs.

use std::io::{BufRead, BufReader};
use std::sync::mpsc;

use tests::{Exit, Fixture, Gate, Mode, Process, Signal, Terminal, text, write};

use crate::support::{
    all_results, assert_contains, assert_lacks, calls_then_done, lead_delegates, setup, setup_in,
    three_workers, worker,
};

fn sessions(test: &Fixture, args: &[&str]) -> Exit {
    let mut command = test.dirs.command();
    Process::spawn(
        command
            .current_dir(test.dirs.workspace())
            .arg("sessions")
            .args(args),
    )
    .exit()
}

#[test]
fn one_child_is_stopped_and_one_is_told_while_the_third_works_on() {
    let test = setup_in(Mode::Zed).open();
    let workers = three_workers(&test);
    test.wait_until_stored("A");

    assert_contains(
        &sessions(&test, &["cancel", "worker#2"]).stdout,
        "Stopped worker#2",
    );
    workers.gates[1].wait_until_abandoned();
    assert_eq!(
        sessions(&test, &["tell", "worker#3", "Use", "tabs"]).code,
        Some(0)
    );
    assert_eq!(
        sessions(&test, &["tell", &test.session.id, "Be brief"]).code,
        Some(0)
    );
    for wrong in [
        &["cancel", "worker#2"][..],
        &["tell", "worker#9", "Hi"],
        &["cancel", "worker"],
    ] {
        let exit = sessions(&test, wrong);
        assert_eq!(exit.code, Some(1));
        assert_contains(&exit.stderr, "worker#1 (running), worker#2 (");
    }

    test.model
        .reply(worker("three"), [text("With tabs.")])
        .reply("lead", [text("Done.")]);
    workers.gates.iter().for_each(Gate::open);
    workers.turn.finish();
    let request = test.model.last_request("lead");
    for part in [
        "Did one.",
        "The user stopped this task",
        "told this agent directly: Use tabs",
    ] {
        assert_contains(&all_results(&request), part);
    }
    assert_eq!(request.user_text(), "Go\nBe brief");
    test.session.transcript().row("💬 From the user · Be brief");
    assert_contains(
        &sessions(&test, &["cancel", &test.session.id]).stderr,
        "it is not running",
    );
    assert_contains(
        &sessions(&test, &["cancel", "worker#1"]).stderr,
        "no running session",
    );
}

#[test]
fn a_request_that_is_not_taken_fails_and_has_no_later_effect() {
    let test = setup().open();
    let workers = three_workers(&test);
    test.wait_until_stored("A");
    test.editor.signal(Signal::SIGSTOP);
    let exit = sessions(&test, &["cancel", "worker#1"]);
    test.editor.signal(Signal::SIGCONT);
    assert_eq!(exit.code, Some(1));

    assert_eq!(sessions(&test, &["cancel", &test.session.id]).code, Some(0));
    assert_eq!(workers.turn.stop_reason(), "cancelled");
    assert_lacks(
        &test.session.transcript().row("worker#1").title,
        "stopped by you",
    );
}

#[test]
fn without_a_terminal_watch_prints_each_change_and_notices_a_kill() {
    let test = setup().open();
    let _workers = three_workers(&test);
    let (watch, _input, output) = Process::spawn_piped(test.dirs.command().arg("watch"));
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(output)
            .lines()
            .map_while(Result::ok)
            .try_for_each(|it| sender.send(it))
    });
    let wait_for = |end: &str| {
        while !lines
            .recv_timeout(xtask::monitor::deadline())
            .expect(end)
            .ends_with(end)
        {}
    };

    wait_for(" started: Go");
    wait_for("/worker#3 started: three");
    test.editor.session("worker#2").cancel();
    wait_for("/worker#2 cancelled");
    test.editor.kill();
    wait_for("/worker#1 interrupted");
    watch.signal(Signal::SIGTERM);
    watch.exit();
}

#[cfg(target_os = "linux")]
#[test]
fn watch_shows_the_tree_and_its_keys_stop_and_tell() {
    let test = setup_in(Mode::Zed).open();
    let watch = Terminal::start(test.dirs.command().arg("watch"));
    watch.wait_for_screen("No session is running");
    let workers = three_workers(&test);
    watch.wait_for_screen("└─ worker#3  running");

    watch.press("s");
    watch.wait_for_screen("Stop lead and all its subagents?");
    watch.press("njj");
    watch.wait_for_screen("worker#2 · transcript");
    watch.wait_for_screen("✓ Read a.txt");
    watch.press("s");
    workers.gates[1].wait_until_abandoned();
    watch.wait_for_screen("worker#2  cancelled");
    watch.press("jtUse tabs\r");
    watch.wait_for_screen("Told worker#3.");

    test.model
        .reply(worker("three"), [text("With **tabs**.")])
        .reply("lead", [text("Done.")]);
    workers.gates.iter().for_each(Gate::open);
    workers.turn.finish();
    watch.wait_for_screen("From the user: Use tabs");
    watch.wait_for_screen("With tabs.");
    watch.press("q");
    assert_eq!(watch.exit().0, Some(0));
}

#[cfg(target_os = "linux")]
#[test]
fn watch_shows_a_question_that_it_cannot_answer_and_then_the_diff() {
    let test = setup().open();
    lead_delegates(&test.model);
    calls_then_done(&test.model, "worker", [write("a.txt", "wombat\n")]);
    let turn = test.session.prompt("Go");
    let watch = Terminal::with_width(test.dirs.command().arg("watch"), 40);
    watch.wait_for_screen("worker#1  asking");
    watch.press("jy\rd");
    watch.wait_for_screen("No tool has changed a file");

    test.editor.permission().allow();
    turn.finish();
    watch.wait_for_screen("+wombat");
    watch.signal(Signal::SIGTERM);
    assert_eq!(watch.exit().0, Some(143));
}
