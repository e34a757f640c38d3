//! The tools of MCP servers, as model agents get them.

use serde_json::{Value, json};
use tests::{Capability, Fixture, MockMcp, MockModel, Setup, Step, call, task, text};

use crate::external_support::{led_by, mock_agent, start_editor};
use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};

const SECRET: &str = "hunter2-hunter2";

/// A fixture whose session has these servers from the editor.
pub(crate) fn open(setup: Setup, mode: &str, servers: &[Value]) -> Fixture {
    let mut test = setup.offering(Capability::Notices).open();
    let params = json!({"cwd": test.dirs.workspace(), "mcpServers": servers});
    let opened = test.editor.request("session/new", params).result();
    test.session = test
        .editor
        .session(opened["sessionId"].as_str().expect("an id"));
    test.session.set_mode(mode).result();
    test
}

/// A call for which the server `db` returns `text`.
pub(crate) fn say(text: &str) -> Step {
    call(
        "mcp__db__reply",
        json!({"content": [{"type": "text", "text": text}]}),
    )
}

/// The MCP tools in the last request of `agent`.
pub(crate) fn offered(test: &Fixture, agent: &str) -> Vec<String> {
    let mut names = test.model.last_request(agent).tool_names();
    names.retain(|name| name.starts_with("mcp__"));
    names
}

pub(crate) fn turn(test: &Fixture, calls: impl Into<Vec<Step>>) {
    calls_then_done(&test.model, "lead", calls);
    test.session.prompt("Go").finish();
}

/// SESSION-003, SESSION-004.
#[test]
fn one_server_serves_a_whole_session_and_ends_with_it() {
    let mcp = MockMcp::default();
    let test = open(
        setup(),
        "allow-all",
        &[mcp.stdio("db", "echo Welcome; serve")],
    );
    mcp.wait_for("initialize");
    calls_then_done(&test.model, "worker", [say("for the worker")]);
    test.model.reply("explorer", [text("Nothing")]);

    turn(
        &test,
        [
            say("for the lead"),
            task("worker", "a"),
            task("explorer", "b"),
        ],
    );

    assert_eq!(
        offered(&test, "lead"),
        ["mcp__db__die", "mcp__db__hang", "mcp__db__reply"]
    );
    assert_eq!(offered(&test, "explorer"), [""; 0]);
    assert_eq!(
        test.model.last_request("lead").results::<3>()[0],
        "for the lead"
    );
    assert_eq!(
        test.model.last_request("worker").results(),
        ["for the worker"]
    );
    assert_eq!(mcp.received("initialize").len(), 1);
    let transcript = test.session.transcript();
    assert_eq!(
        transcript.row("db · reply").fields["rawInput"]["content"][0]["text"],
        "for the lead"
    );
    test.session.close().result();
    mcp.wait_until_closed();
}

#[test]
fn load_resume_and_fork_take_the_editors_servers() {
    for method in ["session/load", "session/resume", "session/fork"] {
        let (mcp, test) = (MockMcp::default(), setup().open());
        test.model.reply("lead", [text("Hello")]);
        test.session.prompt("Hi").finish();
        test.session.close().result();
        let params = json!({"cwd": test.dirs.workspace(), "mcpServers": [mcp.http("db")]});

        test.session.request(method, params).result();

        mcp.wait_for("tools/list");
    }
}

#[test]
fn an_agents_own_server_starts_only_when_that_agent_runs() {
    let (shared, own) = (MockMcp::default(), MockMcp::default());
    let config = |config: &mut Value| {
        config["mcp_servers"] = json!({"my docs": shared.http("")["url"]});
        config["agents"]["explorer"]["mcp_servers"] = json!({"db": own.http("")["url"]});
    };
    let test = setup().config(config).permissions("allow-all").open();
    turn(&test, [call("mcp__my_docs__reply", json!({"content": []}))]);
    assert_eq!(own.received("initialize").len(), 0);

    calls_then_done(&test.model, "explorer", [say("found")]);
    turn(&test, [task("explorer", "look")]);

    assert_eq!(offered(&test, "explorer").len(), 3);
    assert_eq!(test.model.last_request("explorer").results(), ["found"]);
}

#[test]
fn a_tool_asks_until_it_is_always_allowed_and_never_runs_read_only() {
    let mcp = MockMcp::default();
    let test = open(setup(), "accept-edits", &[mcp.http("db")]);
    let calls = [say("1"), say("2"), say("3"), call("mcp__db__hang", "{}")];
    calls_then_done(&test.model, "lead", calls);

    let prompt = test.session.prompt("Go");
    test.editor.permission().reject();
    test.editor.permission().allow_always();
    let other = test.editor.permission();
    assert_eq!(other.title, "db · hang");
    other.reject();
    prompt.finish();
    test.session.set_mode("read-only").result();
    turn(&test, [say("4")]);

    let statuses = ["failed", "completed", "completed", "failed", "failed"];
    assert_eq!(test.session.transcript().statuses(), statuses);
    assert_eq!(mcp.received("tools/call").len(), 2);
}

