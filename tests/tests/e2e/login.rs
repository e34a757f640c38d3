//! Setting up a key from the editor.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tests::{Api, Editor, MockModel, TestDirs, bash, text};

use crate::support::{assert_contains, assert_lacks};

const LOGIN_NEEDED: i64 = -32000;

fn auth_methods(editor: &Editor, capabilities: Value) -> Value {
    let params = json!({"protocolVersion": 1, "clientCapabilities": capabilities});
    editor.request("initialize", params).result()["authMethods"].take()
}

#[test]
fn with_no_key_an_editor_that_runs_terminals_is_offered_a_login() {
    let dirs = TestDirs::default();
    for (capabilities, key, is_offered) in [
        (json!({"auth": {"terminal": true}}), "", true),
        (json!({"_meta": {"terminal-auth": true}}), "", true),
        (json!({}), "", false),
        (json!({"auth": {"terminal": true}}), "dummy", false),
    ] {
        let editor = Editor::spawn(dirs.command().arg("serve").env("OPENAI_API_KEY", key));
        let method = auth_methods(&editor, capabilities)[0].clone();
        let shown = json!([
            method["type"],
            method["args"],
            method["_meta"]["terminal-auth"]["args"]
        ]);
        let expected = json!(["terminal", ["--login"], ["serve", "--login"]]);
        assert_eq!(shown == expected, is_offered, "{method}");
    }
}

#[test]
fn a_saved_key_serves_the_next_session_of_the_same_server_and_stays_secret() {
    let (model, dirs) = (MockModel::start(Api::Anthropic), TestDirs::default());
    let url = format!("http://{}", model.address());
    let editor = Editor::spawn(dirs.command().env("ANTHROPIC_BASE_URL", url));
    let id = auth_methods(&editor, json!({"auth": {"terminal": true}}))[0]["id"].take();
    let authenticate = || editor.request("authenticate", json!({"methodId": id}));
    assert_eq!(
        editor
            .new_session(&dirs.workspace())
            .prompt("Hi")
            .error()
            .code,
        LOGIN_NEEDED
    );
    assert_eq!(authenticate().error().code, LOGIN_NEEDED);

    let file = dirs.root().join("home/.config/acp-server/keys.json");
    for (typed, code) in [
        ("9\n", 1),
        ("1\ntwo words\n", 1),
        (&format!("Anthropic\n {}\n", MockModel::KEY), 0),
    ] {
        let input = File::open(dirs.write("../typed", typed)).unwrap();
        let output = dirs
            .command()
            .args(["serve", "--login"])
            .stdin(input)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), file.exists()),
            (Some(code), code == 0)
        );
    }

    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);
    authenticate().result();
    let session = editor.new_session(&dirs.workspace());
    session.set_mode("allow-all").result();
    model.reply(
        "claude-sonnet-5-5",
        [bash(&format!("cat '{}'", file.display()))],
    );
    model.reply("claude-sonnet-5-5", [text("Hello.")]);
    session.prompt("Hi").finish();
    let [result] = model.last_request("claude-sonnet-5-5").results();
    assert_contains(&result, "ANTHROPIC_API_KEY");
    assert_lacks(&result, MockModel::KEY);
}
