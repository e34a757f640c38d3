//! `acp-server chat` on a terminal. Each exit checks that the terminal is as it was.

#![cfg(target_os = "linux")]

use tests::{Gate, Process, Signal, Terminal, TestDirs, text, write};

use crate::support::{
    JOBS, all_results, assert_contains, assert_lacks, calls_then_done, lead_delegates,
    script_three_workers, setup, worker,
};

const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";

fn start(dirs: &TestDirs, width: u16, args: &[&str]) -> Terminal {
    let mut command = dirs.command();
    let chat = Terminal::with_width(
        command.current_dir(dirs.workspace()).arg("chat").args(args),
        width,
    );
    chat.wait_for_screen(" · lead · mock:");
    chat
}

/// Waits until the turn that said `answer` has ended.
#[track_caller]
fn wait_for_end(chat: &Terminal, answer: &str) {
    chat.wait_until(answer, |screen| {
        screen.contains(answer) && !screen.contains("Esc stops") && !screen.contains("Stopping")
    });
}

#[track_caller]
fn leave(chat: &Terminal) {
    chat.press("\x04");
    assert_eq!(chat.exit().0, Some(0));
}

#[test]
fn a_conversation_leaves_clean_lines_at_any_width() {
    for width in [40, 200] {
        let (model, dirs) = setup().prepare();
        let gate = Gate::closed();
        let start_of_answer = text(
            "# Plan\n\nFirst **parse** 日本語 text, and then print all of it again.\n\n- one\n",
        );
        model.reply(
            "lead",
            [start_of_answer, gate.wait_here(), text("- two \x1b[2J")],
        );
        let chat = start(&dirs, width, &[]);

        chat.press("Hi 日本語x\x7f!");
        chat.wait_until_cursor_is_at(12);
        chat.press("\r");
        chat.wait_for_screen("• one");
        chat.wait_for_screen("writing");
        gate.open();
        wait_for_end(&chat, "• two");
        leave(&chat);

        let gap = if width == 40 { '\n' } else { ' ' };
        let expected = format!(
            "› Hi 日本語!\n\nPlan\n\nFirst parse 日本語 text, and then print{gap}all of it again.\n\n• one\n• two ␛[2J\nTo continue: "
        );
        assert_contains(&chat.screen(), &expected);
        assert_eq!(model.last_request("lead").user_text(), "Hi 日本語!");
    }
}

#[test]
fn a_long_paste_is_one_prompt_and_survives_a_resize() {
    let (model, dirs) = setup().prepare();
    model.reply("lead", [text("Got it.")]);
    let chat = start(&dirs, 200, &[]);
    let lines: Vec<_> = (1..=500).map(|number| format!("line\t{number}")).collect();

    chat.press(&format!(
        "\x1b[200~{}\x1b[201~\n{}",
        lines.join("\r"),
        "語".repeat(19)
    ));
    chat.wait_until_cursor_is_at(40);
    chat.resize(40);
    chat.wait_for_screen(&format!("  {}\n  語\n", "語".repeat(18)));
    chat.press("\\\rend\r");
    wait_for_end(&chat, "Got it.");
    leave(&chat);

    assert_eq!(
        model.last_request("lead").user_text(),
        format!("{}\n{}\nend", lines.join("\n"), "語".repeat(19))
    );
}

#[test]
fn the_tree_is_live_and_children_are_stopped_and_told_without_a_pause() {
    let (model, dirs) = setup().prepare();
    let gates = script_three_workers(&model, &dirs);
    let chat = start(&dirs, 100, &[]);
    chat.press("Go\r");
    gates.iter().for_each(|gate| gate.wait_for_arrivals(1));
    chat.wait_for_screen("worker#3");

    chat.press("/sto\tw\t2\r");
    gates[1].wait_until_abandoned();
    chat.press("/tell worker#3 Use tabs\rBe brief\r/tell worker#9 Hi\r");
    chat.wait_for_screen("there is no subagent `worker#9`. Subagents: worker#1 (running)");
    model
        .reply(worker("three"), [text("With tabs.")])
        .reply("lead", [text("All done.")]);
    gates.iter().for_each(Gate::open);
    wait_for_end(&chat, "All done.");
    leave(&chat);

    let request = model.last_request("lead");
    assert_eq!(request.user_text(), "Go\nBe brief");
    assert_contains(&all_results(&request), "With tabs.");
    assert_eq!(chat.screen().matches("─ ✓ worker#1").count(), 1);
}

#[test]
fn esc_and_ctrl_c_pause_and_continue_resumes() {
    for key in ["\x1b", "\x03"] {
        let (model, dirs) = setup().prepare();
        let gates = script_three_workers(&model, &dirs);
        let chat = start(&dirs, 40, &[]);
        chat.press("Go\r");
        gates.iter().for_each(|gate| gate.wait_for_arrivals(1));

        chat.press(key);
        wait_for_end(&chat, "Stopped.");
        JOBS.iter()
            .for_each(|job| _ = model.reply(worker(job), [text("Finished.")]));
        model.reply("lead", [text("All done.")]);
        chat.press("/continue\r");
        wait_for_end(&chat, "All done.");

        chat.press("a draft\x03\x03");
        chat.wait_for_screen("Ctrl-C again");
        chat.press("\x03");
        assert_eq!(chat.exit().0, Some(0));
        assert_lacks(&chat.screen(), "a draft");
    }
}

