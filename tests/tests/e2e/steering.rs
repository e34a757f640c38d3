//! Messages to agents that are at work: `_session/steering` and `task_send`.

use serde_json::{Value, json};
use tests::{AgentProcess, Api, Fixture, Gate, MockAgent, Mode, Route, Setup, call, read, text};

use crate::external_support::{delegate, last_result, open_with, prompted, result_of};
use crate::support::{
    all_results, assert_contains, assert_lacks, calls_then_done, setup, setup_in, steer,
    three_workers, worker,
};

in_every_api!(the_lead_reads_a_message_before_its_next_call);
in_every_mode!(a_child_does_not_finish_with_an_unread_message);

/// The user's side of an agent's last request. Some APIs put a blank line between two parts.
fn said_to(test: &Fixture, agent: impl Into<Route>) -> String {
    test.model
        .last_request(agent)
        .user_text()
        .replace("\n\n", "\n")
}

fn the_lead_reads_a_message_before_its_next_call(api: Api) {
    let test = Setup::new(api).open();
    let gate = Gate::closed();
    assert_eq!(
        test.editor.received()[0]["result"]["_meta"],
        json!({"steering": {"supported": true}})
    );
    calls_then_done(&test.model, "lead", [gate.wait_here(), read("a.txt")]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);

    for message in ["Use tabs", "Be brief"] {
        assert_eq!(
            steer(&test.session, message).result(),
            json!({"outcome": "injected"})
        );
    }
    gate.open();
    turn.finish();

    assert_eq!(said_to(&test, "lead"), "Go\nUse tabs\nBe brief");
    assert_eq!(test.session.transcript().prompts, "");
    assert_eq!(
        test.reopen(Mode::ToolBox).1.transcript().prompts,
        "GoUse tabsBe brief"
    );
}

fn a_child_does_not_finish_with_an_unread_message(mode: Mode) {
    let test = setup_in(mode).open();
    let workers = three_workers(&test);
    assert_eq!(
        steer(&test.session, "/tell worker#2 Use tabs").result()["outcome"],
        "injected"
    );
    test.model
        .reply(worker("two"), [text("With tabs.")])
        .reply("lead", [text("Done.")]);
    workers.gates.iter().for_each(Gate::open);
    workers.turn.finish();

    assert!(said_to(&test, worker("two")).ends_with("]\nUse tabs"));
    assert_lacks(&said_to(&test, worker("one")), "tabs");
    let told = all_results(&test.model.last_request("lead"));
    assert_contains(
        &told,
        "With tabs.\n\n[The user told this agent directly: Use tabs]",
    );
    assert_contains(
        &json!(test.editor.received()).to_string(),
        "💬 From the user · Use tabs",
    );
}

#[test]
fn a_native_child_advertises_steering_and_an_idle_one_lists_the_labels() {
    let test = setup_in(Mode::Native).open();
    let workers = three_workers(&test);
    let announced = test.session.transcript().updates_of("subagent_update")[0].clone();
    assert_eq!(announced["_meta"]["steering"]["supported"], true);
    let (first, second) = (test.session.child("one"), test.session.child("two"));
    assert_eq!(steer(&second, "Use tabs").result()["outcome"], "injected");

    workers.gates[0].open();
    first.wait_until("its end", |shown| shown.state["state"] == "idle");
    assert_eq!(steer(&first, "More").result()["outcome"], "promptRequired");
    let prompt = json!({"prompt": [{"type": "text", "text": "More"}]});
    for session in [first, test.editor.session("worker#9")] {
        let error = session.request("_session/steering", prompt.clone()).error();
        assert_contains(&error.message, "worker#1 (completed), worker#2 (running)");
    }
    test.session.cancel();
    assert_eq!(workers.turn.stop_reason(), "cancelled");
}

#[test]
fn an_idle_lead_keeps_nothing_or_starts_a_turn() {
    let test = setup().open();
    let idle = json!({"outcome": "promptRequired", "reason": "noRunningTurn"});
    assert_eq!(steer(&test.session, "Lost").result(), idle);

    test.model.reply("lead", [text("Hello.")]);
    let prompt = json!([{"type": "text", "text": "Hi"}]);
    let started = test
        .session
        .request("_session/steering", json!({"prompt": prompt}));
    assert_eq!(started.result(), json!({"outcome": "startedNewTurn"}));
    test.session.wait_for_text("Hello.");
    assert_eq!(said_to(&test, "lead"), "Hi");

    let odd = json!({"prompt": prompt, "_meta": {"steering": {"idleBehavior": "wait"}}});
    for params in [odd, json!({"prompt": []})] {
        assert_eq!(
            test.session
                .request("_session/steering", params)
                .error()
                .code,
            -32602
        );
    }
    let unknown = steer(&test.editor.session("nobody"), "Hi").response();
    assert_eq!(
        (&unknown["error"]["code"], &unknown["error"]["data"]),
        (&json!(-32002), &json!({"sessionId": "nobody"}))
    );
}

