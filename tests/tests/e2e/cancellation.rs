//! A cancel gives one `cancelled` response, stops the work and starts no further step.
//!
//! In each test the harness checks that no second response follows, that every
//! tool call has ended before the first, and CANCEL-002.

use serde_json::json;
use tests::{Api, BlockingCommand, Fixture, Gate, Mode, Pending, Setup, read, task, text, write};

use crate::support::{assert_contains, calls_then_done, lead_delegates, setup, setup_in};

in_every_api!(
    during_streaming,
    before_the_model_answers,
    after_a_tool_call_has_streamed,
    during_a_tool,
    during_a_permission_wait,
    during_the_start_of_a_child,
    during_parallel_tools_each_call_keeps_one_result,
);
in_every_mode!(reaches_every_descendant);

/// CANCEL-001. Cancels, then shows that the lead's next model call is the next turn's.
#[track_caller]
fn cancel_and_go_on(test: &Fixture, turn: &Pending) {
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");

    test.model.reply(("lead", "Try again"), [text("Back.")]);
    test.session.prompt("Try again").finish();
    assert_eq!(test.model.requests("lead").len(), 2);
}

fn during_streaming(api: Api) {
    let test = Setup::new(api).open();
    let gate = Gate::closed();
    test.model.reply(
        "lead",
        [text("Reading. "), gate.wait_here(), text("Never sent.")],
    );
    let turn = test.session.prompt("Go");
    test.session.wait_for_text("Reading.");

    cancel_and_go_on(&test, &turn);

    gate.wait_until_abandoned();
    assert_eq!(test.session.transcript().text, "Reading. Back.");
}

fn before_the_model_answers(api: Api) {
    let test = Setup::new(api).open();
    let gate = Gate::closed();
    test.model.reply("lead", [gate.wait_here()]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);

    cancel_and_go_on(&test, &turn);

    gate.wait_until_abandoned();
}

fn after_a_tool_call_has_streamed(api: Api) {
    let test = Setup::new(api).permissions("allow-all").open();
    let gate = Gate::closed();
    test.model
        .reply("lead", [write("a.txt", "A"), text("And"), gate.wait_here()]);
    let turn = test.session.prompt("Go");
    test.session.wait_for_text("And");

    cancel_and_go_on(&test, &turn);

    assert_eq!(test.dirs.read("a.txt"), None);
}

fn during_a_tool(api: Api) {
    let test = Setup::new(api).permissions("allow-all").open();
    let command = BlockingCommand::default();
    test.model.reply("lead", [command.call()]);
    let turn = test.session.prompt("Go");
    command.wait_until_running();

    cancel_and_go_on(&test, &turn);

    command.wait_until_gone();
    assert_eq!(test.session.transcript().statuses(), ["failed"]);
}

fn during_a_permission_wait(api: Api) {
    let test = Setup::new(api).open();
    test.model.reply("lead", [write("a.txt", "A")]);
    let turn = test.session.prompt("Go");
    let _unanswered = test.editor.permission();

    cancel_and_go_on(&test, &turn);

    assert_eq!(test.session.transcript().statuses(), ["failed"]);
    assert_eq!(test.dirs.read("a.txt"), None);
}

fn during_the_start_of_a_child(api: Api) {
    let test = Setup::new(api).limit("max_concurrent", 1).open();
    let gate = Gate::closed();
    test.model
        .reply("lead", [task("worker", "start"), task("worker", "queue")]);
    test.model.reply("worker", [gate.wait_here()]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);

    cancel_and_go_on(&test, &turn);

    gate.wait_until_abandoned();
    assert_eq!(
        test.model.requests("worker").len(),
        1,
        "the queued child must not start"
    );
    assert_eq!(test.session.transcript().row("start").status, "failed");
}

fn during_parallel_tools_each_call_keeps_one_result(api: Api) {
    let test = Setup::new(api).permissions("allow-all").open();
    let (command, gate) = (BlockingCommand::default(), Gate::closed());
    test.dirs.write("a.txt", "alpha");
    test.model.reply(
        "lead",
        [read("a.txt"), task("worker", "wait"), command.call()],
    );
    test.model.reply("worker", [gate.wait_here()]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    command.wait_until_running();
    test.session.wait_until("the read to end", |shown| {
        shown.statuses().contains(&"completed")
    });

    cancel_and_go_on(&test, &turn);

    let [file, child, command] = test.model.last_request("lead").results();
    assert_contains(&file, "alpha");
    assert_contains(&child.to_lowercase(), "cancel");
    assert_contains(&command, "Stopped before it finished");
}

fn reaches_every_descendant(mode: Mode) {
    let test = setup_in(mode)
        .limit("max_depth", 2)
        .permissions("allow-all")
        .open();
    let (command, gate) = (BlockingCommand::default(), Gate::closed());
    test.model.reply("lead", [task("worker", "do the job")]);
    test.model
        .reply("worker", [task("tester", "test"), task("explorer", "look")]);
    test.model.reply("tester", [command.call()]);
    test.model
        .reply("explorer", [text("Looking"), gate.wait_here()]);
    let turn = test.session.prompt("Go");
    command.wait_until_running();
    gate.wait_for_arrivals(1);

    cancel_and_go_on(&test, &turn);

    command.wait_until_gone();
    gate.wait_until_abandoned();
}

#[test]
fn right_behind_the_prompt() {
    let test = setup().open();
    test.model.always("lead", [Gate::closed().wait_here()]);
    for _ in 0..20 {
        let turn = test.session.prompt("Go");
        test.session.cancel();
        assert_eq!(turn.stop_reason(), "cancelled");
    }
}

#[test]
fn between_turns_it_does_not_affect_the_next() {
    let test = setup().open();
    calls_then_done(&test.model, "lead", [read("missing.txt")]);
    test.session.cancel();
    assert_eq!(test.session.prompt("Go").stop_reason(), "end_turn");
}

/// JSONRPC-007.
#[test]
fn cancelling_the_request_ends_the_turn_too() {
    let test = setup().open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model.reply("worker", [gate.wait_here()]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);

    test.editor
        .notify("$/cancel_request", json!({"requestId": turn.id()}));

    let response = turn.response();
    assert!(response["result"]["stopReason"] == "cancelled" || response["error"]["code"] == -32800);
    gate.wait_until_abandoned();
    test.session.prompt("Try again").finish();
}
