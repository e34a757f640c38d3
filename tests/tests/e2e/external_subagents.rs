//! What an external subagent gets, and what its parent and the editor learn of its work.

use serde_json::{Value, json};
use tests::{
    AgentProcess, Capability, Editor, Fixture, MockAgent, Mode, TestDirs, bash, call, task, text,
};

use crate::external_support::*;
use crate::support::{
    assert_contains, assert_lacks, calls_then_done, setup, setup_in, split_result, steer,
};

in_every_mode!(its_work_is_shown, its_own_subagents_are_nested);

fn its_work_is_shown(mode: Mode) {
    let (test, agent) = open_with(setup_in(mode), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let meta = json!({"private": 1});
    let diff = json!({"type": "diff", "path": "a.txt", "newText": "A", "_meta": meta});
    let content = json!([diff, {"type": "terminal", "terminalId": "private"}]);

    child.say("Let me see.");
    child.update(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Edit a.txt", "kind": "edit", "content": content, "_meta": meta}));
    child.update(end_call("1"));
    child.update(start_call("2", "Never ends"));
    child.say("It is ");
    child.update(end_call("1"));
    child.finish("fine.");

    assert_eq!(result_of(&test, &turn), "It is fine.");
    let wire = json!(test.editor.received()).to_string();
    assert_contains(&wire, "Edit a.txt");
    assert_lacks(&wire, "private");
    assert_lacks(&wire, r#""path":"a.txt""#);
    assert_eq!(child.receive(), "eof");
}

fn its_own_subagents_are_nested(mode: Mode) {
    let (test, agent) = open_with(setup_in(mode), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);

    announce(&mut child, "native task");
    child.update_in("kid", AgentProcess::chunk("native words"));
    child.update(kid_state(
        json!({"state": "idle", "stopReason": "end_turn"}),
    ));
    let tags = [
        (
            "claude",
            json!({"claudeCode": {"parentToolUseId": "claude"}}),
        ),
        (
            "qwen",
            json!({"parentToolCallId": "qwen", "subagentType": "scout"}),
        ),
    ];
    for (name, tag) in tags {
        let mut start = start_call(name, "Agent");
        start["rawInput"] = json!({"description": "Look", "prompt": format!("{name} task")});
        child.update(start);
        let mut words = AgentProcess::chunk(&format!("{name} words"));
        words["_meta"] = tag;
        child.update(words);
        child.update(end_call(name));
    }
    child.update_in("stranger", AgentProcess::chunk("stray words"));
    child.finish("Mine.");

    assert_eq!(result_of(&test, &turn), "Mine.");
    assert_lacks(&json!(test.editor.received()).to_string(), "stray words");
    if mode == Mode::Native {
        let other = test.session.child("do the job");
        for form in ["native", "claude", "qwen"] {
            let nested = other.child(&format!("{form} task")).transcript();
            assert_eq!(nested.text, format!("{form} words"));
            assert_eq!(nested.state["stopReason"], "end_turn");
        }
    } else {
        assert_contains(&json!(test.editor.received()).to_string(), "scout");
    }
}

fn announce(child: &mut AgentProcess, prompt: &str) {
    child.update(kid_state(json!({"state": "running"})));
    let content = json!([{"type": "text", "text": prompt}]);
    child.update_in(
        "kid",
        json!({"sessionUpdate": "session_message", "messageId": prompt, "content": content}),
    );
}

fn kid_state(state: Value) -> Value {
    json!({"sessionUpdate": "subagent_update", "sessionId": "kid", "state": state})
}

#[test]
fn its_own_subagent_can_be_cancelled_and_get_more_work() {
    let (test, agent) = open_with(setup_in(Mode::Native), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    announce(&mut child, "first");
    let nested = test.session.child("do the job").child("first");

    nested.cancel();

    assert_eq!(child.expect("session/cancel")["sessionId"], "kid");
    child.update_in("kid", AgentProcess::chunk("late"));
    child.update(kid_state(
        json!({"state": "idle", "stopReason": "cancelled"}),
    ));
    announce(&mut child, "second");
    child.update_in("kid", AgentProcess::chunk("again"));
    child.update(kid_state(json!({"state": "idle"})));
    child.finish("Mine.");
    assert_eq!(result_of(&test, &turn), "Mine.");
    assert_eq!(nested.transcript().text, "again");
}

#[test]
fn a_call_in_another_session_does_not_end_the_subagent_tagged_with_its_id() {
    let (test, agent) = open_with(setup_in(Mode::Native), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let mut start = start_call("1", "Agent");
    start["rawInput"] = json!({"prompt": "tagged task"});
    child.update(start);
    let mut words = AgentProcess::chunk("Hm. ");
    words["_meta"] = json!({"parentToolCallId": "1"});
    child.update(words.clone());
    announce(&mut child, "native task");

    child.update_in("kid", start_call("1", "Look"));
    child.update_in("kid", end_call("1"));

    child.update(words);
    child.update(end_call("1"));
    child.update(kid_state(json!({"state": "idle"})));
    child.finish("Mine.");
    turn.finish();
    let other = test.session.child("do the job");
    assert_eq!(other.transcript().children().len(), 2);
    assert_eq!(other.child("tagged task").transcript().text, "Hm. Hm. ");
}

#[test]
fn thoughts_plans_cost_and_command_output_arrive() {
    let (test, agent) = open_with(setup_in(Mode::Native), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);

    child.update(
        json!({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "Hm."}}),
    );
    child.update(json!({"sessionUpdate": "plan", "entries": [{"content": "Look", "priority": "low", "status": "pending"}]}));
    child.update(start_call("1", "make"));
    for data in ["first ", "second"] {
        let meta = json!({"terminal_output_delta": {"data": data}});
        child
            .update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "_meta": meta}));
    }
    child.update(end_call("1"));
    for amount in [0.25, 0.75] {
        child.update(json!({"sessionUpdate": "usage_update", "used": 5, "size": 9, "cost": {"amount": amount, "currency": "USD"}}));
    }
    child.finish("Done.");

    turn.finish();
    let shown = test.session.child("do the job").transcript();
    assert_eq!(shown.thoughts, "Hm.");
    assert_contains(&shown.row("make").text(), "first second");
    assert_eq!(shown.updates_of("plan").len(), 1);
    assert_eq!(shown.updates_of("usage_update")[1]["cost"]["amount"], 0.75);
}

#[test]
fn only_end_turn_is_a_success() {
    let (test, agent) = open_with(setup(), json!({}));
    let cases = [
        (json!("max_tokens"), "token limit"),
        (json!("max_turn_requests"), "step limit"),
        (json!("refusal"), "refused"),
        (json!("cancelled"), "Cancelled"),
        (json!("bored"), "unknown stop reason"),
        (json!(null), "unknown stop reason"),
    ];
    for (reason, expected) in cases {
        let turn = delegate(&test);
        let mut child = prompted(&agent);
        child.say("Half");
        child.reply(json!({"stopReason": reason}));

        let result = result_of(&test, &turn);
        assert_contains(&result, expected);
        assert!(result.ends_with("partial text:\nHalf"), "{result}");
    }
}

#[test]
fn it_works_in_its_own_folder_or_the_sessions_and_is_offered_no_editor() {
    let elsewhere = TestDirs::default();
    for own in [None, Some(elsewhere.workspace())] {
        let offering = setup()
            .offering(Capability::Fs)
            .offering(Capability::Terminal);
        let (test, agent) = open_with(offering, json!({"cwd": own}));
        let turn = delegate(&test);
        let mut child = agent.process();

        let offers = child.initialize(json!({}))["clientCapabilities"].take();
        let cwd = json!(own.unwrap_or(test.dirs.workspace()));
        assert_eq!(child.open(), json!({"cwd": cwd, "mcpServers": []}));
        assert_eq!(child.environment["cwd"], cwd);
        assert_eq!(
            [&offers["terminal"], &offers["fs"]["readTextFile"]],
            [false; 2]
        );
        assert_eq!(
            child.expect("session/prompt")["prompt"][0]["text"],
            "Please do the job"
        );
        child.request("fs/read_text_file", json!({"path": "/a"}));
        assert_eq!(child.receive()["error"]["code"], -32601);
        child.finish("Done.");
        turn.finish();
    }
}

#[test]
fn a_folder_that_is_gone_fails_before_any_start() {
    let (test, agent) = open_with(setup(), json!({}));
    std::fs::remove_dir(test.dirs.workspace()).unwrap();

    assert_contains(
        &result_of(&test, &delegate(&test)),
        "is not a folder that can be entered",
    );
    assert!(!agent.has_another_process());
}

#[test]
fn keys_are_withheld_unless_named_and_a_login_error_lists_them() {
    let agent = mock_agent();
    let keys = json!({"env": {"OWN_TOKEN": "${my_secret}"}});
    let (model, dirs) = with_other(setup(), &agent, keys)
        .config(|it| it["providers"]["odd"] = json!({"api": "anthropic", "base_url": it["providers"]["mock"]["base_url"], "api_key_env": "LLM_AUTH"}))
        .prepare();
    let variables = [
        ("LLM_AUTH", "first-value"),
        ("my_secret", "second-value"),
        ("PLAIN", "1"),
    ];
    let editor = Editor::start(dirs.command().envs(variables), &[]);
    let session = editor.new_session(&dirs.workspace());
    session.set_mode("allow-all").result();
    let test = Fixture {
        session,
        editor,
        model,
        dirs,
    };
    let turn = delegate(&test);
    let mut child = agent.process();
    child.initialize(json!({}));
    child.expect("session/new");

    child.refuse(-32000, "second-value is wrong");

    let env = &child.environment["env"];
    assert_eq!([&env["OWN_TOKEN"], &env["PLAIN"]], ["second-value", "1"]);
    let result = result_of(&test, &turn);
    assert_contains(&result, "check `OWN_TOKEN` under its `env`");
    for name in ["LLM_AUTH", "my_secret", "MOCK_API_KEY"] {
        assert!(env[name].is_null());
        assert_contains(&result, name);
    }
    calls_then_done(&test.model, "lead", [bash("echo [$LLM_AUTH$PLAIN]")]);
    test.session.prompt("And a command").finish();
    assert_contains(&last_result(&test), "[1]");
    assert_lacks(&json!(test.editor.received()).to_string(), "-value");
}

#[test]
fn a_follow_up_continues_in_a_fresh_process_if_the_agent_can() {
    let (test, agent) = open_with(setup(), json!({}));
    let turn = delegate(&test);
    prompted(&agent).finish("First.");
    turn.finish();
    let id = split_result(&last_result(&test)).1.to_owned();
    let follow_up = |capabilities| {
        let arguments = json!({"agent": "other", "prompt": "More", "session_id": id});
        calls_then_done(&test.model, "lead", [call("task", arguments)]);
        let turn = test.session.prompt("More");
        let mut child = agent.process();
        child.initialize(capabilities);
        (turn, child)
    };

    for (method, capabilities) in [
        (
            "session/resume",
            json!({"sessionCapabilities": {"resume": {}}}),
        ),
        ("session/load", json!({"loadSession": true})),
    ] {
        let (turn, mut child) = follow_up(capabilities);
        assert_eq!(child.expect(method)["sessionId"], AgentProcess::SESSION);
        child.say("History. ");
        child.reply(Value::Null);
        child.expect("session/prompt");
        child.finish("Second.");
        assert_eq!(result_of(&test, &turn), "Second.");
    }
    let (turn, _child) = follow_up(json!({}));
    assert_contains(&result_of(&test, &turn), "cannot resume a session");
}

#[test]
fn the_server_is_its_own_child_with_the_depth_that_is_left() {
    let program = TestDirs::default().command().get_program().to_owned();
    for (max_depth, delegates) in [(1, false), (2, true)] {
        let inner = json!({"type": "acp", "command": program.to_str(), "args": ["serve", "--agent", "worker"], "env": {"MOCK_API_KEY": "${MOCK_API_KEY}"}, "permission": "allow"});
        let pool = setup_in(Mode::Native).config(|it| it["agents"]["other"] = inner);
        let test = pool.limit("max_depth", max_depth).open();
        if delegates {
            test.model.reply("worker", [task("tester", "check")]);
            test.model.reply("tester", [text("Checked.")]);
        }
        test.model.reply("worker", [text("From within.")]);

        assert_eq!(result_of(&test, &delegate(&test)), "From within.");

        let has_task = |agent| {
            test.model
                .last_request(agent)
                .tool_names()
                .contains(&"task".into())
        };
        assert_eq!(has_task("worker"), delegates);
        if delegates {
            assert!(!has_task("tester"));
            let nested = test.session.child("do the job").child("check");
            assert_eq!(nested.transcript().text, "Checked.");
        }
    }
}

#[test]
fn as_its_own_child_the_server_lists_one_session_and_takes_follow_ups() {
    let program = TestDirs::default().command().get_program().to_owned();
    let inner = json!({"type": "acp", "command": program.to_str(), "args": ["serve", "--agent", "worker"], "env": {"MOCK_API_KEY": "${MOCK_API_KEY}"}, "permission": "allow"});
    let test = setup().config(|it| it["agents"]["other"] = inner).open();
    test.model.reply("worker", [text("First.")]);
    delegate(&test).finish();
    let id = split_result(&last_result(&test)).1.to_owned();

    let arguments = json!({"agent": "other", "prompt": "More", "session_id": id});
    calls_then_done(&test.model, "lead", [call("task", arguments)]);
    test.model.reply("worker", [text("Second.")]);

    assert_eq!(result_of(&test, &test.session.prompt("More")), "Second.");
    let history = test.model.last_request("worker").parts;
    assert_contains(&format!("{history:?}"), "First.");
    let listed = test.editor.request("session/list", json!({})).result();
    assert_eq!(listed["sessions"].as_array().unwrap().len(), 1);
}

#[test]
fn a_call_that_starts_while_its_subagent_is_idle_shows_once_that_works() {
    let (test, agent) = open_with(setup_in(Mode::Native), Value::Null);
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let state = |state| kid_state(json!({"state": state}));

    child.update(state("idle"));
    child.update_in("kid", start_call("early", "Look"));
    child.update(state("running"));
    child.update_in("kid", end_call("early"));
    child.update(state("idle"));
    child.finish("Did it.");

    turn.finish();
    let kid = test.session.child("do the job").child("").transcript();
    assert_eq!(kid.row("Look").status, "completed");
}

#[test]
fn a_subagent_that_outlives_the_answer_is_followed_to_its_end() {
    let (test, agent) = open_with(setup_in(Mode::Native), Value::Null);
    let turn = delegate(&test);
    let mut child = prompted(&agent);

    child.update(kid_state(json!({"state": "running"})));
    child.finish("Started it.");
    child.update_in("kid", AgentProcess::chunk("Late words."));
    child.update(kid_state(
        json!({"state": "idle", "stopReason": "end_turn"}),
    ));

    assert_eq!(result_of(&test, &turn), "Started it.");
    let kid = test.session.child("do the job").child("").transcript();
    assert_eq!(
        (&*kid.text, &kid.state["stopReason"]),
        ("Late words.", &json!("end_turn"))
    );
}

/// A child that takes steering, and has just got its prompt. Also gives the prompt's id.
fn steerable(agent: &MockAgent, capabilities: Value) -> (AgentProcess, Value) {
    let mut child = agent.process();
    child.expect("initialize");
    let meta = json!({"steering": {"supported": true}});
    child.reply(json!({"protocolVersion": 1, "agentCapabilities": capabilities, "_meta": meta}));
    child.open();
    let id = child.receive()["id"].take();
    (child, id)
}

#[test]
fn only_claude_code_is_not_steered_during_a_call() {
    for is_claude in [true, false] {
        let (test, agent) = open_with(setup(), json!({}));
        let _turn = delegate(&test);
        let meta = is_claude.then(|| json!({"claudeCode": {}}));
        let (mut child, _) = steerable(&agent, json!({"_meta": meta}));
        child.update(start_call("1", "cargo test"));
        ask(&mut child, json!({"toolCallId": "1"}));
        assert_eq!(choice(&mut child), "allow_once");

        steer(&test.session, "/tell other#1 Use tabs").result();
        if is_claude {
            // A steering request would come before this answer.
            ask(&mut child, json!({"toolCallId": "1"}));
            assert_eq!(choice(&mut child), "allow_once");
            child.update(end_call("1"));
        }
        child.expect("_session/steering");
    }
}

#[test]
fn an_answer_after_steering_starts_with_no_blank_line() {
    let (test, agent) = open_with(setup(), json!({}));
    let turn = delegate(&test);
    let (mut child, prompt) = steerable(&agent, json!({}));
    let message = |text| {
        let mut chunk = AgentProcess::chunk(text);
        chunk["messageId"] = text.into();
        chunk
    };
    child.update(message("Halfway"));
    test.session.wait_for_text("Halfway");
    steer(&test.session, "/tell other#1 Use tabs").result();
    child.expect("_session/steering");
    child.reply(json!({"outcome": "injected"}));
    test.session.wait_for_text("Use tabs");
    child.update(message("With tabs."));
    child.send(json!({"id": prompt, "result": {"stopReason": "end_turn"}}));
    assert_eq!(
        result_of(&test, &turn),
        "With tabs.\n\n[The user told this agent directly: Use tabs]"
    );
}
