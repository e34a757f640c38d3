//! An external agent as the lead: its process, its controls, its login and the editor's services.

use serde_json::{Value, json};
use tests::{AgentProcess, Capability, Editor, Fixture, MockAgent, Pending, Setup, TestDirs};

use crate::external_support::*;
use crate::support::{assert_contains, assert_lacks, setup};

fn resumes() -> Value {
    json!({"sessionCapabilities": {"resume": {}, "fork": {}}})
}

fn option<'a>(reply: &'a Value, id: &str) -> &'a Value {
    let mut options = reply["configOptions"].as_array().expect("options").iter();
    options.find(|it| it["id"] == id).expect("the option")
}

fn new_session(editor: &Editor, dirs: &TestDirs, servers: Value) -> Pending {
    editor.request(
        "session/new",
        json!({"cwd": dirs.workspace(), "mcpServers": servers}),
    )
}

fn open(setup: Setup) -> (Fixture, MockAgent, AgentProcess) {
    let (test, agent, lead, _) = open_lead(setup, &[]);
    (test, agent, lead)
}

#[test]
fn one_process_has_every_turn_and_its_words_between_them_are_dropped() {
    let (test, agent, mut lead) = open(setup());
    for answer in ["One.", "Two."] {
        let turn = test.session.prompt("Go");
        lead.expect("session/prompt");
        lead.finish(answer);
        turn.finish();
        lead.say("A ghost");
        ask(&mut lead, json!({"toolCallId": "1"}));
        assert_eq!(choice(&mut lead), Value::Null);
    }

    assert_eq!(test.session.transcript().text, "One.Two.");
    test.session.close().result();
    assert_eq!(lead.receive(), "eof");
    assert!(!agent.has_another_process());
}

#[test]
fn a_lead_that_dies_or_ignores_a_cancel_is_restarted_with_its_session() {
    let (test, agent, mut lead) = open(setup());
    let restarted = || {
        let turn = test.session.prompt("Again");
        let mut lead = agent.process();
        lead.initialize(resumes());
        assert_eq!(
            lead.expect("session/resume")["sessionId"],
            AgentProcess::SESSION
        );
        lead.reply(json!({}));
        lead.expect("session/prompt");
        (turn, lead)
    };
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");
    lead.print_to_stderr("out of biscuits");
    lead.exit(3);
    assert_contains(&turn.error().message, "out of biscuits");

    let (turn, mut deaf) = restarted();
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
    deaf.say("A ghost");

    let (turn, mut lead) = restarted();
    lead.finish("Back.");
    turn.finish();
    assert_eq!(test.session.transcript().text, "Back.");
}

#[test]
fn after_a_restart_it_continues_its_session_or_says_that_it_cannot() {
    let (test, agent, mut lead) = open(setup());
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");
    lead.finish("One.");
    turn.finish();
    test.editor.quit();
    let place = json!({"cwd": test.dirs.workspace(), "mcpServers": []});

    for (ours, its) in [
        ("session/fork", Some("session/fork")),
        ("session/load", Some("session/resume")),
        ("session/resume", None),
    ] {
        let editor = start_editor(&test.dirs, &agent, &[], json!([])).0;
        let opened = editor
            .session(&test.session.id)
            .request(ours, place.clone());
        let mut lead = agent.process();
        lead.initialize(if its.is_some() { resumes() } else { json!({}) });
        lead.expect(its.unwrap_or("session/new"));
        lead.reply(json!({"sessionId": AgentProcess::SESSION}));
        let session = editor.session(
            opened.result()["sessionId"]
                .as_str()
                .unwrap_or(&test.session.id),
        );

        let turn = session.prompt("More");
        lead.expect("session/prompt");
        lead.finish("Two.");
        turn.finish();
        let says_so = json!(editor.received())
            .to_string()
            .contains("does not remember");
        assert_eq!(says_so, its.is_none());
    }
}

