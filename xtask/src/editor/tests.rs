//! The editor against shell scripts that play a server.

use super::*;
use crate::monitor::{Deadline, catch_failure};

const SHORT: Duration = Duration::from_millis(50);

fn shell(script: &str) -> Editor {
    Editor::spawn(Command::new("sh").args(["-c", script]))
}

#[test]
fn a_request_from_the_server_is_answered_meanwhile() {
    // The server's request reuses the id of the editor's, and its result is the editor's answer.
    let params = json!({"sessionId": "s"});
    let ask = json!({"jsonrpc": "2.0", "id": 1, "method": "terminal/create", "params": params});
    let editor = shell(&format!(
        r#"read -r _; read -r _; echo '{ask}'; read -r it; echo "$it"; cat"#
    ));
    let _unanswered = editor.request(
        "initialize",
        json!({"clientCapabilities": {"terminal": true}}),
    );

    let result = editor.request("session/resume", params).result();

    assert_eq!(result["terminalId"], "terminal-1");
    assert_eq!(editor.quit().code, Some(0));
}

#[test]
fn each_way_to_get_no_result_is_named() {
    let endless = r#"exec yes '{"jsonrpc":"2.0","method":"$/cancel_request"}'"#;
    let error = r#"read -r _; echo '{"jsonrpc":"2.0","id":0,"error":{"code":7,"message":"No"}}'"#;
    for (script, expected) in [
        ("exec sleep 60", "waited 50ms"),
        (endless, "waited 50ms"),
        ("true", "closed its stdout"),
        ("echo hello", "not JSON in UTF-8: hello"),
        (error, r#""code":7"#),
    ] {
        let _deadline = expected.starts_with("waited").then(|| Deadline::of(SHORT));
        let failure = catch_failure(|| shell(script).request("go", json!({})).result());
        let failure = failure.unwrap_err().to_string();
        assert!(failure.contains(expected), "{script}: {failure}");
    }
}

#[test]
#[should_panic = "did not exit"]
fn a_server_that_outlives_its_input_fails_the_test() {
    let _deadline = Deadline::of(SHORT);
    drop(shell("exec sleep 60"));
}
