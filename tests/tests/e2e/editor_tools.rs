//! Files and commands go through the editor when it offers them, for children too.

use serde_json::json;
use tests::{Capability, MockModel, Mode, Scene, bash, edit, read, write};

use crate::support::{
    assert_contains, assert_lacks, calls_then_done, lead_delegates, setup, setup_in,
};

in_every_mode!(a_child_uses_the_editor_under_an_id_that_it_knows);

fn with_editor(capability: Capability) -> Scene {
    setup().offering(capability).permissions("allow-all").open()
}

/// CLIENTCAP-001, CLIENTCAP-002, PROMPT-004: the harness refuses the editor's
/// methods when they are not offered, and relative paths.
#[test]
fn without_the_capabilities_the_server_does_the_work() {
    let scene = setup().permissions("allow-all").open();
    lead_delegates(&scene.model);
    scene.model.reply("worker", [write("src/a.txt", "alpha\n")]);
    scene
        .model
        .reply("worker", [edit("src/a.txt", "alpha", "beta")]);
    calls_then_done(&scene.model, "worker", [bash("cat src/a.txt")]);

    scene.session.prompt("Go").finish();

    assert_eq!(scene.sandbox.read("src/a.txt").as_deref(), Some("beta\n"));
    let [_, _, output] = scene.model.last_request("worker").results();
    assert_contains(&output, "beta");
}

#[test]
fn a_local_command_gets_neither_the_key_nor_the_editors_pipe() {
    let scene = setup().permissions("allow-all").open();
    // `cat` ends only if its stdin is closed.
    calls_then_done(&scene.model, "lead", [bash("cat; env")]);

    scene.session.prompt("Go").finish();

    let [output] = scene.model.last_request("lead").results();
    assert_contains(&output, "HOME=");
    assert_lacks(&output, MockModel::KEY);
}

#[test]
fn reads_and_edits_see_unsaved_text_and_leave_the_disk_to_the_editor() {
    let scene = with_editor(Capability::Fs);
    let path = scene.sandbox.write("a.txt", "saved\n");
    scene.editor.set_buffer(path.clone(), "typed just now\n");
    scene.model.reply("lead", [read("a.txt")]);
    calls_then_done(&scene.model, "lead", [edit("a.txt", "just now", "earlier")]);

    scene.session.prompt("Go").finish();

    let [content, _] = scene.model.last_request("lead").results();
    assert_contains(&content, "typed just now");
    assert_eq!(
        scene.editor.buffer(&path).as_deref(),
        Some("typed earlier\n")
    );
    assert_eq!(scene.sandbox.read("a.txt").as_deref(), Some("saved\n"));
    let row = &scene.session.transcript().rows[1].fields;
    assert_eq!(row["kind"], "edit");
    assert_eq!(row["locations"][0]["path"], json!(path));
    assert_eq!(row["content"][0]["type"], "diff");
    assert_contains(&row["content"][0]["newText"].to_string(), "earlier");
}

#[test]
fn a_command_runs_in_the_editors_terminal_which_is_then_released() {
    let scene = with_editor(Capability::Terminal);
    scene.editor.set_terminal_outcome("3 tests failed", 42);
    calls_then_done(&scene.model, "lead", [bash("touch touched.txt")]);

    scene.session.prompt("Go").finish();

    let created = scene.editor.wait_for_call("terminal/create");
    assert_contains(&created.to_string(), "touch touched.txt");
    assert_eq!(created["cwd"], json!(scene.sandbox.workspace()));
    assert_eq!(scene.sandbox.read("touched.txt"), None);
    let [result] = scene.model.last_request("lead").results();
    assert_contains(&result, "3 tests failed");
    assert_contains(&result, "42");
    let terminal = json!({"type": "terminal", "terminalId": "terminal-1"});
    let history = &scene.session.transcript().rows[0].history;
    assert!(
        history
            .iter()
            .any(|update| update["content"][0] == terminal)
    );
    assert_eq!(
        scene.editor.wait_for_call("terminal/release")["terminalId"],
        "terminal-1"
    );
    // An editor rejects an update that names a released terminal.
    let mut received = scene.editor.received().into_iter();
    let last = received.rfind(|message| message.to_string().contains("terminal-1"));
    assert_eq!(last.unwrap()["method"], "terminal/release");
}

#[test]
fn a_cancel_releases_a_running_terminal() {
    let scene = with_editor(Capability::Terminal);
    scene.model.reply("lead", [bash("true")]);
    let turn = scene.session.prompt("Go");
    scene.editor.wait_for_call("terminal/wait_for_exit");

    scene.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    assert_eq!(
        scene.editor.wait_for_call("terminal/release")["terminalId"],
        "terminal-1"
    );
}

fn a_child_uses_the_editor_under_an_id_that_it_knows(mode: Mode) {
    let editor = setup_in(mode)
        .offering(Capability::Fs)
        .offering(Capability::Terminal);
    let scene = editor.permissions("allow-all").open();
    let path = scene.sandbox.write("a.txt", "saved");
    scene.editor.set_buffer(path, "unsaved");
    scene.editor.set_terminal_outcome("all green", 0);
    lead_delegates(&scene.model);
    calls_then_done(
        &scene.model,
        "worker",
        [read("a.txt"), write("b.txt", "new"), bash("true")],
    );

    scene.session.prompt("Go").finish();

    let [content, _, output] = scene.model.last_request("worker").results();
    assert_contains(&content, "unsaved");
    assert_contains(&output, "all green");
    assert_eq!(
        scene.editor.buffer(&scene.sandbox.path("b.txt")).as_deref(),
        Some("new")
    );
    let known = match mode {
        Mode::Native => scene.session.child("do the job"),
        _ => scene.session.clone(),
    };
    for method in [
        "fs/read_text_file",
        "fs/write_text_file",
        "terminal/create",
        "terminal/release",
    ] {
        assert_eq!(
            scene.editor.wait_for_call(method)["sessionId"],
            known.id,
            "{method}"
        );
    }
}