#[test]
fn its_modes_options_and_commands_stand_beside_ours() {
    let agent = mock_agent();
    let (_model, dirs) = led_by(setup(), &agent).prepare();
    let editor = start_editor(&dirs, &agent, &[], json!([])).0;
    let opened = new_session(&editor, &dirs, json!([]));
    let mut lead = agent.process();
    lead.initialize(json!({}));
    lead.expect("session/new");
    let named = |key: &str| ["a", "b"].map(|id| json!({key: id, "name": id}));
    let model = |value| json!([{"id": "model", "name": "Model", "type": "select", "currentValue": value, "options": named("value")}]);
    let modes = json!({"currentModeId": "a", "availableModes": named("id")});
    lead.reply(
        json!({"sessionId": AgentProcess::SESSION, "modes": modes, "configOptions": model("a")}),
    );
    let commands =
        ["compact", "worker"].map(|name| json!({"name": name, "description": "Its own"}));
    lead.update(
        json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}),
    );

    let opened = opened.result();
    assert_eq!(option(&opened, "mode")["currentValue"], "ask");
    let session = editor.session(opened["sessionId"].as_str().unwrap());
    let changes = [
        (
            "lead.model",
            "session/set_config_option",
            json!({"configOptions": model("b")}),
        ),
        ("lead-mode", "session/set_mode", json!({})),
    ];
    for (id, method, answer) in changes {
        assert_eq!(option(&opened, id)["currentValue"], "a");
        let set = session.request(
            "session/set_config_option",
            json!({"configId": id, "value": "b"}),
        );
        assert_lacks(&lead.expect(method).to_string(), "lead");
        lead.reply(answer);
        assert_eq!(option(&set.result(), id)["currentValue"], "b");
    }
    lead.update(json!({"sessionUpdate": "current_mode_update", "currentModeId": "a"}));
    session.wait_until("the lead's mode and one of its commands", |shown| {
        let last = |kind| shown.updates_of(kind).pop().cloned();
        let commands = last("available_commands_update")
            .unwrap_or_default()
            .to_string();
        commands.matches("Its own").count() == 1
            && last("config_option_update")
                .is_some_and(|it| option(&it, "lead-mode")["currentValue"] == "a")
    });
}

#[test]
fn a_deny_rule_refuses_its_files_and_terminals() {
    let setup =
        setup().config(|it| it["permissions"]["deny"] = json!(["Read(a.txt)", "Bash(rm *)"]));
    let (test, _puppet, mut lead, _) = open_lead(setup, &[Capability::Fs, Capability::Terminal]);
    let path = test.dirs.write("a.txt", "A");
    let _turn = test.session.prompt("Go");
    lead.expect("session/prompt");

    for (method, params) in [
        ("fs/read_text_file", json!({"path": path})),
        ("fs/write_text_file", json!({"path": path, "content": "B"})),
        (
            "terminal/create",
            json!({"command": "rm", "args": ["b.txt"]}),
        ),
    ] {
        lead.request(method, params);
        let reply = lead.receive().to_string();
        assert!(reply.contains("denies it"), "{reply}");
    }
}

#[test]
fn files_terminals_and_permissions_pass_through() {
    let (test, _puppet, mut lead, _) = open_lead(setup(), &[Capability::Fs, Capability::Terminal]);
    let path = test.dirs.path("a.txt");
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");

    lead.request("fs/write_text_file", json!({"path": path, "content": "A"}));
    lead.receive();
    lead.request("fs/read_text_file", json!({"path": path}));
    assert_eq!(lead.receive()["result"]["content"], "A");
    lead.request(
        "elicitation/create",
        json!({"mode": "form", "message": "?"}),
    );
    assert_eq!(lead.receive()["error"]["code"], -32601);
    lead.request("terminal/create", json!({"command": "make"}));
    let terminal = lead.receive()["result"]["terminalId"].take();
    ask(
        &mut lead,
        json!({"toolCallId": "1", "title": "Make", "content": [{"type": "terminal", "terminalId": terminal}]}),
    );
    test.editor.permission().reject();
    assert_eq!(choice(&mut lead), "reject_once");
    lead.finish("Done.");
    turn.finish();

    assert_eq!(
        test.session.transcript().row("Make").fields["content"][0]["terminalId"],
        terminal
    );
    lead.request(
        "fs/write_text_file",
        json!({"path": path, "content": "Late"}),
    );
    assert_eq!(lead.receive()["error"]["code"], -32800);
    test.session.close().result();
    assert_eq!(
        test.editor.wait_for_call("terminal/release")["terminalId"],
        terminal
    );
}

