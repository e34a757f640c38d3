//! Who lets an external subagent start, and who answers its requests.

use serde_json::{Value, json};
use tests::{Mode, Pending, Puppet, Scene, Strings, task};

use crate::external_support::*;
use crate::support::{assert_contains, calls_then_done, setup, setup_in};

fn open_in(mode: &'static str, policy: &str) -> (Scene, Puppet) {
    let puppet = puppet();
    let pool = with_other(setup(), &puppet, json!({"permission": policy}));
    (pool.permissions(mode).open(), puppet)
}

fn at_work(mode: &'static str, policy: &str) -> (Scene, Pending, Strings) {
    let (scene, puppet) = open_in("allow-all", policy);
    let turn = delegate(&scene);
    let child = prompted(&puppet);
    scene.session.set_mode(mode).result();
    (scene, turn, child)
}

fn action(kind: &str, path: &str) -> Value {
    json!({"toolCallId": path, "title": format!("{kind} {path}"), "kind": kind, "locations": [{"path": path}]})
}

#[test]
fn it_does_not_start_in_read_only_whatever_its_policy() {
    let (scene, puppet) = open_in("read-only", "allow");

    assert_contains(&result_of(&scene, &delegate(&scene)), "read-only");
    assert!(!puppet.has_another_process());
}

#[test]
fn its_first_start_asks_once_and_a_rejection_starts_nothing() {
    let (scene, puppet) = open_in("accept-edits", "ask");
    let turn = delegate(&scene);
    scene.editor.permission().reject();
    assert_contains(&result_of(&scene, &turn), "did not let `other` start");
    assert!(!puppet.has_another_process());

    calls_then_done(
        &scene.model,
        "lead",
        [task("other", "one"), task("other", "two")],
    );
    let turn = scene.session.prompt("Go");
    scene.editor.permission().allow();
    for mut child in [prompted(&puppet), prompted(&puppet)] {
        child.finish("Done.");
    }
    turn.finish();
    assert_eq!(
        scene
            .editor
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
        let (scene, turn, mut child) = at_work(mode, policy);

        ask(&mut child, action(kind, "a.txt"));

        assert_eq!(choice(&mut child), expected, "{mode}, {policy}, {kind}");
        child.finish("Done.");
        let is_mentioned = result_of(&scene, &turn).contains(&format!("denied for: {kind} a.txt"));
        assert_eq!(is_mentioned, expected == "reject_once");
    }
}

#[test]
fn what_the_mode_does_not_allow_reaches_the_user_under_its_name() {
    let (scene, turn, mut child) = at_work("accept-edits", "ask");
    for (kind, path) in [
        ("edit", "../a"),
        ("edit", ".git/config"),
        ("read", "../b"),
        ("execute", "c"),
    ] {
        ask(&mut child, action(kind, path));

        let question = scene.editor.permission();
        assert_eq!(question.title, format!("↳ other: {kind} {path}"));
        question.allow_always();
        assert_eq!(choice(&mut child), "allow_always");
    }
    child.finish("Done.");
    assert_eq!(result_of(&scene, &turn), "Done.");
}

#[test]
fn a_cancel_releases_an_open_request() {
    let (scene, turn, mut child) = at_work("ask", "ask");
    ask(&mut child, action("execute", "a"));
    let question = scene.editor.permission();

    scene.session.cancel();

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
        let (scene, puppet) = open_with(pool, json!({"permission": "reject"}));
        let turn = delegate(&scene);
        let mut child = prompted(&puppet);
        child.say("Half");
        ask(&mut child, action("edit", "a.txt"));
        choice(&mut child);

        match ending {
            "the user's cancel" => scene.session.child("do the job").cancel(),
            reason => child.reply(json!({"stopReason": reason})),
        }

        let result = result_of(&scene, &turn);
        assert_contains(&result, expected);
        assert_contains(&result, "denied for: edit a.txt");
    }
}

#[test]
fn a_call_that_ends_during_its_question_is_no_anomaly() {
    let (scene, turn, mut child) = at_work("ask", "ask");
    ask(&mut child, action("edit", "a.txt"));
    let _unanswered = scene.editor.permission();

    child.update(end_call("a.txt"));
    assert_eq!(choice(&mut child), Value::Null);
    child.finish("Did it.");

    turn.finish();
    assert_eq!(scene.editor.quit().stderr, "");
}

#[test]
fn a_mode_that_decides_a_request_withdraws_its_prompt() {
    for (mode, expected) in [
        ("allow-all", "allow_once"),
        ("accept-edits", "allow_once"),
        ("read-only", "reject_once"),
    ] {
        let (scene, turn, mut child) = at_work("ask", "ask");
        ask(&mut child, action("edit", "a.txt"));
        let _question = scene.editor.permission();

        scene.session.set_mode(mode).result();

        assert_eq!(choice(&mut child), expected, "{mode}");
        scene.editor.wait_for_call("$/cancel_request");
        child.finish("Done.");
        turn.finish();
    }
}

#[test]
fn a_mode_that_decides_a_start_withdraws_its_prompt_and_is_no_consent() {
    let (scene, puppet) = open_in("ask", "ask");
    let turn = delegate(&scene);
    let _question = scene.editor.permission();
    let asked = scene.editor.wait_for_call("session/request_permission");
    assert_ne!(asked["toolCall"]["kind"], "execute");
    scene.session.set_mode("allow-all").result();
    prompted(&puppet).finish("Done.");
    turn.finish();
    scene.editor.wait_for_call("$/cancel_request");

    scene.session.set_mode("ask").result();
    let turn = delegate(&scene);
    let _question = scene.editor.permission();
    scene.session.set_mode("read-only").result();
    assert_contains(&result_of(&scene, &turn), "read-only");
}

#[test]
fn only_the_modes_that_ask_less_answer_a_lead() {
    let (scene, _puppet, mut lead, _) = open_lead(setup(), &[]);
    let turn = scene.session.prompt("Go");
    lead.expect("session/prompt");
    for (mode, kind, asks) in [
        ("allow-all", "execute", false),
        ("accept-edits", "edit", false),
        ("accept-edits", "execute", true),
        ("ask", "read", true),
        ("read-only", "edit", true),
    ] {
        scene.session.set_mode(mode).result();

        ask(&mut lead, action(kind, &format!("{mode}-{kind}")));

        if asks {
            scene.editor.permission().allow_always();
        }
        let expected = if asks { "allow_always" } else { "allow_once" };
        assert_eq!(choice(&mut lead), expected, "{mode}, {kind}");
    }
    lead.finish("Done.");
    turn.finish();
}
