//! Bad input is refused clearly and never echoed, and the connection goes on.

use serde_json::{Value, json};
use tests::{Fixture, Gate, RpcError, text};

use crate::support::{assert_contains, assert_lacks, setup};

const SECRET: &str = "hunter2-do-not-echo";

/// Makes a mistake in the middle of a turn, which must not suffer from it.
fn refusal(mistake: impl FnOnce(&Fixture) -> RpcError) -> RpcError {
    let test = setup().open();
    let gate = Gate::closed();
    test.model.reply(
        "lead",
        [text("Before"), gate.wait_here(), text(" and after")],
    );
    let turn = test.session.prompt("Go");
    test.session.wait_for_text("Before");

    let error = mistake(&test);

    gate.open();
    turn.finish();
    assert_eq!(test.session.transcript().text, "Before and after");
    test.editor.new_session(&test.dirs.workspace());
    assert_lacks(&test.editor.quit().stderr, SECRET);
    assert_lacks(&Value::from(test.editor.received()).to_string(), SECRET);
    error
}

/// JSONRPC-005.
#[test]
fn a_broken_line() {
    let line = format!(r#"{{"jsonrpc": "2.0", "params": "{SECRET}"#);
    assert_eq!(refusal(|test| test.editor.send_garbage(line)).code, -32700);
}

#[test]
fn json_that_is_no_message() {
    let line = json!({"token": SECRET}).to_string();
    assert_eq!(refusal(|test| test.editor.send_garbage(line)).code, -32600);
}

#[test]
fn invalid_utf_8() {
    let line = [b"\"\xff\xfe", SECRET.as_bytes(), b"\""].concat();
    let error = refusal(|test| test.editor.send_garbage(line));
    assert_eq!(error.code, -32700);
    assert_contains(&error.message, "UTF-8");
}

#[test]
fn a_line_over_64_mib() {
    let line = format!("\"{SECRET}{}\"", "x".repeat(64 << 20));
    let error = refusal(|test| test.editor.send_garbage(line));
    assert_contains(&error.message, "64 MiB");
}

#[test]
fn a_relative_cwd() {
    // The folder exists, relative to where the server runs.
    let params = json!({"cwd": "workspace", "mcpServers": []});
    let error = refusal(|test| test.editor.request("session/new", params).error());
    assert_eq!(error.code, -32602);
    assert_contains(&error.message, "absolute");
}

/// ERROR-002, SESSION-006.
#[test]
fn params_of_the_wrong_shape() {
    let server = json!({"name": "db", "command": "/bin/true", "args": [], "env": [{"name": "TOKEN", "value": SECRET}]});
    let params = json!({"cwd": 42, "mcpServers": [server]});
    let error = refusal(|test| test.editor.request("session/new", params).error());
    assert_eq!(error.code, -32602);
    assert_contains(&error.message, "cwd");
}

/// ERROR-002. Serde's own message would quote the string.
#[test]
fn a_string_in_place_of_the_prompt() {
    let error = refusal(|test| {
        let other = test.editor.new_session(&test.dirs.workspace());
        other
            .request("session/prompt", json!({"prompt": SECRET}))
            .error()
    });
    assert_eq!(error.code, -32602);
}

/// ERROR-003.
#[test]
fn a_prompt_to_an_unknown_session() {
    let error = refusal(|test| test.editor.session("unknown").prompt(SECRET).error());
    assert_eq!(error.code, -32002);
    assert_eq!(error.data["sessionId"], "unknown");
}

/// ERROR-004.
#[test]
fn a_mode_for_an_unknown_session() {
    let error = refusal(|test| test.editor.session("unknown").set_mode("ask").error());
    assert_eq!(error.code, -32002);
    assert_eq!(error.data["sessionId"], "unknown");
}

/// ERROR-007.
#[test]
fn an_unknown_mode() {
    let error = refusal(|test| test.session.set_mode("reckless").error());
    assert_eq!(error.code, -32602);
    assert_contains(&error.message, "accept-edits");
}