#[test]
fn a_message_outlives_a_cancel_and_a_restart_and_too_many_are_refused() {
    let test = setup().open();
    let gate = Gate::closed();
    test.model
        .reply("lead", [gate.wait_here()])
        .reply("lead", [text("Done.")]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    let messages: Vec<_> = (0..64).map(|number| format!("Message {number}")).collect();
    messages
        .iter()
        .for_each(|it| drop(steer(&test.session, it).result()));
    assert_contains(
        &steer(&test.session, "One more").error().message,
        "64 messages",
    );
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
    test.editor.quit();

    let (_editor, session) = test.reopen(Mode::ToolBox);
    session.prompt("Next").finish();
    assert_eq!(
        said_to(&test, "lead"),
        format!("Go\n{}\nNext", messages.join("\n"))
    );
}

#[test]
fn a_lead_that_waits_for_a_background_task_is_woken_and_can_correct_it() {
    let test = setup().open();
    let (working, sent) = (Gate::closed(), Gate::closed());
    calls_then_done(
        &test.model,
        "lead",
        [call(
            "task",
            json!({"agent": "worker", "prompt": "Dig", "background": true}),
        )],
    );
    test.model
        .reply("worker", [working.wait_here(), text("Dug.")])
        .reply("worker", [text("Dug deeper.")]);
    let turn = test.session.prompt("Go");
    test.session.wait_for_text("Done.");
    working.wait_for_arrivals(1);

    let send = call(
        "task_send",
        json!({"session_id": "worker#1", "message": "Deeper"}),
    );
    test.model
        .reply("lead", [send])
        .reply("lead", [sent.wait_here(), text("Sent.")])
        .reply("lead", [text("Good.")]);
    steer(&test.session, "Tell it to go deeper").result();
    sent.wait_for_arrivals(1);
    assert_contains(&last_result(&test), "`worker#1` will read it");
    sent.open();
    working.open();
    turn.finish();

    assert!(said_to(&test, "worker").ends_with("this task]\nDeeper"));
    assert_contains(&said_to(&test, "lead"), "Dug deeper.\nlabel: worker#1");
}

fn steerable(agent: &MockAgent) -> AgentProcess {
    let mut child = agent.process();
    child.expect("initialize");
    child.reply(json!({"protocolVersion": 1, "_meta": {"steering": {"supported": true}}}));
    child.open();
    child
}

#[test]
fn an_external_child_is_steered_and_gets_a_prompt_if_it_refuses() {
    for outcome in ["injected", "promptRequired", "failed"] {
        let (test, agent) = open_with(setup(), Value::Null);
        let turn = delegate(&test);
        let mut child = steerable(&agent);
        let prompt = child.receive();
        steer(&test.session, "/tell other#1 Use tabs").result();

        let params = child.expect("_session/steering");
        assert_eq!(
            params["_meta"]["steering"]["idleBehavior"],
            "promptRequired"
        );
        assert_eq!(params["prompt"][1]["text"], "Use tabs");
        // The answers may come in either order.
        child.say("First.");
        child.send(json!({"id": prompt["id"], "result": {"stopReason": "end_turn"}}));
        child.reply(json!({"outcome": outcome}));
        if outcome != "injected" {
            assert_eq!(child.expect("session/prompt")["prompt"], params["prompt"]);
            child.finish("Second.");
        }
        let answer = if outcome == "injected" {
            "First."
        } else {
            "Second."
        };
        assert_eq!(
            result_of(&test, &turn),
            format!("{answer}\n\n[The user told this agent directly: Use tabs]")
        );
    }
}

#[test]
fn an_external_child_without_steering_gets_the_message_as_its_next_prompt() {
    let (test, agent) = open_with(setup(), Value::Null);
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    steer(&test.session, "/tell other#1 Use tabs").result();
    child.finish("First.");
    assert_eq!(
        child.expect("session/prompt")["prompt"][1]["text"],
        "Use tabs"
    );
    child.finish("Second.");
    assert!(result_of(&test, &turn).starts_with("Second."));
}

#[test]
fn tell_during_a_turn_starts_a_stopped_child_again_at_once() {
    let test = setup_in(Mode::Native).open();
    let workers = three_workers(&test);
    steer(&test.session, "/stop worker#2").result();
    let second = test.session.child("two");
    second.wait_until("its end", |shown| shown.state["state"] == "idle");
    test.model
        .reply(worker("two"), [text("With tabs.")])
        .always("lead", [text("Done.")]);

    assert_eq!(
        steer(&test.session, "/tell worker#2 Use tabs").result()["outcome"],
        "injected"
    );
    second.wait_for_text("With tabs.");
    workers.gates.iter().for_each(Gate::open);
    workers.turn.finish();
    assert_contains(
        &said_to(&test, "lead"),
        "With tabs.\n[The user told this agent directly: Use tabs]",
    );
}

#[test]
fn a_child_that_fails_with_an_unread_message_says_so() {
    let test = setup().open();
    let gate = Gate::closed();
    crate::support::lead_delegates(&test.model);
    test.model.reply(
        "worker",
        [gate.wait_here(), tests::http_error(401, &[], "No")],
    );
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    steer(&test.session, "/tell worker#1 Use tabs").result();
    gate.open();
    assert_contains(
        &result_of(&test, &turn),
        "A message came too late to be read",
    );
}

#[test]
fn a_message_that_is_taken_after_a_cancel_counts_as_read() {
    let (test, agent) = open_with(setup(), Value::Null);
    let turn = delegate(&test);
    let mut child = steerable(&agent);
    child.expect("session/prompt");
    steer(&test.session, "/tell other#1 Use tabs").result();
    let request = child.receive();
    test.session.cancel();
    child.expect("session/cancel");
    child.send(json!({"id": request["id"], "result": {"outcome": "injected"}}));

    assert_eq!(turn.stop_reason(), "cancelled");
    assert!(test.session.transcript().shows("From the user · Use tabs"));
}
