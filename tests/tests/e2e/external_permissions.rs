//! Who lets an external subagent start, and who answers its requests.

use serde_json::{Value, json};
use tests::{AgentProcess, Fixture, MockAgent, Mode, Pending, task};

use crate::external_support::*;
use crate::support::{assert_contains, calls_then_done, setup, setup_in};

fn open_in(mode: &'static str, policy: &str) -> (Fixture, MockAgent) {
    let agent = mock_agent();
    let pool = with_other(setup(), &agent, json!({"permission": policy}));
    (pool.permissions(mode).open(), agent)
}

fn at_work(mode: &'static str, policy: &str) -> (Fixture, Pending, AgentProcess) {
    let (test, agent) = open_in("allow-all", policy);
    let turn = delegate(&test);
    let child = prompted(&agent);
    test.session.set_mode(mode).result();
    (test, turn, child)
}

fn action(kind: &str, path: &str) -> Value {
    json!({"toolCallId": path, "title": format!("{kind} {path}"), "kind": kind, "locations": [{"path": path}]})
}

#[test]
fn it_does_not_start_in_read_only_whatever_its_policy() {
    let (test, agent) = open_in("read-only", "allow");

    assert_contains(&result_of(&test, &delegate(&test)), "read-only");
    assert!(!agent.has_another_process());
}

#[test]
fn its_first_start_asks_once_and_a_rejection_starts_nothing() {
    let (test, agent) = open_in("accept-edits", "ask");
    let turn = delegate(&test);
    test.editor.permission().reject();
    assert_contains(&result_of(&test, &turn), "did not let `other` start");
    assert!(!agent.has_another_process());

    calls_then_done(
        &test.model,
        "lead",
        [task("other", "one"), task("other", "two")],
    );
    let turn = test.session.prompt("Go");
    test.editor.permission().allow();
    for mut child in [prompted(&agent), prompted(&agent)] {
        child.finish("Done.");
    }
    turn.finish();
    assert_eq!(
        test.editor
            .received_params("session/request_permission")
            .len(),
        2
    );
}

#[test]
fn policies_and_modes_answer_without_the_user() {
    let cases = [
        ("ask", "allow", "execute", "allow_once"),
        ("allow-all", "reject", "read", "reject_once"),
        ("allow-all", "ask", "execute", "allow_once"),
        ("accept-edits", "ask", "edit", "allow_once"),
        ("ask", "ask", "read", "allow_once"),
        ("read-only", "allow", "edit", "reject_once"),
    ];
    for (mode, policy, kind, expected) in cases {
        let (test, turn, mut child) = at_work(mode, policy);

        ask(&mut child, action(kind, "a.txt"));

        assert_eq!(choice(&mut child), expected, "{mode}, {policy}, {kind}");
        child.finish("Done.");
        let is_mentioned = result_of(&test, &turn).contains(&format!("denied for: {kind} a.txt"));
        assert_eq!(is_mentioned, expected == "reject_once");
    }
}

#[test]
fn what_the_mode_does_not_allow_reaches_the_user_under_its_name() {
    let (test, turn, mut child) = at_work("accept-edits", "ask");
    for (kind, path) in [
        ("edit", "../a"),
        ("edit", ".git/config"),
        ("read", "../b"),
        ("execute", "c"),
    ] {
        ask(&mut child, action(kind, path));

        let question = test.editor.permission();
        assert_eq!(question.title, format!("↳ other#1 · {kind} {path}"));
        question.allow_always();
        assert_eq!(choice(&mut child), "allow_always");
    }
    child.finish("Done.");
    assert_eq!(result_of(&test, &turn), "Done.");
}