#[test]
fn the_editors_mcp_servers_pass_through_but_not_under_our_name() {
    let agent = mock_agent();
    let (_model, dirs) = led_by(setup(), &agent).limit("max_depth", 0).prepare();
    let editor = start_editor(&dirs, &agent, &[], json!([])).0;
    let servers = ["docs", "pool"]
        .map(|name| json!({"name": name, "command": "/bin/true", "args": [], "env": []}));
    let opened = new_session(&editor, &dirs, json!(servers));
    let mut lead = agent.process();
    lead.initialize(json!({}));

    let passed = lead.open()["mcpServers"].take();

    opened.result();
    let names: Vec<_> = passed
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["name"])
        .collect();
    assert_eq!(names, ["docs", "editor-pool"]);
}

#[test]
fn a_login_is_asked_for_with_the_steps_and_reaches_the_agent() {
    let agent = mock_agent();
    let (_model, dirs) = led_by(setup(), &agent).prepare();
    let methods = json!([{"id": "web", "name": "Browser"}, {"id": "cli", "name": "Shell", "type": "terminal", "args": ["--login"]}]);
    let (editor, introduction) = start_editor(&dirs, &agent, &[], methods.clone());
    assert_contains(
        &introduction["authMethods"][1]["description"].to_string(),
        "--login",
    );
    let refusing = || {
        let opened = new_session(&editor, &dirs, json!([]));
        let mut lead = agent.process();
        lead.expect("initialize");
        lead.reply(json!({"protocolVersion": 1, "authMethods": methods}));
        lead.expect("session/new");
        lead.refuse(-32000, "Authentication required");
        (opened, lead)
    };
    let (opened, _lead) = refusing();
    assert_eq!(opened.error().code, -32000);
    assert_contains(&opened.error().message, "--login` in a terminal");
    assert_eq!(
        editor
            .request("authenticate", json!({"methodId": "odd"}))
            .error()
            .code,
        -32602
    );

    let login = editor.request("authenticate", json!({"methodId": "web"}));
    let mut lead = agent.process();
    lead.initialize(json!({}));
    assert_eq!(lead.expect("authenticate")["methodId"], "web");
    lead.reply(json!({}));
    login.result();

    let (opened, mut forgetful) = refusing();
    forgetful.expect("authenticate");
    forgetful.reply(json!({}));
    forgetful.open();
    let turn = editor
        .session(opened.result()["sessionId"].as_str().unwrap())
        .prompt("Go");
    forgetful.expect("session/prompt");
    forgetful.refuse(-32000, "Expired");
    assert_eq!(turn.error().code, -32000);
}

#[test]
fn under_a_model_lead_no_program_starts_until_it_is_picked() {
    let (test, agent) = open_with(setup(), json!({}));
    assert!(!agent.has_another_process());

    let picked = test.session.request(
        "session/set_config_option",
        json!({"configId": "agent", "value": "other"}),
    );

    let mut lead = agent.process();
    lead.initialize(json!({}));
    lead.open();
    assert_eq!(option(&picked.result(), "agent")["currentValue"], "other");
}

#[test]
fn elicitations_pass_through_under_our_session_and_can_be_withdrawn() {
    let (test, _puppet, mut lead, _) = open_lead(setup(), &[Capability::Elicitation]);
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");

    let form = json!({"mode": "form", "message": "Which?", "toolCallId": "1", "requestedSchema": {"type": "object"}});
    lead.request("elicitation/create", form);
    assert_eq!(lead.receive()["result"]["content"]["asked"], "Which?");
    let asked = test.editor.wait_for_call("elicitation/create");
    assert_eq!(asked["sessionId"], test.session.id);
    assert_eq!(asked.get("toolCallId"), None);

    let link = json!({"mode": "url", "message": "Visit", "elicitationId": "known", "url": "https://example.invalid"});
    lead.request("elicitation/create", link);
    for id in ["unknown", "known", "known"] {
        lead.send(json!({"method": "elicitation/complete", "params": {"elicitationId": id}}));
    }
    lead.send(json!({"method": "$/cancel_request", "params": {"requestId": "elicitation/create"}}));
    assert_eq!(lead.receive()["error"]["code"], -32800);
    lead.finish("Done.");
    turn.finish();
    let completed = test.editor.received_params("elicitation/complete");
    assert_eq!(completed, [json!({"elicitationId": "known"})]);
}

