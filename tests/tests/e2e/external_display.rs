//! How the rows of real agents read. The updates have the shapes that those agents send.

use serde_json::{Value, json};
use tests::{AgentProcess, Fixture, Pending};

use crate::external_support::*;
use crate::support::{assert_contains, setup};

/// A turn whose external lead has just got its prompt.
fn leading() -> (Fixture, Pending, AgentProcess) {
    let (test, _puppet, mut lead, _) = open_lead(setup(), &[]);
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");
    (test, turn, lead)
}

fn change(id: &str, mut fields: Value) -> Value {
    fields["sessionUpdate"] = "tool_call_update".into();
    fields["toolCallId"] = id.into();
    fields
}

fn print(data: &str) -> Value {
    let meta = json!({"terminal_output_delta": {"data": data}});
    change("1", json!({"_meta": meta}))
}

fn titles(test: &Fixture) -> Vec<String> {
    let rows = test.session.transcript().rows;
    rows.into_iter().map(|row| row.title).collect()
}

#[test]
fn a_read_or_an_edit_names_its_files() {
    let (test, turn, mut lead) = leading();
    let file = test.dirs.workspace().join("src/a.py");
    let whole = file.to_str().unwrap();
    let diffs =
        ["a.py", "a.py", "b.py"].map(|it| json!({"type": "diff", "path": it, "newText": ""}));
    let at = |kind: &str, path: &str| json!({"kind": kind, "locations": [{"path": path}]});
    let cases = [
        ("read", at("read", whole), "Read src/a.py"),
        ("read", at("read", "."), "Read ."),
        (
            "write",
            at("edit", "/elsewhere/a.py"),
            "Edit /elsewhere/a.py",
        ),
        (whole, at("edit", whole), "Edit src/a.py"),
        (&whole[1..], at("edit", whole), "Edit src/a.py"),
        (
            "Editing files",
            json!({"kind": "edit", "content": diffs}),
            "Edit a.py and 1 more",
        ),
        ("Write a.py", at("edit", whole), "Write a.py"),
        ("edit", json!({"kind": "edit"}), "edit"),
        ("read", at("execute", whole), "read"),
    ];

    for (id, (title, fields, _)) in cases.iter().enumerate() {
        let id = id.to_string();
        lead.update(start_call(&id, title));
        lead.update(change(&id, fields.clone()));
        lead.update(change(&id, json!({"title": title, "status": "completed"})));
    }
    lead.finish("Done.");

    turn.finish();
    assert_eq!(titles(&test), cases.map(|(.., expected)| expected));
}

#[test]
fn a_command_that_never_ends_shows_its_output() {
    let (test, turn, mut lead) = leading();

    lead.update(start_call("1", "serve"));
    lead.update(print("Listening\n"));
    lead.finish("It runs.");

    turn.finish();
    assert_contains(&test.session.transcript().row("serve").text(), "Listening");
}

#[test]
fn long_output_is_sent_seldom_and_ends_with_the_exit_code() {
    let (test, turn, mut lead) = leading();
    let lines: Vec<_> = (0..1000).map(|n| format!("{n}\n")).collect();

    lead.update(start_call("1", "make"));
    for line in &lines {
        lead.update(print(line));
    }
    let exit = json!({"terminal_exit": {"exit_code": 3}});
    lead.update(change("1", json!({"status": "failed", "_meta": exit})));
    lead.finish("Done.");

    turn.finish();
    let shown = test.session.transcript();
    let row = shown.row("make");
    assert_eq!(
        row.text(),
        format!("```\n{}[Exit code 3.]\n```", lines.concat())
    );
    let sent = json!(row.history).to_string().len();
    assert!(sent < 64 * 1024, "{sent}");
}

#[test]
fn qwens_call_of_an_mcp_tool_is_hidden_only_if_that_is_ours() {
    let (test, turn, mut lead) = leading();

    for tool in ["mcp__pool__task_wait", "mcp__other__task_wait"] {
        let mut start = start_call(tool, "ToolCall");
        start["_meta"] = json!({"toolName": "tool_call", "phase": "preparing"});
        lead.update(start);
        let meta = json!({"toolName": tool});
        lead.update(change(tool, json!({"title": tool, "_meta": meta})));
        lead.update(end_call(tool));
    }
    lead.finish("Done.");

    turn.finish();
    assert_eq!(titles(&test), ["mcp__other__task_wait"]);
}

#[test]
fn content_that_keeps_growing_costs_about_its_size_and_its_end_is_not_held_for_ever() {
    let (test, turn, mut lead) = leading();
    let line = |n: usize| format!("{n:099}\n");
    let grow = |count: usize| {
        let text: String = (0..count).map(line).collect();
        change(
            "1",
            json!({"content": [{"type": "content", "content": {"type": "text", "text": text}}]}),
        )
    };

    lead.update(start_call("1", "make"));
    (1..=300).for_each(|count| lead.update(grow(count)));
    (test.session).wait_until("the last line", |shown| shown.shows(line(299).trim()));
    lead.finish("Done.");

    turn.finish();
    let sent = json!(test.session.transcript().row("make").history)
        .to_string()
        .len();
    assert!(sent < 15 * 30_000, "{sent}");
}
