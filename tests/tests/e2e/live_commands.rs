//! A running command shows who runs it, and its output streams.

use serde_json::{Value, json};
use tests::{BlockingCommand, Capability, Fixture, Mode, Pending, Row, Setup, bash};

use crate::external_support::{delegate, end_call, open_with, prompted, start_call};
use crate::support::{
    assert_contains, assert_lacks, calls_then_done, lead_delegates, setup_in, stored_text,
};

fn in_zed() -> Setup {
    setup_in(Mode::Zed).offering(Capability::TerminalOutput)
}

/// What a row's display terminal has been sent.
fn displayed(row: &Row) -> String {
    let pieces = row
        .history
        .iter()
        .map(|it| &it["_meta"]["terminal_output"]["data"]);
    pieces.filter_map(Value::as_str).collect()
}

/// A worker's command prints 42, and then runs until it is stopped.
fn start_command(setup: Setup, command: &BlockingCommand) -> (Fixture, Pending) {
    let test = setup.permissions("allow-all").open();
    lead_delegates(&test.model);
    let line = format!(
        "echo $((6*7)) found; sleep 60 3>'{}'",
        command.pipe().display()
    );
    calls_then_done(&test.model, "worker", [bash(&line)]);
    let turn = test.session.prompt("Go");
    (test, turn)
}

#[test]
fn output_streams_as_text_and_only_the_end_is_stored() {
    let command = BlockingCommand::default();
    let (test, turn) = start_command(setup_in(Mode::Zed), &command);
    test.session.wait_for_text("42 found");
    assert_eq!(
        test.session.transcript().row("↳ worker#1 · echo").status,
        "in_progress"
    );
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
    test.editor.quit();
    assert_contains(&stored_text(&test.dirs), "42 found");
    assert_lacks(&stored_text(&test.dirs), "command_output");
}

#[test]
fn zed_gets_a_terminal_to_display_and_then_the_row_of_a_replay() {
    let command = BlockingCommand::default();
    let (test, turn) = start_command(in_zed(), &command);
    test.session.wait_until("the output", |shown| {
        shown.rows.iter().any(|it| displayed(it) == "42 found\n")
    });
    let row = test.session.transcript().row("↳ worker#1 · echo").clone();
    let terminal = &row.history[0]["_meta"]["terminal_info"]["terminal_id"];
    assert_eq!(
        row.fields["content"],
        json!([{"type": "terminal", "terminalId": terminal}])
    );

    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
    let row = test.session.transcript().row("↳ worker#1 · echo").clone();
    assert_eq!(
        &row.fields["_meta"]["terminal_exit"]["terminal_id"],
        terminal
    );
    assert_eq!(
        row.text(),
        test.reopen(Mode::Zed)
            .1
            .transcript()
            .row("↳ worker#1 · echo")
            .text()
    );
}

#[test]
fn a_terminal_of_zed_gets_its_title_again() {
    let command = BlockingCommand::default();
    let (test, turn) = start_command(in_zed().offering(Capability::Terminal), &command);
    test.editor.wait_for_call("terminal/wait_for_exit");
    let row = test.session.transcript().row("↳ worker#1 · echo").clone();
    let [.., terminal, title] = &row.history[..] else {
        panic!("{row:?}")
    };
    assert_eq!(
        (&terminal["content"][0]["type"], &title["title"]),
        (&json!("terminal"), &json!(row.first_title()))
    );
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
}

#[test]
fn an_external_agents_output_streams_too() {
    let (test, agent) = open_with(in_zed(), Value::Null);
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let mut start = start_call("1", "cargo test");
    start["kind"] = "execute".into();
    child.update(start);
    for (piece, so_far) in [("one\n", "one\n"), ("two\n", "one\ntwo\n")] {
        let meta = json!({"terminal_output": {"terminal_id": "t", "data": piece}});
        child
            .update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "_meta": meta}));
        test.session.wait_until("the output", |shown| {
            shown.rows.iter().any(|it| displayed(it) == so_far)
        });
    }
    child.update(end_call("1"));
    child.finish("Passed.");
    turn.finish();
    assert_eq!(
        test.session
            .transcript()
            .row("↳ other#1 · cargo test")
            .text(),
        "```\none\ntwo\n```"
    );
}

#[test]
fn output_that_replaces_the_content_streams_as_text_without_escape_codes() {
    let (test, agent) = open_with(in_zed(), Value::Null);
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let mut start = start_call("1", "cargo test");
    (start["kind"], start["status"]) = ("execute".into(), "in_progress".into());
    child.update(start);
    let long = (0..100).map(|it| it.to_string()).collect::<String>();
    for (text, so_far) in [
        (format!("```\none {long}\n```"), format!("one {long}")),
        (format!("…{long}\n\x1b[2J"), format!("one {long}\n?[2J")),
    ] {
        let content = json!([{"type": "content", "content": {"type": "text", "text": text}}]);
        child.update(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "content": content}),
        );
        test.session.wait_until("the output", |shown| {
            shown.rows.iter().any(|it| displayed(it) == so_far)
        });
    }
    child.finish("Passed.");
    turn.finish();
}
