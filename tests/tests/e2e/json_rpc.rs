//! JSON-RPC itself, and `initialize`.

use serde_json::{Value, json};
use tests::Editor;

use crate::support::setup;

fn initialize(version: u32) -> Value {
    let (_model, sandbox) = setup().prepare();
    let editor = Editor::spawn(&mut sandbox.command());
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
    let (_model, sandbox) = setup().prepare();
    let editor = Editor::spawn(&mut sandbox.command());
    let params = json!({"cwd": sandbox.workspace(), "mcpServers": []});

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
    let scene = setup().open();
    let params = json!({"cwd": scene.sandbox.workspace(), "mcpServers": []});
    for id in [
        json!(0),
        json!(-7),
        json!(9_007_199_254_740_993_i64),
        json!("7"),
        json!("é \"x\""),
    ] {
        let response = scene
            .editor
            .request_with_id(id.clone(), "session/new", params.clone());
        assert_eq!(response.response()["id"], id);
    }
}

/// JSONRPC-002, JSONRPC-004, JSONRPC-005, EXT-001, ERROR-006.
#[test]
fn unknown_methods_are_refused_and_the_connection_goes_on() {
    let scene = setup().open();
    for method in ["no/such_method", "_vendor/extension", "logout"] {
        assert_eq!(
            scene.editor.request(method, json!({})).error().code,
            -32601,
            "{method}"
        );
        // The SDK holds back requests that name a session until a handler claims them.
        assert_eq!(
            scene.session.request(method, json!({})).error().code,
            -32601,
            "{method}"
        );
    }
    scene.session.set_mode("ask").result();
}

/// JSONRPC-003, JSONRPC-006, EXT-002.
#[test]
fn notifications_are_never_answered() {
    let scene = setup().open();
    let responses = || {
        scene
            .editor
            .received()
            .iter()
            .filter(|it| it.get("method").is_none())
            .count()
    };
    let before = responses();

    scene.editor.notify("no/such_method", json!({}));
    scene
        .editor
        .notify("_vendor/extension", json!({"sessionId": scene.session.id}));
    scene
        .editor
        .notify("session/cancel", json!({"sessionId": 42}));
    scene
        .editor
        .notify("session/cancel", json!({"sessionId": "unknown"}));
    scene
        .editor
        .notify("$/cancel_request", json!({"requestId": 4242}));
    scene.editor.notify("$/cancel_request", json!({}));
    scene.editor.sync();
    scene.editor.quit();

    assert_eq!(responses(), before + 1);
}
