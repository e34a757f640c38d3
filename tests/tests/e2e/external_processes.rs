//! However an external agent's process behaves, only its task fails, and nothing outlives the server.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tests::{
    AgentProcess, BlockingCommand, Deadline, Editor, Fixture, MockAgent, Pending, Signal, call,
    text,
};

use crate::external_support::*;
use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};

/// A wrapper and its child, which both ignore EOF and SIGTERM.
fn open_stubborn() -> (Fixture, MockAgent) {
    let agent = mock_agent();
    let inner = agent.config();
    let args = json!([
        "-c",
        r#"trap '' TERM; "$0" "$1"; :"#,
        inner["command"],
        inner["args"][0]
    ]);
    let keys = json!({"command": "sh", "args": args, "env": {"MOCK_AGENT_IGNORES_EOF": "1"}});
    (
        with_other(setup(), &agent, keys)
            .permissions("allow-all")
            .open(),
        agent,
    )
}

fn card(test: &Fixture) -> String {
    test.session.transcript().row("do the job").text()
}

#[test]
fn an_exit_gives_the_parent_the_status_and_the_user_stderr() {
    let (test, agent) = open_with(setup(), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);

    child.say("Half");
    child.print_to_stderr("out of biscuits");
    child.exit(3);

    let result = result_of(&test, &turn);
    assert_contains(
        &result,
        "at session/prompt: its process ended (exit status: 3)",
    );
    assert_contains(&result, "Half");
    assert_lacks(&result, "biscuits");
    assert_contains(&card(&test), "out of biscuits");
}

#[test]
fn a_missing_command_or_interpreter_is_named() {
    let cases = [
        (
            json!({"command": "no-such-agent"}),
            vec!["`no-such-agent`", "not found"],
        ),
        (
            json!({"command": "env", "args": ["no-such-node"]}),
            vec!["(env)", "127", "no-such-node", "PATH"],
        ),
        (json!({"env": {"A": "${UNSET}"}}), vec!["UNSET is not set"]),
    ];
    for (keys, expected) in cases {
        let (test, _puppet) = open_with(setup(), keys);
        delegate(&test).finish();
        expected
            .iter()
            .for_each(|it| assert_contains(&card(&test), it));
    }
}

#[test]
fn a_broken_pipe_or_an_endless_line_fails_only_the_task() {
    let (test, agent) = open_with(setup(), json!({}));
    let close: fn(&mut AgentProcess) = AgentProcess::close_stdout;
    for (misbehave, expected) in [
        (close, "closed its output"),
        (AgentProcess::print_endless_line, "32 MiB"),
    ] {
        let turn = delegate(&test);
        let mut child = prompted(&agent);
        misbehave(&mut child);
        assert_contains(&result_of(&test, &turn), expected);
        child.wait_until_gone();
    }

    let (test, agent) = open_with(setup(), json!({"env": {"MOCK_AGENT_CLOSES_STDIN": "1"}}));
    let turn = delegate(&test);
    let mut child = agent.process();
    child.initialize(json!({}));
    child.open();
    assert_contains(&result_of(&test, &turn), "closed its input");
}

