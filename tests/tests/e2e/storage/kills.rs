//! SIGKILL. A kill at a random moment is a matter of real time, so these tests do sleep.

use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tests::{Api, Gate, Mode, Setup, read, task, text, write};

use super::chat;
use crate::support::{assert_contains, setup, setup_in};

in_every_api!(killed_work_keeps_its_output_and_each_call_gets_one_result);

fn killed_work_keeps_its_output_and_each_call_gets_one_result(api: Api) {
    let test = Setup::new(api).open();
    test.dirs.write("a.txt", "hello");
    let gate = Gate::closed();
    let calls = [
        task("worker", "dig"),
        task("tester", "test"),
        write("b.txt", "b"),
    ];
    test.model
        .reply("lead", [read("a.txt")])
        .reply("lead", calls);
    test.model
        .reply("worker", [text("Half an ans"), gate.wait_here()]);
    test.model.reply("tester", [text("All pass.")]);
    let _turn = test.session.prompt("Go");
    test.session.wait_until("the tester's end", |shown| {
        shown
            .rows
            .iter()
            .any(|row| row.title.contains("tester") && row.has_ended())
    });
    gate.wait_for_arrivals(1);
    test.wait_until_stored("Half an ans");
    test.wait_until_stored("All pass.");

    test.editor.kill();

    let (_editor, session) = test.reopen(Mode::ToolBox);
    let shown = session.transcript();
    let card = shown.row("`worker#1`");
    assert_contains(&card.title, "interrupted");
    assert_contains(&card.text(), "Half an ans");
    assert_eq!(shown.row("Interrupted").status, "failed");

    chat(&test, &session, "Carry on", "Yes.");
    let [read, dug, tested, written] = test.model.last_request("lead").results();
    assert_contains(&read, "hello");
    assert_contains(&dug, "Interrupted");
    assert_contains(&dug, "Half an ans");
    assert_contains(&tested, "All pass.");
    assert_contains(&written, "no result");
}

/// The harness refuses a load that leaves a row open, and a request whose calls and results do not pair.
#[test]
fn a_session_survives_kill_after_kill_at_random_moments() {
    let test = setup().limit("max_steps", 6).open();
    test.dirs.write("a.txt", "hello");
    test.model.always(
        "lead",
        [
            text("More."),
            task("worker", "a"),
            read("a.txt"),
            task("worker", "b"),
        ],
    );
    test.model
        .always("worker", [text("Reading."), read("a.txt")]);
    let (mut random, mut prompts) = (Rng::with_seed(3), String::new());

    for (round, mode) in Mode::ALL.into_iter().cycle().take(7).enumerate() {
        let (editor, session) = test.reopen(mode);
        let stored = session.transcript().prompts;
        assert!(stored.starts_with(&prompts), "{stored:?} after {prompts:?}");
        prompts = stored;
        let _turn = session.prompt(&format!("Round {round}."));
        sleep(Duration::from_millis(random.u64(0..300)));
        editor.kill();
    }

    let (_editor, session) = test.reopen(Mode::Native);
    chat(&test, &session, "Finish", "Finished.");
}

#[test]
fn a_kill_loses_at_most_the_last_quarter_second() {
    // A busy machine can stall the server for longer than that, but hardly every time.
    let losses = (0..4).map(oldest_loss);
    let within = losses.filter(|loss| *loss <= Duration::from_millis(250));
    assert_eq!(within.take(2).count(), 2);
}

/// Kills a server while a child streams. Returns how long the editor had shown the oldest lost word.
fn oldest_loss(seed: u64) -> Duration {
    let test = setup_in(Mode::Native).open();
    let gates: Vec<_> = (0..Rng::with_seed(seed).usize(35..60))
        .map(|_| Gate::closed())
        .collect();
    let words = gates
        .iter()
        .enumerate()
        .flat_map(|(n, gate)| [text(&format!("w{n} ")), gate.wait_here()]);
    test.model.reply("lead", [task("worker", "count")]);
    test.model.reply(
        "worker",
        words
            .chain([Gate::closed().wait_here()])
            .collect::<Vec<_>>(),
    );
    let _turn = test.session.prompt("Go");
    let child = test.session.child("count");
    let mut shown_at = Vec::new();
    for (n, gate) in gates.iter().enumerate() {
        child.wait_for_text(&format!("w{n} "));
        shown_at.push(Instant::now());
        sleep(Duration::from_millis(10));
        gate.open();
    }

    let killed_at = Instant::now();
    test.editor.kill();

    let (editor, session) = test.reopen(Mode::Native);
    let stored = session
        .transcript()
        .children()
        .pop()
        .map(|id| editor.session(&id).transcript().text);
    let stored = stored.unwrap_or_default();
    assert!(child.transcript().text.starts_with(&stored), "{stored}");
    let first_lost = shown_at.get(stored.split_whitespace().count());
    first_lost.map_or(Duration::ZERO, |at| killed_at - *at)
}
