//! Files and commands go through the editor when it offers them, for children too.

use serde_json::json;
use tests::{Capability, Fixture, MockModel, Mode, bash, edit, read, write};

use crate::support::{
    assert_contains, assert_lacks, calls_then_done, lead_delegates, setup, setup_in,
};

in_every_mode!(a_child_uses_the_editor_under_an_id_that_it_knows);

fn with_editor(capability: Capability) -> Fixture {
    setup().offering(capability).permissions("allow-all").open()
}

/// CLIENTCAP-001, CLIENTCAP-002, PROMPT-004: the harness refuses the editor's
/// methods when they are not offered, and relative paths.
#[test]
fn without_the_capabilities_the_server_does_the_work() {
    let test = setup().permissions("allow-all").open();
    lead_delegates(&test.model);
    test.model.reply("worker", [write("src/a.txt", "alpha\n")]);
    test.model
        .reply("worker", [edit("src/a.txt", "alpha", "beta")]);
    calls_then_done(&test.model, "worker", [bash("cat src/a.txt")]);

    test.session.prompt("Go").finish();

    assert_eq!(test.dirs.read("src/a.txt").as_deref(), Some("beta\n"));
    let [_, _, output] = test.model.last_request("worker").results();
    assert_contains(&output, "beta");
}

#[test]
fn a_local_command_gets_neither_the_key_nor_the_editors_pipe() {
    let test = setup().permissions("allow-all").open();
    // `cat` ends only if its stdin is closed.
    calls_then_done(&test.model, "lead", [bash("cat; env")]);

    test.session.prompt("Go").finish();

    let [output] = test.model.last_request("lead").results();
    assert_contains(&output, "HOME=");
    assert_lacks(&output, MockModel::KEY);
}

#[test]
fn reads_and_edits_see_unsaved_text_and_leave_the_disk_to_the_editor() {
    let test = with_editor(Capability::Fs);
    let path = test.dirs.write("a.txt", "saved\n");
    test.editor.set_buffer(path.clone(), "typed just now\n");
    test.model.reply("lead", [read("a.txt")]);
    calls_then_done(&test.model, "lead", [edit("a.txt", "just now", "earlier")]);

    test.session.prompt("Go").finish();

    let [content, _] = test.model.last_request("lead").results();
    assert_contains(&content, "typed just now");
    assert_eq!(
        test.editor.buffer(&path).as_deref(),
        Some("typed earlier\n")
    );
    assert_eq!(test.dirs.read("a.txt").as_deref(), Some("saved\n"));
    let row = &test.session.transcript().rows[1].fields;
    assert_eq!(row["kind"], "edit");
    assert_eq!(row["locations"][0]["path"], json!(path));
    assert_eq!(row["content"][0]["type"], "diff");
    assert_contains(&row["content"][0]["newText"].to_string(), "earlier");
}

#[test]
fn a_command_runs_in_the_editors_terminal_which_is_then_released() {
    let test = with_editor(Capability::Terminal);
    test.editor.set_terminal_outcome("3 tests failed", 42);
    calls_then_done(&test.model, "lead", [bash("touch touched.txt")]);

    test.session.prompt("Go").finish();

    let created = test.editor.wait_for_call("terminal/create");
    assert_contains(&created.to_string(), "touch touched.txt");
    assert_eq!(created["cwd"], json!(test.dirs.workspace()));
    assert_eq!(test.dirs.read("touched.txt"), None);
    let [result] = test.model.last_request("lead").results();
    assert_contains(&result, "3 tests failed");
    assert_contains(&result, "42");
    let terminal = json!({"type": "terminal", "terminalId": "terminal-1"});
    let history = &test.session.transcript().rows[0].history;
    assert!(
        history
            .iter()
            .any(|update| update["content"][0] == terminal)
    );
    assert_eq!(
        test.editor.wait_for_call("terminal/release")["terminalId"],
        "terminal-1"
    );
    // An editor rejects an update that names a released terminal.
    let mut received = test.editor.received().into_iter();
    let last = received.rfind(|message| message.to_string().contains("terminal-1"));
    assert_eq!(last.unwrap()["method"], "terminal/release");
}

#[test]
fn a_cancel_releases_a_running_terminal() {
    let test = with_editor(Capability::Terminal);
    test.model.reply("lead", [bash("true")]);
    let turn = test.session.prompt("Go");
    test.editor.wait_for_call("terminal/wait_for_exit");

    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    assert_eq!(
        test.editor.wait_for_call("terminal/release")["terminalId"],
        "terminal-1"
    );
}

fn a_child_uses_the_editor_under_an_id_that_it_knows(mode: Mode) {
    let editor = setup_in(mode)
        .offering(Capability::Fs)
        .offering(Capability::Terminal);
    let test = editor.permissions("allow-all").open();
    let path = test.dirs.write("a.txt", "saved");
    test.editor.set_buffer(path, "unsaved");
    test.editor.set_terminal_outcome("all green", 0);
    lead_delegates(&test.model);
    calls_then_done(
        &test.model,
        "worker",
        [read("a.txt"), write("b.txt", "new"), bash("true")],
    );

    test.session.prompt("Go").finish();

    let [content, _, output] = test.model.last_request("worker").results();
    assert_contains(&content, "unsaved");
    assert_contains(&output, "all green");
    assert_eq!(
        test.editor.buffer(&test.dirs.path("b.txt")).as_deref(),
        Some("new")
    );
    let known = match mode {
        Mode::Native => test.session.child("do the job"),
        _ => test.session.clone(),
    };
    for method in [
        "fs/read_text_file",
        "fs/write_text_file",
        "terminal/create",
        "terminal/release",
    ] {
        assert_eq!(
            test.editor.wait_for_call(method)["sessionId"],
            known.id,
            "{method}"
        );
    }
}
