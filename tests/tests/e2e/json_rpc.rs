//! JSON-RPC itself, and `initialize`.

use serde_json::{Value, json};
use tests::Editor;

use crate::support::setup;

fn initialize(version: u32) -> Value {
    let (_model, dirs) = setup().prepare();
    let editor = Editor::spawn(&mut dirs.command());
    editor
        .request("initialize", json!({"protocolVersion": version}))
        .result()
}

/// INIT-001, INIT-002, INIT-004.
#[test]
fn initialize_names_the_server_and_what_it_can_do() {
    let result = initialize(1);
    assert_eq!(result["protocolVersion"], 1);
    assert_eq!(result["agentInfo"]["name"], "acp-server");
    assert_eq!(result["agentInfo"]["version"], env!("CARGO_PKG_VERSION"));
    let capabilities = &result["agentCapabilities"];
    assert_eq!(capabilities["promptCapabilities"]["image"], true);
    assert_eq!(capabilities["promptCapabilities"]["embeddedContext"], true);
    assert!(capabilities["sessionCapabilities"]["close"].is_object());
}

/// INIT-003. Zed offers version 2 first when its subagents are on.
#[test]
fn a_newer_client_is_answered_with_version_1() {
    for version in [2, 65535] {
        assert_eq!(initialize(version)["protocolVersion"], 1);
    }
}

/// ERROR-005.
#[test]
fn a_request_before_initialize_is_refused() {
    let (_model, dirs) = setup().prepare();
    let editor = Editor::spawn(&mut dirs.command());
    let params = json!({"cwd": dirs.workspace(), "mcpServers": []});

    assert_eq!(
        editor.request("session/new", params.clone()).error().code,
        -32600
    );

    editor
        .request("initialize", json!({"protocolVersion": 1}))
        .result();
    editor.request("session/new", params).result();
}

/// JSONRPC-001.
#[test]
fn ids_come_back_exactly() {
    let test = setup().open();
    let params = json!({"cwd": test.dirs.workspace(), "mcpServers": []});
    for id in [
        json!(0),
        json!(-7),
        json!(9_007_199_254_740_993_i64),
        json!("7"),
        json!("é \"x\""),
    ] {
        let response = test
            .editor
            .request_with_id(id.clone(), "session/new", params.clone());
        assert_eq!(response.response()["id"], id);
    }
}

/// JSONRPC-002, JSONRPC-004, JSONRPC-005, EXT-001, ERROR-006.
#[test]
fn unknown_methods_are_refused_and_the_connection_goes_on() {
    let test = setup().open();
    for method in ["no/such_method", "_vendor/extension", "logout"] {
        assert_eq!(
            test.editor.request(method, json!({})).error().code,
            -32601,
            "{method}"
        );
        // The SDK holds back requests that name a session until a handler claims them.
        assert_eq!(
            test.session.request(method, json!({})).error().code,
            -32601,
            "{method}"
        );
    }
    test.session.set_mode("ask").result();
}

/// JSONRPC-003, JSONRPC-006, EXT-002.
#[test]
fn notifications_are_never_answered() {
    let test = setup().open();
    let responses = || {
        test.editor
            .received()
            .iter()
            .filter(|it| it.get("method").is_none())
            .count()
    };
    let before = responses();

    test.editor.notify("no/such_method", json!({}));
    test.editor
        .notify("_vendor/extension", json!({"sessionId": test.session.id}));
    test.editor
        .notify("session/cancel", json!({"sessionId": 42}));
    test.editor
        .notify("session/cancel", json!({"sessionId": "unknown"}));
    test.editor
        .notify("$/cancel_request", json!({"requestId": 4242}));
    test.editor.notify("$/cancel_request", json!({}));
    test.editor.sync();
    test.editor.quit();

    assert_eq!(responses(), before + 1);
}
