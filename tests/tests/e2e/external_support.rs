//! Shorthands for tests in which the test plays an external agent, named `other`.

use serde_json::{Value, json};
use tests::{AgentProcess, Capability, Editor, Fixture, MockAgent, Pending, Setup, TestDirs};

use crate::support::{calls_then_done, split_result};

pub(crate) fn mock_agent() -> MockAgent {
    MockAgent::new(env!("CARGO_BIN_EXE_mock_agent"))
}

/// Adds `other` to the pool, with further keys.
pub(crate) fn with_other(setup: Setup, agent: &MockAgent, keys: Value) -> Setup {
    setup.config(|config| {
        config["agents"]["other"] = agent.config();
        for (key, value) in keys.as_object().into_iter().flatten() {
            config["agents"]["other"][key] = value.clone();
        }
    })
}

/// Opens a session in which `other` starts without a permission request.
pub(crate) fn open_with(setup: Setup, keys: Value) -> (Fixture, MockAgent) {
    let agent = mock_agent();
    let test = with_other(setup, &agent, keys)
        .permissions("allow-all")
        .open();
    (test, agent)
}

/// Starts a turn whose lead asks `other` to "do the job".
pub(crate) fn delegate(test: &Fixture) -> Pending {
    calls_then_done(&test.model, "lead", [tests::task("other", "do the job")]);
    test.session.prompt("Go")
}

/// The next process, which has just got its prompt.
#[track_caller]
pub(crate) fn prompted(agent: &MockAgent) -> AgentProcess {
    let mut child = agent.process();
    child.initialize(json!({}));
    child.open();
    child.expect("session/prompt");
    child
}

/// Ends the turn, and gives what the lead was last told, without the session id.
#[track_caller]
pub(crate) fn result_of(test: &Fixture, turn: &Pending) -> String {
    turn.finish();
    split_result(&last_result(test)).0.to_owned()
}

#[track_caller]
pub(crate) fn last_result(test: &Fixture) -> String {
    let parts = test.model.last_request("lead").parts;
    match parts.last() {
        Some(tests::Part::Result { text, .. }) => text.clone(),
        other => panic!("the request ends with {other:?}"),
    }
}

/// Asks for permission, with the `always` options first.
pub(crate) fn ask(child: &mut AgentProcess, call: Value) {
    let options = ["allow_always", "reject_always", "allow_once", "reject_once"]
        .map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
    child.request(
        "session/request_permission",
        json!({"toolCall": call, "options": options}),
    );
}

/// The option that the server chose, or null.
#[track_caller]
pub(crate) fn choice(child: &mut AgentProcess) -> Value {
    child.receive()["result"]["outcome"]["optionId"].take()
}

pub(crate) fn start_call(id: &str, title: &str) -> Value {
    json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": title})
}

pub(crate) fn end_call(id: &str) -> Value {
    json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed"})
}

/// Makes `other` the lead.
pub(crate) fn led_by(setup: Setup, agent: &MockAgent) -> Setup {
    with_other(setup, agent, Value::Null).config(|it| it["default_agent"] = "other".into())
}

/// Starts a server, and gives its `initialize` result. The server probes a lead that
/// has never run, and the lead then offers these login methods.
pub(crate) fn start_editor(
    dirs: &TestDirs,
    agent: &MockAgent,
    offers: &[Capability],
    methods: Value,
) -> (Editor, Value) {
    let mut command = dirs.command();
    let mut files = dirs.data_dir().read_dir().into_iter().flatten().flatten();
    let has_run = files.any(|it| it.file_name().to_string_lossy().starts_with("lead-"));
    let editor = std::thread::scope(|threads| {
        let editor = threads.spawn(|| Editor::start(&mut command, offers));
        let _probe = (!has_run).then(|| {
            let mut probe = agent.process();
            probe.expect("initialize");
            probe.reply(json!({"protocolVersion": 1, "authMethods": methods}));
            probe
        });
        editor.join().expect("the server starts")
    });
    let introduction = editor.received()[0]["result"].take();
    (editor, introduction)
}

/// Opens a session that `other` leads. Also gives the `params` of its `session/new`.
pub(crate) fn open_lead(
    setup: Setup,
    offers: &[Capability],
) -> (Fixture, MockAgent, AgentProcess, Value) {
    let agent = mock_agent();
    let (model, dirs) = led_by(setup, &agent).prepare();
    let editor = start_editor(&dirs, &agent, offers, json!([])).0;
    let opened = editor.request(
        "session/new",
        json!({"cwd": dirs.workspace(), "mcpServers": []}),
    );
    let mut lead = agent.process();
    lead.initialize(json!({}));
    let params = lead.open();
    let session = editor.session(opened.result()["sessionId"].as_str().expect("an id"));
    (
        Fixture {
            session,
            editor,
            model,
            dirs,
        },
        agent,
        lead,
        params,
    )
}
