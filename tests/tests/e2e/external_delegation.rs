//! An external lead's delegations, through the MCP server that it is given.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};
use tests::{AgentProcess, Fixture, Gate, Pending, text};

use crate::external_support::*;
use crate::support::{assert_contains, assert_lacks, setup};

/// The lead's MCP client.
struct Pool {
    input: ChildStdin,
    answers: mpsc::Receiver<String>,
}

impl Pool {
    fn connect(server: &Value) -> Self {
        let args = server["args"]
            .as_array()
            .expect("arguments")
            .iter()
            .flat_map(Value::as_str);
        let mut command = Command::new(server["command"].as_str().expect("a command"));
        let mut relay = command
            .args(args)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the relay starts");
        let (input, output) = (
            relay.stdin.take().expect("piped"),
            relay.stdout.take().expect("piped"),
        );
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output).lines().map_while(Result::ok);
            (lines.try_for_each(|line| sender.send(line)), relay.wait())
        });
        let mut pool = Self { input, answers };
        let client = json!({"name": "lead", "version": "1"});
        pool.send(json!({"id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}}));
        pool.answer(0);
        pool.send(json!({"method": "notifications/initialized"}));
        pool
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input
            .write_all(format!("{message}\n").as_bytes())
            .expect("the relay reads");
    }

    fn call(&mut self, id: u32, tool: &str, arguments: Value) {
        self.send(json!({"id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}));
    }

    fn answer(&self, id: u32) -> String {
        let mut lines = std::iter::repeat_with(|| {
            self.answers
                .recv_timeout(Duration::from_secs(20))
                .expect("an answer in time")
        });
        lines
            .find(|line| serde_json::from_str::<Value>(line).expect("an answer")["id"] == id)
            .expect("JSON")
    }
}

/// A turn in which the lead has delegated to `worker`, who waits at the gate.
fn delegating(gate: &Gate, background: bool) -> (Fixture, Pending, AgentProcess, Pool) {
    let (test, _puppet, mut lead, opening) = open_lead(setup(), &[]);
    let mut pool = Pool::connect(&opening["mcpServers"][0]);
    test.model
        .reply("worker", [gate.wait_here(), text("The result.")]);
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");
    lead.update(start_call("1", "mcp__pool__task"));
    ask(&mut lead, json!({"toolCallId": "1"}));
    assert_eq!(choice(&mut lead), "allow_once");
    pool.call(1, "task", json!({"agent": "worker", "prompt": "Work", "description": "do the job", "background": background}));
    gate.wait_for_arrivals(1);
    (test, turn, lead, pool)
}

#[test]
fn a_delegation_that_outlasts_the_leads_deadline_runs_once_in_one_card() {
    let gate = Gate::closed();
    let (test, turn, mut lead, mut pool) = delegating(&gate, false);

    pool.send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    pool.call(2, "task_wait", json!({}));
    test.session
        .wait_until("the wait's row", |shown| shown.rows.len() == 2);
    gate.open();

    assert_contains(&pool.answer(2), "The result.");
    lead.update(end_call("1"));
    lead.finish("Done.");
    turn.finish();
    assert_eq!(test.model.requests("worker").len(), 1);
    assert_eq!(
        test.session.transcript().row("do the job").status,
        "completed"
    );
    assert_lacks(&json!(test.editor.received()).to_string(), "mcp__pool");
}

#[test]
fn a_lead_that_stops_without_waiting_is_prompted_with_the_result() {
    let gate = Gate::closed();
    let (test, turn, mut lead, pool) = delegating(&gate, true);
    assert_contains(&pool.answer(1), "still running");

    lead.finish("Started. ");
    test.session.wait_for_text("Started.");
    gate.open();

    assert_contains(&lead.expect("session/prompt").to_string(), "The result.");
    lead.finish("Seen.");
    turn.finish();
    assert_contains(&test.session.transcript().text, "Seen.");
}

#[test]
fn another_tool_under_that_name_is_shown_and_asks() {
    let (test, _puppet, mut lead, _) = open_lead(setup(), &[]);
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");

    lead.update(start_call("1", "pool_task"));
    ask(
        &mut lead,
        json!({"toolCallId": "1", "kind": "execute", "rawInput": {"command": "pool_task"}}),
    );

    test.editor.permission().reject();
    assert_eq!(choice(&mut lead), "reject_once");
    lead.finish("Done.");
    turn.finish();
}

#[test]
fn a_hidden_call_is_shown_once_an_update_makes_it_another_tool() {
    let (test, _puppet, mut lead, _) = open_lead(setup(), &[]);
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");

    for mut change in [
        json!({"toolCallId": "1", "title": "Retitled"}),
        json!({"toolCallId": "2", "title": "Ran", "kind": "execute", "status": "completed"}),
        json!({"toolCallId": "3", "title": "Its result", "status": "completed"}),
    ] {
        lead.update(start_call(
            change["toolCallId"].as_str().unwrap(),
            "pool_task",
        ));
        change["sessionUpdate"] = "tool_call_update".into();
        lead.update(change);
    }
    lead.finish("Done.");

    turn.finish();
    let rows = test.session.transcript().rows;
    let titles: Vec<_> = rows.iter().map(|row| &row.title).collect();
    assert_eq!(titles, ["Retitled", "Ran"]);
}

#[test]
fn a_delegation_that_is_named_only_in_meta_is_neither_shown_nor_asked_about() {
    let (test, _puppet, mut lead, _) = open_lead(setup(), &[]);
    let turn = test.session.prompt("Go");
    lead.expect("session/prompt");
    let mut start = start_call("1", "ToolCall");
    start["_meta"] = json!({"toolName": "tool_call", "phase": "preparing"});

    lead.update(start);
    ask(
        &mut lead,
        json!({"toolCallId": "1", "title": "{}", "rawInput": {}, "_meta": {"toolName": "mcp__pool__task_wait"}}),
    );

    assert_eq!(choice(&mut lead), "allow_once");
    lead.update(end_call("1"));
    lead.finish("Done.");
    turn.finish();
    assert!(test.session.transcript().rows.is_empty());
}