#[test]
fn noise_does_not_cost_the_answer() {
    let (test, agent) = open_with(setup(), json!({}));
    let turn = delegate(&test);
    let mut child = agent.process();
    child.print("Welcome!");
    child.initialize(json!({"loadSession": "perhaps"}));
    child.open();
    child.expect("session/prompt");

    child.say("Good ");
    child.print(b"\xFF{ \x1B[0m");
    child.print(r#"{"id":3,"error":"a log line"}"#);
    child.send(json!({"id": 99, "result": {}}));
    child.send(json!({"method": "session/update", "params": 7}));
    for kind in [
        "novelty",
        "tool_call",
        "plan",
        "usage_update",
        "subagent_update",
        "session_message",
    ] {
        child.update(json!({"sessionUpdate": kind, "content": 7}));
    }
    child.finish("answer.");
    child.exit(1);

    assert_eq!(result_of(&test, &turn), "Good answer.");
}

#[test]
fn ten_mebibytes_pass_both_ways() {
    let _deadline = Deadline::long();
    let (test, agent) = open_with(setup(), json!({}));
    let large = "x".repeat(10 << 20);
    let turn = test.session.prompt(&format!("/other {large}"));
    let mut child = agent.process();
    child.initialize(json!({}));
    child.open();

    assert!(child.expect("session/prompt")["prompt"][0]["text"] == large);
    child.finish(&large.replace('x', "y"));

    turn.finish();
    assert!(test.session.transcript().shows(&large.replace('x', "y")));
}

#[test]
fn a_stalled_editor_holds_the_child_back_and_can_still_cancel() {
    let (test, agent) = open_with(setup().mode(tests::Mode::Native), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    test.editor.stop_reading();
    let taken = child.flood();
    assert!(taken < 8 << 20, "{taken} bytes were read ahead");

    test.session.cancel();

    child.expect("session/cancel");
    test.editor.resume_reading();
    assert_eq!(turn.stop_reason(), "cancelled");
}

#[test]
fn a_cancel_at_any_stage_of_the_start_ends_the_process() {
    let (test, agent) = open_with(setup(), json!({}));
    for stage in ["initialize", "session/new"] {
        let arguments = json!({"agent": "other", "prompt": "Work"});
        test.model.reply("lead", [call("task", arguments)]);
        let turn = test.session.prompt("Go");
        let mut child = agent.process();
        if stage != "initialize" {
            child.initialize(json!({}));
        }
        child.expect(stage);

        test.session.cancel();

        assert_eq!(turn.stop_reason(), "cancelled");
        assert_eq!(child.receive(), "eof");
    }
}

#[test]
fn a_cancel_before_the_start_starts_nothing() {
    let agent = mock_agent();
    let test = with_other(setup(), &agent, Value::Null).open();
    let turn = delegate(&test);
    let question = test.editor.permission();

    test.session.cancel();
    question.allow();

    assert_eq!(turn.stop_reason(), "cancelled");
    test.editor.quit();
    assert!(!agent.has_another_process());
}

#[test]
fn silence_has_a_deadline_at_the_start_and_later() {
    let (test, agent) = open_with(setup().limit("idle_timeout", "2s"), json!({}));
    let turn = delegate(&test);
    let _mute = agent.process();
    assert_contains(
        &result_of(&test, &turn),
        "at initialize: it did not answer within 2s",
    );

    let turn = delegate(&test);
    let mut child = prompted(&agent);
    assert_contains(&result_of(&test, &turn), "Timed out");
    child.expect("session/cancel");
}

#[test]
fn a_child_that_ignores_everything_is_killed_and_stays_out_of_the_next_turn() {
    let (test, agent) = open_stubborn();
    let turn = test.session.prompt("/other Work");
    let mut child = prompted(&agent);

    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    child.expect("session/cancel");
    assert_eq!(child.receive(), "eof");
    test.model.reply("lead", [text("Fresh.")]);
    let turn = test.session.prompt("Next");
    child.say("A ghost");
    turn.finish();
    child.wait_until_gone();
    assert_lacks(&json!(test.editor.received()).to_string(), "A ghost");
}

#[test]
fn nothing_outlives_the_server_however_it_ends() {
    let ways: [fn(&Editor); 3] = [
        Editor::close_stdin,
        |editor| editor.signal(Signal::SIGTERM),
        |editor| editor.signal(Signal::SIGKILL),
    ];
    for end in ways {
        let ((test, agent), command) = (open_stubborn(), BlockingCommand::default());
        calls_then_done(
            &test.model,
            "lead",
            [tests::task("other", "one"), tests::task("worker", "two")],
        );
        test.model.reply("worker", [command.call()]);
        let _turn = test.session.prompt("Go");
        let mut child = prompted(&agent);
        command.wait_until_running();

        end(&test.editor);

        test.editor.exit();
        child.wait_until_gone();
        command.wait_until_gone();
    }
}

#[test]
fn a_tool_call_that_only_reports_progress_ends_at_tool_timeout() {
    let (test, agent) = open_with(setup().limit("tool_timeout", "1s"), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let start = Instant::now();

    child.update(start_call("1", "Hangs"));
    while !turn.is_answered() {
        assert!(
            start.elapsed() < Duration::from_secs(20),
            "the call goes on"
        );
        child.update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "in_progress"}));
        test.editor.listen(1000, Duration::from_millis(100));
    }

    assert_contains(&result_of(&test, &turn), "`Hangs` timed out after 1s");
    assert!(start.elapsed() >= Duration::from_secs(1));
}

