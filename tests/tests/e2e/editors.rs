//! What editors other than Zed need.

use serde_json::json;
use tests::{Editor, Process, TestDirs, text, write};

use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};

/// The blocks that avante sends for these messages, the newest first.
fn from_avante(messages: &[&str]) -> Vec<serde_json::Value> {
    let tagged =
        (messages.iter()).map(|it| format!("<previous_user_message>{it}</previous_user_message>"));
    let blocks = ["<selected_code>a</selected_code>".to_owned()]
        .into_iter()
        .chain(tagged);
    let blocks = blocks.chain(["<system_context>b</system_context>".to_owned()]);
    blocks
        .map(|text| json!({"type": "text", "text": text}))
        .collect()
}

#[test]
fn avantes_tags_stay_out_of_the_title_and_hide_no_command() {
    let test = setup().open();
    test.model
        .reply("lead", [text("Hello.")])
        .reply("worker", [text("Did it.")]);

    test.session.prompt_with(&from_avante(&["Hi"])).finish();
    test.session
        .prompt_with(&from_avante(&["/worker fix it", "Hi"]))
        .finish();

    let listed = test.editor.request("session/list", json!({})).result();
    assert_eq!(listed["sessions"][0]["title"], "Hi");
    let task = test.model.last_request("worker").user_text();
    assert!(
        task.starts_with("fix it") && task.contains("<selected_code>"),
        "{task}"
    );
    assert_lacks(&task, "Hi");
}

#[test]
fn the_settings_for_neovim_leave_approvals_on() {
    let dirs = TestDirs::default();
    let init = |editor| {
        Process::spawn(dirs.command().args(["init", "--editor", editor]))
            .exit()
            .stdout
    };
    let (avante, code_companion) = (init("neovim"), init("codecompanion"));

    assert_contains(&avante, "auto_approve_tool_permissions = false");
    assert_contains(&avante, r#""--no-always""#);
    let program = json!(dirs.command().get_program().to_str());
    assert_contains(
        &code_companion,
        &format!(r#"default = {{ {program}, "serve", "#),
    );
}

#[test]
fn no_always_leaves_out_that_option() {
    let (model, dirs) = setup().prepare();
    let editor = Editor::start(dirs.command().args(["serve", "--no-always"]), &[]);
    calls_then_done(&model, "lead", [write("a", "")]);
    let _turn = editor.new_session(&dirs.workspace()).prompt("Go");
    assert_eq!(editor.permission().kinds(), ["allow_once", "reject_once"]);
}