#[test]
fn a_cancel_releases_an_open_request() {
    let (test, turn, mut child) = at_work("ask", "ask");
    ask(&mut child, action("execute", "a"));
    let question = test.editor.permission();

    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    question.allow();
    let heard = json!([child.receive(), child.receive()]).to_string();
    assert_contains(&heard, r#"{"outcome":"cancelled"}"#);
    assert_contains(&heard, "session/cancel");
}

#[test]
fn a_denial_is_mentioned_beside_the_text_however_the_task_ends() {
    for (ending, expected) in [
        ("end_turn", "its answer is empty"),
        ("max_tokens", "partial text:\nHalf"),
        ("the user's cancel", "partial text:\nHalf"),
    ] {
        let pool = setup_in(Mode::Native);
        let (test, agent) = open_with(pool, json!({"permission": "reject"}));
        let turn = delegate(&test);
        let mut child = prompted(&agent);
        child.say("Half");
        ask(&mut child, action("edit", "a.txt"));
        choice(&mut child);

        match ending {
            "the user's cancel" => test.session.child("do the job").cancel(),
            reason => child.reply(json!({"stopReason": reason})),
        }

        let result = result_of(&test, &turn);
        assert_contains(&result, expected);
        assert_contains(&result, "denied for: edit a.txt");
    }
}

#[test]
fn a_call_that_ends_during_its_question_is_no_anomaly() {
    let (test, turn, mut child) = at_work("ask", "ask");
    ask(&mut child, action("edit", "a.txt"));
    let _unanswered = test.editor.permission();

    child.update(end_call("a.txt"));
    assert_eq!(choice(&mut child), Value::Null);
    child.finish("Did it.");

    turn.finish();
    assert_eq!(test.editor.quit().stderr, "");
}

#[test]
fn a_mode_that_decides_a_request_withdraws_its_prompt() {
    for (mode, expected) in [
        ("allow-all", "allow_once"),
        ("accept-edits", "allow_once"),
        ("read-only", "reject_once"),
    ] {
        let (test, turn, mut child) = at_work("ask", "ask");
        ask(&mut child, action("edit", "a.txt"));
        let _question = test.editor.permission();

        test.session.set_mode(mode).result();

        assert_eq!(choice(&mut child), expected, "{mode}");
        test.editor.wait_for_call("$/cancel_request");
        child.finish("Done.");
        turn.finish();
    }
}

#[test]
fn a_mode_that_decides_a_start_withdraws_its_prompt_and_is_no_consent() {
    let (test, agent) = open_in("ask", "ask");
    let turn = delegate(&test);
    let _question = test.editor.permission();
    let asked = test.editor.wait_for_call("session/request_permission");
    assert_ne!(asked["toolCall"]["kind"], "execute");
    test.session.set_mode("allow-all").result();
    prompted(&agent).finish("Done.");
    turn.finish();
    test.editor.wait_for_call("$/cancel_request");

    test.session.set_mode("ask").result();
    let turn = delegate(&test);
    let _question = test.editor.permission();
    test.session.set_mode("read-only").result();
    assert_contains(&result_of(&test, &turn), "read-only");
}

#[test]
fn only_the_modes_that_ask_less_answer_a_lead() {
    let (test, _puppet, mut lead, _) = open_lead(setup(), &[]);
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");
    for (mode, kind, asks) in [
        ("allow-all", "execute", false),
        ("accept-edits", "edit", false),
        ("accept-edits", "execute", true),
        ("ask", "read", true),
        ("read-only", "edit", true),
    ] {
        test.session.set_mode(mode).result();

        ask(&mut lead, action(kind, &format!("{mode}-{kind}")));

        if asks {
            test.editor.permission().allow_always();
        }
        let expected = if asks { "allow_always" } else { "allow_once" };
        assert_eq!(choice(&mut lead), expected, "{mode}, {kind}");
    }
    lead.finish("Done.");
    turn.finish();
}

#[test]
fn its_options_get_our_ids_and_the_answer_gets_its_own() {
    let (test, _turn, mut child) = at_work("ask", "ask");
    ask(&mut child, action("execute", "a"));

    test.editor.permission().allow_always();

    let asked = test
        .editor
        .received_params("session/request_permission")
        .remove(0);
    let ids: Value = (asked["options"].as_array().unwrap().iter())
        .map(|it| it["optionId"].clone())
        .collect();
    assert_eq!(ids, json!(["always", "never", "allow", "reject"]));
    assert_eq!(choice(&mut child), "allow_always");
}