/// Starts twelve external children at once, on a server that was started after `ulimit LIMIT`.
fn twelve_children(limit: &str) -> (Fixture, MockAgent, Pending) {
    let agent = mock_agent();
    let pool = with_other(setup(), &agent, json!({"permission": "allow"}));
    let (model, dirs) = pool.limit("max_concurrent", 12).prepare();
    let editor = Editor::start(&mut dirs.command_with_limit(limit), &[]);
    calls_then_done(&model, "lead", vec![tests::task("other", "job"); 12]);
    let session = editor.new_session(&dirs.workspace());
    let turn = session.prompt("Go");
    (
        Fixture {
            session,
            editor,
            model,
            dirs,
        },
        agent,
        turn,
    )
}

#[test]
fn a_hard_limit_on_open_files_is_named() {
    let (test, _agent, _turn) = twelve_children("-n 40");
    (test.session).wait_until("the fix", |shown| shown.shows("raise `ulimit -n`"));
}

#[test]
fn a_low_soft_limit_on_open_files_is_raised() {
    let (test, agent, turn) = twelve_children("-S -n 40");
    let mut children: Vec<_> = (0..12).map(|_| prompted(&agent)).collect();
    children
        .iter_mut()
        .for_each(|child| child.finish("Did it."));
    turn.finish();
    let results: [_; 12] = test.model.last_request("lead").results();
    assert!(
        results.iter().all(|it| it.starts_with("Did it.")),
        "{results:?}"
    );
}

#[test]
fn no_entry_of_path_leads_into_the_workspace() {
    let direct = json!({"command": "planted"});
    let interpreted = json!({"command": "/usr/bin/env", "args": ["planted"]});
    for path in [".:/bin", "/bin:", "bin", ""] {
        for mut keys in [direct.clone(), interpreted.clone()] {
            keys["env"] = json!({"PATH": path});
            let (test, _puppet) = open_with(setup(), keys);
            for file in ["planted", "bin/planted"] {
                let file = test.dirs.write(file, "#!/bin/sh\n: > ran\n");
                std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
            }

            delegate(&test).finish();

            assert_eq!(test.dirs.read("ran"), None, "PATH={path}");
        }
    }
}

#[test]
fn a_secret_on_stderr_reaches_neither_the_log_nor_the_editor() {
    let agent = mock_agent();
    let keys =
        json!({"permission": "allow", "env": {"AUTH": "Bearer open-sesame", "PIN": "abracadabra"}});
    let (_model, dirs) = with_other(setup(), &agent, keys).prepare();
    let editor = Editor::start(dirs.command().env("ACP_SERVER_LOG", "trace"), &[]);
    let turn = editor.new_session(&dirs.workspace()).prompt("/other Go");
    let mut child = prompted(&agent);

    // The kept 4 KiB start inside the first value.
    child.print_to_stderr(&format!("abracadabra{:>4087}", "bad token open-sesame"));
    child.exit(1);

    turn.response();
    let shown = json!(editor.received()).to_string();
    assert_contains(&shown, "bad token");
    for said in [shown, editor.quit().stderr] {
        assert_lacks(&said, "sesame");
        assert_lacks(&said, "cadabra");
    }
}

#[test]
fn a_bash_in_a_relative_entry_of_path_is_not_counted_on() {
    let (model, dirs) = setup().prepare();
    std::os::unix::fs::symlink("/bin/sh", dirs.path("sh")).unwrap();
    let path = format!("{}bin:{}", "../".repeat(32), dirs.workspace().display());
    let editor = tests::Editor::start(dirs.command().env("PATH", path), &[]);
    crate::support::calls_then_done(&model, "lead", [tests::bash("echo ran-$((1 + 1))")]);

    let session = editor.new_session(&dirs.workspace());
    session.set_mode("allow-all").result();

    session.prompt("Go").finish();

    assert_contains(&format!("{:?}", model.last_request("lead").parts), "ran-2");
}
