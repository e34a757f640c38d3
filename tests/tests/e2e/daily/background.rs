//! Commands that go on after their call.

use tests::{BlockingCommand, Capability, Gate, Mode, Part, wait_until_none_left};

use super::*;
use crate::roster::plan;

fn start(line: &str) -> Step {
    call("bash", json!({"command": line, "background": true}))
}

fn output(id: u32) -> Step {
    call("bash_output", json!({"id": id, "wait": 20}))
}

fn allowing_all() -> Fixture {
    setup()
        .mode(Mode::Zed)
        .offering(Capability::Terminal)
        .permissions("allow-all")
        .open()
}

pub(crate) fn a_worker_tests_against_its_dev_server(test: &Fixture) {
    test.dirs
        .sh(&format!("cp '{}' server", env!("CARGO_BIN_EXE_dev_server")));
    std::fs::write(test.dirs.path("shot.png"), PNG).unwrap();
    let ask = || bash("head -1 < /dev/tcp/127.0.0.1/$(cat port)");
    let stop = call("bash_stop", json!({"id": 1}));
    let calls = [
        start("./server"),
        output(1),
        ask(),
        stop,
        ask(),
        read("shot.png"),
    ];
    calls_then_done(&test.model, "worker", calls);

    lead_calls(test, task("worker", "test it"));

    let request = test.model.last_request("worker");
    let [started, waited, answered, stopped, refused, image] = request.results();
    assert_contains(&started, "with the id 1");
    assert!(
        waited.starts_with("listening\n\n[Still running"),
        "{waited}"
    );
    assert_eq!(answered, "hello from the server");
    assert_eq!(stopped, "served a request\n\n[It was stopped.]");
    assert_contains(&refused, "Connection refused");
    assert_contains(&image, "1 by 1 pixels");
    let is_png = |it: &Part| matches!(it, Part::Image { mime_type, data } if mime_type == "image/png" && data.starts_with("iVBORw0KGgo"));
    assert!(request.parts.iter().any(is_png));
    assert_eq!(question_count(test), 0);
}

#[test]
fn a_worker_uses_a_dev_server() {
    a_worker_tests_against_its_dev_server(&setup().permissions("allow-all").open());
}

#[test]
fn the_leads_command_outlasts_turns_and_cancels_and_is_in_the_roster() {
    let (test, command, gate) = (allowing_all(), BlockingCommand::default(), Gate::closed());
    test.model
        .reply("lead", [start(&command.line())])
        .reply("lead", [gate.wait_here()]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    command.wait_until_running();

    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    let entries = plan(&test.session.transcript());
    assert!(
        matches!(&entries[..], [first, _] if first.starts_with("lead · in the background — `sleep 60")),
        "{entries:?}"
    );
    assert_contains(
        &lead_calls(&test, call("bash_output", json!({"id": 1}))),
        "Still running",
    );

    lead_calls(&test, call("bash_stop", json!({"id": 1})));
    command.wait_until_gone();
    assert_eq!(plan(&test.session.transcript()), [""; 0]);
}

#[test]
fn nothing_is_left_after_a_close_a_quit_or_a_kill() {
    let endings: [fn(&Fixture); 3] = [
        |test| drop(test.session.close().result()),
        |test| drop(test.editor.quit()),
        |test| test.editor.kill(),
    ];
    for (number, end) in endings.into_iter().enumerate() {
        let (test, command) = (allowing_all(), BlockingCommand::default());
        lead_calls(&test, start(&format!("trap '' TERM; {}", command.line())));
        command.wait_until_running();

        end(&test);

        command.wait_until_gone();
        if number > 0 {
            wait_until_none_left(&test.dirs);
        }
    }
}

#[test]
fn a_childs_command_is_its_own_and_ends_with_its_task() {
    let (test, command, gate) = (allowing_all(), BlockingCommand::default(), Gate::closed());
    test.model.reply("lead", [start("sleep 60")]);
    test.model
        .reply("worker", [start(&command.line()), output(1)]);
    test.model
        .reply("worker", [gate.wait_here(), text("Done.")]);
    let turn = begin(&test, task("worker", "work"));
    command.wait_until_running();

    gate.open();

    turn.finish();
    command.wait_until_gone();
    assert_contains(&last_result(&test, "worker"), "no background command 1");
    assert_contains(
        &lead_calls(&test, call("bash_output", json!({"id": 1}))),
        "Still running",
    );
}

#[test]
fn the_end_is_reported_with_the_output_of_the_commands_own_jobs() {
    let test = allowing_all();
    lead_calls(
        &test,
        start("(until test -e go; do sleep 0.01; done; echo late) & exit 3"),
    );
    assert_contains(
        &lead_calls(&test, call("bash_output", json!({"id": 1}))),
        "Still running",
    );

    test.dirs.write("go", "");

    test.session
        .wait_until("an empty roster", |shown| plan(shown).is_empty());
    assert_eq!(lead_calls(&test, output(1)), "late\n\n[Exit code 3.]");
    assert_eq!(
        lead_calls(&test, output(1)),
        "[No new output.]\n[Exit code 3.]"
    );
}

#[test]
fn a_start_asks_as_any_command_does_and_their_number_is_bounded() {
    let test = setup().open();
    assert_asks(&test, start("sleep 60"));
    test.session.set_mode("allow-all").result();
    calls_then_done(
        &test.model,
        "lead",
        Vec::from_iter((0..17).map(|n| start(&format!("sleep 60 # {n}")))),
    );

    test.session.prompt("Go").finish();

    assert_contains(
        &last_result(&test, "lead"),
        "16 commands in the background, which is the limit",
    );
}
