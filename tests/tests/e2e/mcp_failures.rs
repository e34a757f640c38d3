//! An MCP server that fails costs only its own tools.

use serde_json::{Value, json};
use tests::{Fixture, MockMcp, call, text};

use crate::mcp::{offered, open, say, turn};
use crate::support::{assert_contains, calls_then_done, setup};

#[track_caller]
fn assert_told_once(test: &Fixture, cause: &str) {
    let shown = json!(test.session.transcript().updates_of("notice")).to_string();
    assert_eq!(shown.matches("MCP server `bad`").count(), 1, "{shown}");
    assert_contains(&shown, cause);
}

/// Runs two turns with `bad` beside a good server.
#[track_caller]
fn check_start(bad: Value, tool_timeout: &str, cause: &str) {
    let good = MockMcp::default();
    let setup = setup().limit("tool_timeout", tool_timeout);
    let test = open(setup, "allow-all", &[bad, good.http("db")]);

    turn(&test, [say("one")]);
    turn(&test, [say("two")]);

    assert_eq!(test.model.last_request("lead").results(), ["one", "two"]);
    assert_eq!(offered(&test, "lead").len(), 3);
    assert_told_once(&test, cause);
}

#[test]
fn a_server_that_cannot_be_started() {
    let missing = json!({"name": "bad", "command": "/no/such/program", "args": [], "env": []});
    check_start(missing, "1m", "install it");
    let remote = |kind| json!({"type": kind, "name": "bad", "url": "nonsense", "headers": []});
    check_start(remote("http"), "1m", "`url` is not valid");
    check_start(remote("sse"), "1m", "streamable HTTP");
}

#[test]
fn a_program_that_is_no_server() {
    let ping = r#"yes '{"jsonrpc":"2.0","id":1,"method":"ping"}'"#;
    for (script, cause) in [
        ("echo no database >&2; exit 3", "no database"),
        ("exec 3<&0; sleep 60 <&3 & exit 3", "exit status: 3"),
        ("echo Usage: db FILE; read -r _", "Usage: db FILE"),
        ("yes", "flooded"),
        (&format!("{ping} & cat >/dev/null"), "flooded"),
        ("cat /dev/zero", "16 MiB"),
    ] {
        check_start(MockMcp::default().stdio("bad", script), "1m", cause);
    }
}

#[test]
fn a_server_that_hangs_while_it_starts() {
    for method in ["initialize", "tools/list"] {
        let cause = format!("did not answer `{method}` within 2s");
        check_start(MockMcp::ignoring(method).http("bad"), "2s", &cause);
    }
}

#[test]
fn neither_a_cancel_nor_a_close_waits_for_a_start() {
    for method in ["initialize", "tools/list"] {
        let mcp = MockMcp::ignoring(method);
        let test = open(setup(), "ask", &[mcp.stdio("bad", "serve")]);
        let prompt = test.session.prompt("Go");
        mcp.wait_for(method);

        test.session.cancel();

        assert_eq!(prompt.stop_reason(), "cancelled");
        test.session.close().result();
        mcp.wait_until_closed();
    }
}

#[test]
fn a_cancel_reaches_the_server_which_then_serves_on() {
    let (stdio, http) = (MockMcp::default(), MockMcp::default());
    for (mcp, entry) in [
        (&stdio, stdio.stdio("db", "serve")),
        (&http, http.http("db")),
    ] {
        let test = open(setup(), "allow-all", &[entry]);
        test.model.reply("lead", [call("mcp__db__hang", "{}")]);
        let prompt = test.session.prompt("Go");
        let request = mcp.wait_for("tools/call");

        test.session.cancel();

        assert_eq!(prompt.stop_reason(), "cancelled");
        let cancel = mcp.wait_for("notifications/cancelled");
        assert_eq!(cancel["params"]["requestId"], request["id"]);
        turn(&test, [say("again")]);
        assert_eq!(test.model.last_request("lead").results::<2>()[1], "again");
    }
}

#[test]
fn a_call_that_hangs_times_out() {
    let mcp = MockMcp::default();
    let test = open(
        setup().limit("tool_timeout", "2s"),
        "allow-all",
        &[mcp.http("db")],
    );

    turn(&test, [call("mcp__db__hang", "{}"), say("next")]);

    let [hung, next] = test.model.last_request("lead").results();
    assert_contains(&hung, "`tool_timeout`");
    assert_eq!(next, "next");
    mcp.wait_for("notifications/cancelled");
}

#[test]
fn a_server_that_dies_fails_that_call_and_is_started_again() {
    let mcp = MockMcp::default();
    let servers = [mcp.stdio("bad", "serve; exit 7"), mcp.stdio("db", "serve")];
    let test = open(setup(), "allow-all", &servers);
    let calls = [
        call("mcp__bad__die", "{}"),
        call(
            "mcp__bad__reply",
            json!({"content": [{"type": "text", "text": "back"}]}),
        ),
        say("fine"),
    ];
    calls_then_done(&test.model, "lead", calls);
    test.model.reply("lead", [text("Hello")]);

    test.session.prompt("Go").finish();
    test.session.prompt("Hi").finish();

    let [first, second, other] = test.model.last_request("lead").results();
    assert_contains(&first, "exit status: 7");
    assert_eq!([second, other], ["back", "fine"]);
    assert_eq!(offered(&test, "lead").len(), 6);
    assert_told_once(&test, "exit status: 7");
}

#[test]
fn an_http_server_that_fails_calls_is_reported_once_and_tried_again() {
    let mcp = MockMcp::default();
    let test = open(setup(), "allow-all", &[mcp.http("bad")]);
    let die = || call("mcp__bad__die", "{}");

    turn(
        &test,
        [die(), die(), call("mcp__bad__reply", r#"{"content": []}"#)],
    );

    assert_eq!(
        test.session.transcript().statuses(),
        ["failed", "failed", "completed"]
    );
    assert_told_once(&test, "HTTP 400");
}