#[test]
fn once_a_lead_has_run_initialize_starts_no_process() {
    let agent = mock_agent();
    let (_model, dirs) = led_by(setup(), &agent).prepare();
    let mut editor = start_editor(&dirs, &agent, &[], json!([])).0;
    for method in ["old", "new"] {
        let opened = new_session(&editor, &dirs, json!([]));
        let mut lead = agent.process();
        lead.expect("initialize");
        lead.reply(json!({"protocolVersion": 1, "authMethods": [{"id": method, "name": method}]}));
        lead.open();
        opened.result();
        editor.quit();

        editor = Editor::start(&mut dirs.command(), &[]);

        assert_eq!(
            editor.received()[0]["result"]["authMethods"][0]["id"],
            method
        );
        assert!(!agent.has_another_process());
    }
}

#[test]
fn a_mode_that_a_restarted_lead_refuses_is_reported() {
    let agent = mock_agent();
    let (_model, dirs) = led_by(setup(), &agent).prepare();
    let editor = start_editor(&dirs, &agent, &[], json!([])).0;
    let start_in = |mode: &str| {
        let mut lead = agent.process();
        lead.initialize(resumes());
        let id = lead.receive()["id"].take();
        let all = ["careful", "bold"].map(|id| json!({"id": id, "name": id}));
        let modes = json!({"currentModeId": mode, "availableModes": all});
        lead.send(
            json!({"id": id, "result": {"sessionId": AgentProcess::SESSION, "modes": modes}}),
        );
        lead
    };
    let opened = new_session(&editor, &dirs, json!([]));
    let mut lead = start_in("careful");
    let session = editor.session(opened.result()["sessionId"].as_str().unwrap());
    let turn = session.prompt("Go");
    lead.expect("session/prompt");
    lead.exit(1);
    turn.error();

    let turn = session.prompt("Again");
    let mut lead = start_in("bold");
    assert_eq!(lead.expect("session/set_mode")["modeId"], "careful");
    lead.refuse(-32602, "No");
    lead.expect("session/prompt");
    lead.finish("Done.");

    turn.finish();
    assert_contains(
        &json!(editor.received()).to_string(),
        "lost its option `lead-mode`",
    );
}

#[test]
fn a_login_error_is_in_words_and_is_no_part_of_the_answer() {
    let (test, _puppet, mut lead) = open(setup());
    let turn = test.session.prompt("Go");
    let id = lead.receive()["id"].take();

    let error = json!({"code": -32000, "message": "Expired", "data": {"authMethods": []}});
    lead.send(json!({"id": id, "error": error}));

    let message = turn.error().message;
    assert!(message.ends_with("Details: Expired"), "{message}");
    assert_eq!(test.session.transcript().text, "");
}

#[test]
fn an_editor_that_runs_logins_gets_the_full_command_and_the_steps_as_a_message() {
    let agent = mock_agent();
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_mock_agent"));
    let pool = led_by(setup(), &agent).config(|it| {
        it["agents"]["other"]["command"] = "mock_agent".into();
        it["agents"]["other"]["env"] = json!({"PATH": program.parent()});
    });
    let (_model, dirs) = pool.prepare();
    let editor = Editor::spawn(&mut dirs.command());
    let offers = json!({"_meta": {"terminal-auth": true}});

    let started = editor.request(
        "initialize",
        json!({"protocolVersion": 1, "clientCapabilities": offers}),
    );

    let mut probe = agent.process();
    probe.expect("initialize");
    let method = json!({"id": "cli", "name": "Shell", "type": "terminal", "args": ["--login"]});
    probe.reply(json!({"protocolVersion": 1, "authMethods": [method]}));
    let login = started.result()["authMethods"][0]["_meta"]["terminal-auth"].take();
    assert_eq!(login["command"], json!(program));

    let opened = new_session(&editor, &dirs, json!([]));
    let mut lead = agent.process();
    lead.initialize(json!({}));
    lead.open();
    let session = editor.session(opened.result()["sessionId"].as_str().unwrap());
    let turn = session.prompt("Go");
    lead.expect("session/prompt");
    lead.refuse(-32000, "Expired");
    assert_eq!(turn.error().code, -32000);
    assert_contains(&session.transcript().text, "give it a key");
}
