//! The command line on a terminal.

#![cfg(target_os = "linux")]

use tests::{Gate, Terminal, TestDirs, text, write};

use crate::support::{assert_contains, assert_lacks, calls_then_done, lead_delegates, setup};

const QUESTION: &str = "[n] Reject > ";

fn start(dirs: &TestDirs, args: &[&str]) -> Terminal {
    Terminal::start(dirs.command().current_dir(dirs.workspace()).args(args))
}

#[test]
fn the_tree_is_live_and_a_model_cannot_draw_over_it() {
    let (model, dirs) = setup().prepare();
    let gate = Gate::closed();
    calls_then_done(&model, "worker", [tests::read("\u{1b}]0;title\u{7}")]);
    model
        .reply("lead", [tests::task("worker", "do the job")])
        .reply(
            "lead",
            [text("Half \u{1b}[9m"), gate.wait_here(), text(" and all.")],
        );

    let terminal = start(&dirs, &["run", "Go"]);
    terminal.wait_for("└─ ✓ worker");
    terminal.wait_for("writing");
    gate.open();

    let (code, screen) = terminal.exit();
    assert_eq!(code, Some(0));
    for part in ["Half ␛[9m and all.", "✓ lead", "acp-server run --session"] {
        assert_contains(&screen, part);
    }
    assert_lacks(&screen, "\u{1b}[9m");
    assert_lacks(&screen, "\u{1b}]0");
}

#[test]
fn a_question_shows_who_asks_and_what_and_takes_the_answer() {
    for (keys, file) in [("y\n", Some("wombat")), ("n\n", None)] {
        let (model, dirs) = setup().prepare();
        lead_delegates(&model);
        calls_then_done(&model, "worker", [write("a.txt", "wombat")]);

        let terminal = start(&dirs, &["run", "Go"]);
        terminal.wait_for(QUESTION);
        assert_eq!(dirs.read("a.txt"), None);
        terminal.press(keys);

        let (code, screen) = terminal.exit();
        assert_eq!((code, dirs.read("a.txt").as_deref()), (Some(0), file));
        assert_contains(&screen, "worker#1 (do the job) asks");
        assert_contains(&screen, "+wombat");
    }
}

#[test]
fn ctrl_c_at_a_question_cancels_the_turn_and_allows_nothing() {
    let (model, dirs) = setup().prepare();
    lead_delegates(&model);
    model.reply("worker", [write("a.txt", "A")]);

    let terminal = start(&dirs, &["run", "Go"]);
    terminal.wait_for(QUESTION);
    terminal.press("y\x03");

    let (code, screen) = terminal.exit();
    assert_eq!((code, dirs.read("a.txt")), (Some(130), None));
    assert_contains(&screen, "(cancelled)");
    assert_eq!(
        model.requests("worker").len() + model.requests("lead").len(),
        2
    );
}

#[test]
fn the_bare_command_prints_its_help() {
    let (code, screen) = start(&TestDirs::default(), &[]).exit();
    assert_eq!(code, Some(0));
    assert_contains(&screen, "acp-server init");
}
