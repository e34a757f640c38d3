//! A cancel gives one `cancelled` response, stops the work and starts no further step.
//!
//! In each test the harness checks that no second response follows, that every
//! tool call has ended before the first, and CANCEL-002.

use serde_json::json;
use tests::{Api, Blocker, Gate, Mode, Pending, Scene, Setup, read, task, text, write};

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
fn cancel_and_go_on(scene: &Scene, turn: &Pending) {
    scene.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");

    scene.model.reply(("lead", "Try again"), [text("Back.")]);
    scene.session.prompt("Try again").finish();
    assert_eq!(scene.model.requests("lead").len(), 2);
}

fn during_streaming(api: Api) {
    let scene = Setup::new(api).open();
    let gate = Gate::closed();
    scene.model.reply(
        "lead",
        [text("Reading. "), gate.wait_here(), text("Never sent.")],
    );
    let turn = scene.session.prompt("Go");
    scene.session.wait_for_text("Reading.");

    cancel_and_go_on(&scene, &turn);

    gate.wait_until_abandoned();
    assert_eq!(scene.session.transcript().text, "Reading. Back.");
}

fn before_the_model_answers(api: Api) {
    let scene = Setup::new(api).open();
    let gate = Gate::closed();
    scene.model.reply("lead", [gate.wait_here()]);
    let turn = scene.session.prompt("Go");
    gate.wait_for_arrivals(1);

    cancel_and_go_on(&scene, &turn);

    gate.wait_until_abandoned();
}

fn after_a_tool_call_has_streamed(api: Api) {
    let scene = Setup::new(api).permissions("allow-all").open();
    let gate = Gate::closed();
    scene
        .model
        .reply("lead", [write("a.txt", "A"), text("And"), gate.wait_here()]);
    let turn = scene.session.prompt("Go");
    scene.session.wait_for_text("And");

    cancel_and_go_on(&scene, &turn);

    assert_eq!(scene.sandbox.read("a.txt"), None);
}

fn during_a_tool(api: Api) {
    let scene = Setup::new(api).permissions("allow-all").open();
    let command = Blocker::default();
    scene.model.reply("lead", [command.call()]);
    let turn = scene.session.prompt("Go");
    command.wait_until_running();

    cancel_and_go_on(&scene, &turn);

    command.wait_until_gone();
    assert_eq!(scene.session.transcript().statuses(), ["failed"]);
}

fn during_a_permission_wait(api: Api) {
    let scene = Setup::new(api).open();
    scene.model.reply("lead", [write("a.txt", "A")]);
    let turn = scene.session.prompt("Go");
    let _unanswered = scene.editor.permission();

    cancel_and_go_on(&scene, &turn);

    assert_eq!(scene.session.transcript().statuses(), ["failed"]);
    assert_eq!(scene.sandbox.read("a.txt"), None);
}

fn during_the_start_of_a_child(api: Api) {
    let scene = Setup::new(api).limit("max_concurrent", 1).open();
    let gate = Gate::closed();
    scene
        .model
        .reply("lead", [task("worker", "start"), task("worker", "queue")]);
    scene.model.reply("worker", [gate.wait_here()]);
    let turn = scene.session.prompt("Go");
    gate.wait_for_arrivals(1);

    cancel_and_go_on(&scene, &turn);

    gate.wait_until_abandoned();
    assert_eq!(
        scene.model.requests("worker").len(),
        1,
        "the queued child must not start"
    );
    assert_eq!(scene.session.transcript().row("start").status, "failed");
}

fn during_parallel_tools_each_call_keeps_one_result(api: Api) {
    let scene = Setup::new(api).permissions("allow-all").open();
    let (command, gate) = (Blocker::default(), Gate::closed());
    scene.sandbox.write("a.txt", "alpha");
    scene.model.reply(
        "lead",
        [read("a.txt"), task("worker", "wait"), command.call()],
    );
    scene.model.reply("worker", [gate.wait_here()]);
    let turn = scene.session.prompt("Go");
    gate.wait_for_arrivals(1);
    command.wait_until_running();
    scene.session.wait_until("the read to end", |shown| {
        shown.statuses().contains(&"completed")
    });

    cancel_and_go_on(&scene, &turn);

    let [file, child, command] = scene.model.last_request("lead").results();
    assert_contains(&file, "alpha");
    assert_contains(&child.to_lowercase(), "cancel");
    assert_contains(&command, "Stopped before it finished");
}

fn reaches_every_descendant(mode: Mode) {
    let scene = setup_in(mode)
        .limit("max_depth", 2)
        .permissions("allow-all")
        .open();
    let (command, gate) = (Blocker::default(), Gate::closed());
    scene.model.reply("lead", [task("worker", "do the job")]);
    scene
        .model
        .reply("worker", [task("tester", "test"), task("explorer", "look")]);
    scene.model.reply("tester", [command.call()]);
    scene
        .model
        .reply("explorer", [text("Looking"), gate.wait_here()]);
    let turn = scene.session.prompt("Go");
    command.wait_until_running();
    gate.wait_for_arrivals(1);

    cancel_and_go_on(&scene, &turn);

    command.wait_until_gone();
    gate.wait_until_abandoned();
}

#[test]
fn right_behind_the_prompt() {
    let scene = setup().open();
    scene.model.always("lead", [Gate::closed().wait_here()]);
    for _ in 0..20 {
        let turn = scene.session.prompt("Go");
        scene.session.cancel();
        assert_eq!(turn.stop_reason(), "cancelled");
    }
}

#[test]
fn between_turns_it_does_not_affect_the_next() {
    let scene = setup().open();
    calls_then_done(&scene.model, "lead", [read("missing.txt")]);
    scene.session.cancel();
    assert_eq!(scene.session.prompt("Go").stop_reason(), "end_turn");
}

/// JSONRPC-007.
#[test]
fn cancelling_the_request_ends_the_turn_too() {
    let scene = setup().open();
    let gate = Gate::closed();
    lead_delegates(&scene.model);
    scene.model.reply("worker", [gate.wait_here()]);
    let turn = scene.session.prompt("Go");
    gate.wait_for_arrivals(1);

    scene
        .editor
        .notify("$/cancel_request", json!({"requestId": turn.id()}));

    let response = turn.response();
    assert!(response["result"]["stopReason"] == "cancelled" || response["error"]["code"] == -32800);
    gate.wait_until_abandoned();
    scene.session.prompt("Try again").finish();
}