#[test]
fn every_kind_of_result_reaches_the_model_as_bounded_text() {
    let mcp = MockMcp::default();
    let test = open(setup(), "allow-all", &[mcp.stdio("db", "serve")]);
    let reply = |result: Value| call("mcp__db__reply", result);
    let content = json!([
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "db://a", "text": "inside"}},
        {"type": "resource_link", "uri": "db://b", "name": "b"},
    ]);

    turn(
        &test,
        [
            reply(json!({"content": content})),
            reply(json!({"content": [], "structuredContent": {"n": 1}, "isError": true})),
            say(&"é".repeat(50_000)),
            call("mcp__db__reply", "[1]"),
        ],
    );

    let [mixed, structured, long, malformed] = test.model.last_request("lead").results();
    for part in ["[Image 1]", "inside", "db://b"] {
        assert_contains(&mixed, part);
    }
    assert_contains(
        &test.model.last_request("lead").raw_body,
        "data:image/png;base64,AAAA",
    );
    assert_contains(&structured, r#"{"n":1}"#);
    assert!(long.len() < 33 * 1024 && long.contains("left out"));
    assert_contains(&malformed, "one JSON object");
    let transcript = test.session.transcript();
    assert_eq!(
        transcript.statuses(),
        ["completed", "failed", "completed", "failed"]
    );
    assert_eq!(
        transcript.rows[0].fields["content"][1]["content"]["data"],
        "AAAA"
    );
}

/// SESSION-006.
#[test]
fn variables_and_headers_reach_their_server_and_nothing_else() {
    let mcp = MockMcp::default();
    let mut stdio = mcp.stdio("db", "env > env.txt; echo $PASS; serve; echo bad $PASS >&2");
    stdio["env"] = json!([{"name": "PASS", "value": SECRET}]);
    // The model must not hold the secret, so a filter puts it into the result.
    let filter = r#"serve | while read -r line; do echo "$line" | sed "s/MARK/$PASS/"; done"#;
    let mut echoing = mcp.stdio("echo", filter);
    echoing["env"] = stdio["env"].clone();
    let mut http = mcp.http("web");
    http["headers"] = json!([{"name": "Authorization", "value": format!("Bearer {SECRET}")}]);
    let test = open(setup(), "allow-all", &[stdio, echoing, http]);

    let mark = json!({"content": [{"type": "text", "text": "MARK"}]});
    turn(
        &test,
        [
            call("mcp__echo__reply", mark),
            call("mcp__db__die", "{}"),
            call("mcp__web__die", "{}"),
        ],
    );

    let env = test.dirs.read("env.txt").unwrap();
    assert_contains(&env, SECRET);
    assert_lacks(&env, MockModel::KEY);
    assert_contains(&mcp.http_heads(), SECRET);
    let request = test.model.last_request("lead");
    let [echoed, died, refused] = request.results();
    assert_eq!(echoed, "[PASS]");
    assert_contains(&died, "bad [PASS]");
    assert_contains(&refused, "400");
    assert_lacks(&request.body.to_string(), SECRET);
    assert_lacks(&test.editor.quit().stderr, SECRET);
    assert_lacks(&Value::from(test.editor.received()).to_string(), SECRET);
    for file in test.dirs.data_dir().read_dir().unwrap() {
        let stored = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert_lacks(&String::from_utf8_lossy(&stored), SECRET);
    }
}

#[test]
fn tools_past_the_cap_are_left_out_and_the_user_is_told_once() {
    let mcp = MockMcp::default();
    let servers: Vec<_> = (1..=38)
        .map(|number| mcp.http(&format!("s{number}")))
        .collect();
    let test = open(setup(), "allow-all", &servers);

    for _ in 0..2 {
        turn(&test, [call("mcp__s37__reply", json!({"content": []}))]);
    }

    let tools = offered(&test, "lead");
    assert_eq!((tools.len(), &*tools[111]), (112, "mcp__s38__die"));
    assert!(test.model.last_request("lead").tool_names().len() <= 128);
    let shown = test.session.transcript();
    assert_eq!(shown.statuses(), ["completed"; 2]);
    let notices = json!(shown.updates_of("notice")).to_string();
    assert_eq!(notices.matches("left out").count(), 1, "{notices}");
    assert_contains(&notices, "`s38`");
}

#[test]
fn under_an_external_lead_no_server_starts_until_a_model_agent_runs() {
    let (mcp, agent) = (MockMcp::default(), mock_agent());
    let (model, dirs) = led_by(setup(), &agent).prepare();
    let editor = start_editor(&dirs, &agent, &[], json!([])).0;
    let params =
        json!({"cwd": dirs.workspace(), "mcpServers": [mcp.stdio("db", "touch started; serve")]});
    let opened = editor.request("session/new", params);
    let mut lead = agent.process();
    lead.initialize(json!({}));
    lead.open();
    let session = editor.session(opened.result()["sessionId"].as_str().expect("an id"));
    let turn = session.prompt("Hi");
    lead.expect("session/prompt");
    lead.finish("Hello");
    turn.finish();
    model.reply("explorer", [text("Nothing")]);
    session.prompt("/explorer look").finish();
    assert_eq!(dirs.read("started"), None);

    model.reply("worker", [text("Nothing")]);
    session.prompt("/worker look").finish();

    assert_eq!(mcp.received("initialize").len(), 1);
}
