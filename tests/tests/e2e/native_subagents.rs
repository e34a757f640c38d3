//! The protocol's own subagents.
//!
//! The harness checks SUBAGENT-001 to SUBAGENT-005, SUBAGENT-007 and SUBAGENT-008 throughout.

use serde_json::json;
use tests::{Api, Gate, Mode, Setup, http_error, task, text, write};

use crate::support::{assert_contains, calls_then_done, lead_delegates, setup_in, split_result};

in_every_api!(cancelling_a_child_spares_its_parent_and_sibling);

/// SUBAGENT-009, SUBAGENT-011, SUBAGENT-012.
#[test]
fn the_task_is_one_message_seen_from_both_sessions() {
    let test = setup_in(Mode::Native).open();
    lead_delegates(&test.model);
    test.model.reply("worker", [text("Did it.")]);

    test.session.prompt("Go").finish();

    let child = test.session.child("do the job");
    let (in_parent, in_child) = (test.session.transcript(), child.transcript());
    let (sent, received) = (
        in_parent.updates_of("session_message")[0],
        &in_child.updates[0],
    );
    assert_eq!(received["sessionUpdate"], "session_message");
    assert_eq!(sent["recipientMessageId"], received["messageId"]);
    assert_eq!(received["senderMessageId"], sent["messageId"]);
    assert_eq!(
        received["content"],
        json!([{"type": "text", "text": "Please do the job"}])
    );
    assert!(in_child.updates_of("user_message_chunk").is_empty());
    assert!(in_parent.rows.is_empty(), "the message is the card");
    assert_eq!(
        (in_parent.text.as_str(), in_child.text.as_str()),
        ("Done.", "Did it.")
    );
    let [result] = test.model.last_request("lead").results();
    assert_eq!(split_result(&result).1, child.id);
}

/// SUBAGENT-016, SUBAGENT-017.
fn cancelling_a_child_spares_its_parent_and_sibling(api: Api) {
    let test = Setup::new(api)
        .mode(Mode::Native)
        .limit("max_depth", 2)
        .open();
    let (doomed_gate, spared_gate) = (Gate::closed(), Gate::closed());
    calls_then_done(
        &test.model,
        "lead",
        [task("worker", "doomed"), task("worker", "spared")],
    );
    test.model.reply(
        ("worker", "doomed"),
        [text("Half a"), task("tester", "help")],
    );
    test.model.reply("tester", [doomed_gate.wait_here()]);
    test.model.reply(
        ("worker", "spared"),
        [spared_gate.wait_here(), text("Whole.")],
    );
    let turn = test.session.prompt("Go");
    doomed_gate.wait_for_arrivals(1);
    let doomed = test.session.child("doomed");

    doomed.cancel();

    doomed.wait_until("the cancel to be confirmed", |shown| {
        shown.state["state"] == "idle" && shown.state["stopReason"] == "cancelled"
    });
    doomed_gate.wait_until_abandoned();
    spared_gate.open();
    turn.finish();
    let cancelled = json!({"state": "idle", "stopReason": "cancelled"});
    assert_eq!(doomed.child("help").transcript().state, cancelled);
    let [first, second] = test.model.last_request("lead").results();
    assert_contains(&first.to_lowercase(), "cancel");
    assert_contains(&first, "Half a");
    assert_eq!(split_result(&second).0, "Whole.");
}

#[test]
fn a_client_cannot_prompt_or_configure_a_child() {
    let test = setup_in(Mode::Native).open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model
        .reply("worker", [gate.wait_here(), text("Did it.")]);
    let turn = test.session.prompt("Go");
    let child = test.session.child("do the job");

    assert_eq!(child.prompt("Do something else").error().code, -32602);
    assert_eq!(child.set_mode("allow-all").error().code, -32602);
    assert_eq!(child.close().error().code, -32602);
    gate.open();
    turn.finish();
    assert_eq!(child.prompt("And now?").error().code, -32602);

    assert_eq!(child.transcript().text, "Did it.");
}

#[test]
fn a_child_that_waits_for_the_user_requires_action() {
    let test = setup_in(Mode::Native).open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model.reply("worker", [write("a.txt", "A")]);
    test.model
        .reply("worker", [gate.wait_here(), text("Did it.")]);
    let turn = test.session.prompt("Go");
    let child = test.session.child("do the job");

    let permission = test.editor.permission();
    child.wait_until("requires_action", |shown| {
        shown.state["state"] == "requires_action"
    });
    permission.allow();
    child.wait_until("running", |shown| shown.state["state"] == "running");
    gate.open();
    turn.finish();

    let state = child.transcript().state;
    assert_eq!(
        [&state["state"], &state["stopReason"]],
        ["idle", "end_turn"]
    );
}

#[test]
fn a_failed_child_carries_its_error() {
    let test = setup_in(Mode::Native).open();
    lead_delegates(&test.model);
    test.model
        .reply("worker", [http_error(400, &[], "This model is retired")]);

    test.session.prompt("Go").finish();

    let state = test.session.child("do the job").transcript().state;
    assert_eq!(state["stopReason"], "error");
    assert_eq!(state["error"]["code"], -32603);
    assert_contains(
        &state["error"]["message"].to_string(),
        "This model is retired",
    );
}
