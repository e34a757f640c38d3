//! Rules, grants, modes and budgets for other vendors' agents.

use tests::{AgentProcess, MockAgent};

use super::*;
use crate::external_support::{ask, choice, delegate, mock_agent, prompted, result_of, with_other};

fn open(setup: Setup, keys: Value) -> (Fixture, MockAgent) {
    let agent = mock_agent();
    let setup = setup.config(|it| {
        it["permissions"]["allow"] = json!([
            "Agent(other)",
            "Bash(ls *)",
            "WebFetch(domain:docs.example)"
        ])
    });
    (with_other(setup, &agent, keys).open(), agent)
}

fn request(kind: &str, title: &str, input: Value) -> Value {
    let paths = Vec::from_iter(input.get("path").map(|it| json!({"path": it})));
    json!({"toolCallId": format!("{title}{input}"), "title": title, "kind": kind, "rawInput": input, "locations": paths})
}

#[test]
fn rules_answer_its_requests_and_deny_holds_in_allow_all() {
    let (test, agent) = open(
        with_permissions(json!({"deny": ["Bash(git push *)", "Read(./private/**)"]})),
        Value::Null,
    );
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let mut answer = |call| {
        ask(&mut child, call);
        choice(&mut child)
    };

    assert_eq!(
        answer(request("execute", "Run", json!({"command": "ls -l"}))),
        "allow_once"
    );
    assert_eq!(
        answer(request(
            "fetch",
            "Get",
            json!({"url": "https://docs.example/a"})
        )),
        "allow_once"
    );
    test.session.set_mode("allow-all").result();
    for call in [
        request(
            "execute",
            "Run",
            json!({"command": ["/bin/bash", "-lc", "ls; git push"]}),
        ),
        request("execute", "`git push -f`", json!({})),
        request("read", "Read", json!({"path": "private/key"})),
        request("delete", "Delete", json!({"path": "private/key"})),
    ] {
        assert_eq!(answer(call.clone()), "reject_once", "{call}");
    }
    child.finish("Done.");
    turn.finish();
    assert_eq!(question_count(&test), 0);
}

#[test]
fn its_always_lasts_for_the_session_and_for_that_agent_alone() {
    let (test, agent) = open(setup(), Value::Null);
    for expected in ["allow_always", "allow_once"] {
        let turn = delegate(&test);
        let mut child = prompted(&agent);
        ask(
            &mut child,
            request("execute", "Test", json!({"command": "cargo test"})),
        );
        if expected == "allow_always" {
            test.editor.permission().allow_always();
        }
        assert_eq!(choice(&mut child), expected);
        child.finish("Done.");
        turn.finish();
    }
    assert_asks(&test, bash("cargo test"));
}

fn opened_in(agent: &MockAgent, current: &str, offered: &[&str]) -> AgentProcess {
    let mut child = agent.process();
    child.initialize(json!({}));
    child.expect("session/new");
    let modes = Vec::from_iter(offered.iter().map(|it| json!({"id": it, "name": it})));
    child.reply(json!({"sessionId": AgentProcess::SESSION, "modes": {"currentModeId": current, "availableModes": modes}}));
    child
}

#[test]
fn it_is_put_in_its_configured_mode_or_else_in_one_that_asks_the_user() {
    let codex = ["read-only", "workspace-write", "agent"];
    for (ours, configured, current, offered, expected) in [
        ("ask", None, "auto", &["auto", "default"][..], "default"),
        ("ask", None, "agent", &codex, "read-only"),
        ("sandboxed", None, "agent", &codex, "workspace-write"),
        (
            "ask",
            Some("plan"),
            "auto",
            &["auto", "default", "plan"],
            "plan",
        ),
    ] {
        let (test, agent) = open(setup().permissions(ours), json!({"mode": configured}));
        let turn = delegate(&test);
        let mut child = opened_in(&agent, current, offered);

        assert_eq!(child.expect("session/set_mode")["modeId"], expected);
        child.reply(json!({}));
        child.expect("session/prompt");
        child.finish("Done.");
        turn.finish();
    }
}

#[test]
fn a_mode_that_it_lacks_fails_the_task_and_names_its_modes() {
    let (test, agent) = open(setup(), json!({"mode": "plann"}));
    let turn = delegate(&test);
    let _child = opened_in(&agent, "auto", &["auto", "plan"]);

    assert_contains(
        &result_of(&test, &turn),
        "set its `mode` to one of: auto, plan",
    );
}

#[test]
fn the_cost_that_it_reports_counts_toward_the_budget() {
    let (test, agent) = open(setup().limit("max_turn_cost", 1), Value::Null);
    test.model.reply("lead", [tests::task("other", "work")]);
    let turn = test.session.prompt("Go");
    let mut child = prompted(&agent);

    child.update(json!({"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 2, "currency": "USD"}}));
    child.update(crate::external_support::start_call("next", "Work on"));
    test.editor.permission().reject();

    child.expect("session/cancel");
    child.exit(0);
    assert_eq!(turn.stop_reason(), "max_turn_requests");
}