#[test]
fn a_question_waits_for_a_draft_and_a_rejection_carries_its_reason() {
    let (model, dirs) = setup().prepare();
    let gate = Gate::closed();
    lead_delegates(&model);
    model.reply("worker", [gate.wait_here(), write("a.txt", "A")]);
    calls_then_done(&model, "worker", [write("b.txt", "B")]);
    let chat = start(&dirs, 100, &[]);

    chat.press("Go\ry");
    chat.wait_for_screen("› y");
    gate.open();
    chat.wait_for_screen("A question waits");
    chat.press("\x7f");
    chat.wait_for_screen("asks: Write a.txt");
    chat.press("yes but\rn use b.txt\r");
    chat.wait_for_screen("asks: Write b.txt");
    assert_contains(&model.last_request("worker").user_text(), "Why: use b.txt");
    chat.press("y\r");
    wait_for_end(&chat, "Done.");
    leave(&chat);
    assert_eq!(
        (dirs.read("a.txt"), dirs.read("b.txt")),
        (None, Some("B".into()))
    );
}

#[test]
fn a_rejection_in_run_carries_its_reason_too() {
    let (model, dirs) = setup().prepare();
    calls_then_done(&model, "lead", [write("a.txt", "A")]);
    let run = Terminal::start(
        dirs.command()
            .current_dir(dirs.workspace())
            .args(["run", "Go"]),
    );
    run.wait_for("Reject > ");
    run.press("no, wrong file\n");
    assert_eq!(run.exit().0, Some(0));
    assert_contains(
        &model.last_request("lead").user_text(),
        "Write a.txt\nWhy: wrong file",
    );
}

#[test]
fn pickers_paths_and_history_work_and_continue_keeps_the_model() {
    let (model, dirs) = setup().prepare();
    dirs.write("src/parser.rs", "");
    model.always("unlisted", [text("Seen.")]);
    let chat = start(&dirs, 100, &["--model", "mock:unlisted"]);

    chat.press("/mode\r");
    chat.wait_for_screen("allow-all");
    chat.press(&format!("all{DOWN}\r"));
    chat.wait_for_screen("allow-all · lead · mock:unlisted");
    chat.press("/agent nobody\r");
    chat.wait_for_screen("error: ");
    chat.press("Read @s\tp\t\r");
    wait_for_end(&chat, "Seen.");
    leave(&chat);
    assert_contains(
        &model.last_request("unlisted").user_text(),
        "/workspace/src/parser.rs)",
    );

    let chat = start(&dirs, 100, &["--continue"]);
    chat.wait_for_screen("Seen.");
    chat.press(&format!("{UP}again\r"));
    chat.wait_until("a second answer", |screen| {
        screen.matches("Seen.").count() == 2
    });
    chat.signal(Signal::SIGTERM);
    assert_eq!(chat.exit().0, Some(143));

    let run = |args: &[&str]| {
        Process::spawn(dirs.command().current_dir(dirs.workspace()).args(args)).exit()
    };
    assert_eq!(run(&["run", "--continue", "Last"]).stdout, "Seen.\n");
    assert_contains(
        &model.last_request("unlisted").user_text(),
        "Read @src/parser.rs again",
    );
    assert_contains(
        &run(&["run", "--model", "nowhere:x", "Hi"]).stderr,
        "--model: ",
    );
    assert_contains(&run(&["chat"]).stderr, "needs a terminal");
    let elsewhere = Process::spawn(dirs.command().args(["run", "-c", "Hi"])).exit();
    assert_contains(&elsewhere.stderr, "no session to continue");
}

#[test]
fn typing_ahead_answers_no_question_that_was_not_shown() {
    let (model, dirs) = setup().prepare();
    calls_then_done(
        &model,
        "lead",
        [tests::task("worker", "a"), tests::task("tester", "b")],
    );
    for agent in ["worker", "tester"] {
        calls_then_done(
            &model,
            agent,
            [tests::bash(&format!("echo {agent} >>ran; cat ran"))],
        );
    }
    let chat = start(&dirs, 100, &[]);
    chat.press("/st");
    chat.wait_for_screen("/stop");
    chat.press("po worker#1\rGo\r");
    chat.wait_for_screen("] Reject");
    chat.press("y\ry\r");
    chat.wait_until("the second question", |screen| {
        screen.matches(" asks: ").count() == 2
    });
    chat.press("n\r");
    wait_for_end(&chat, "Done.");
    leave(&chat);

    let ran = dirs.read("ran").unwrap();
    assert_eq!(ran.lines().count(), 1);
    assert_contains(&chat.screen(), &format!("\n  {ran}"));
    assert_contains(
        &chat.exit().1,
        "there is no command /stpo; the nearest is /stop",
    );
}
