//! The names and arguments of tools, as models and external leads are offered them.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tests::{Fixture, Gate, call, text};

use super::{assert_keeps, frozen_json, frozen_table};
use crate::external_support::{last_result, open_lead};
use crate::support::{assert_contains, calls_then_done, setup, split_result};

#[track_caller]
fn assert_schema_kept(path: &str, schema: &Value, released: &Value) {
    for name in schema["required"].as_array().into_iter().flatten() {
        let mut before = released["required"].as_array().into_iter().flatten();
        assert!(before.any(|it| it == name), "{path} newly requires {name}");
    }
    for (key, released) in released.as_object().unwrap() {
        match key.as_str() {
            "required" => {}
            "items" => assert_schema_kept(&format!("{path}[]"), &schema[key], released),
            "properties" => {
                for (name, released) in released.as_object().unwrap() {
                    assert_schema_kept(&format!("{path}.{name}"), &schema[key][name], released);
                }
            }
            _ => assert_keeps(&format!("{path}.{key}"), &schema[key], released),
        }
    }
}

/// Has the lead make one call in a turn of its own, and gives the result.
fn result_of(test: &Fixture, tool: &str, arguments: impl ToString) -> String {
    calls_then_done(&test.model, "lead", [call(tool, arguments)]);
    test.session.prompt("Go").finish();
    last_result(test)
}

#[test]
fn a_model_is_offered_every_tool_and_argument() {
    let test = setup().open();
    test.model.reply("lead", [text("Hi.")]);
    test.session.prompt("Hi").finish();

    let request = test.model.last_request("lead");
    for (name, released) in frozen_json("tools.json").as_object().unwrap() {
        assert_schema_kept(name, &request.tool(name)["parameters"], released);
    }
}

#[test]
fn an_external_lead_is_offered_the_task_tools_through_the_relay() {
    let (_scene, _puppet, _lead, opening) = open_lead(setup(), &[]);
    let server = &opening["mcpServers"][0];
    assert_keeps(
        "server",
        server,
        &json!({"name": "pool", "args": ["mcp-relay", "<string>"]}),
    );
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(Duration::from_secs(20)))
        .unwrap();
    let mut relay = Command::new(server["command"].as_str().unwrap())
        .args(
            server["args"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(Value::as_str),
        )
        .env_clear()
        .stdin(OwnedFd::from(theirs.try_clone().unwrap()))
        .stdout(OwnedFd::from(theirs))
        .spawn()
        .unwrap();
    let client = json!({"name": "lead", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    for message in [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    ] {
        writeln!(ours, "{message}").unwrap();
    }
    let answer = BufReader::new(ours).lines().nth(1);
    relay.kill().unwrap();
    relay.wait().unwrap();

    let answer: Value = serde_json::from_str(&answer.unwrap().unwrap()).unwrap();
    let released = frozen_json("tools.json");
    for name in ["task", "task_wait", "task_cancel"] {
        let mut tools = answer["result"]["tools"].as_array().unwrap().iter();
        let tool = tools.find(|tool| tool["name"] == name).expect(name);
        assert_schema_kept(name, &tool["inputSchema"], &released[name]);
    }
}

#[test]
fn every_argument_and_alias_takes_effect() {
    let test = setup().permissions("allow-all").open();
    test.model.always("worker", [text("Did it.")]);
    for [tool, arguments, part] in frozen_table("calls.txt") {
        let result = result_of(&test, &tool, &arguments);
        let shown = test.session.transcript();
        assert!(
            !shown.statuses().contains(&"failed"),
            "{tool} {arguments}: {result}"
        );
        let plan = json!(shown.updates_of("plan").last());
        let effect = match tool.as_str() {
            "plan" => format!(
                "{} {}",
                plan["entries"][0]["content"], plan["entries"][0]["status"]
            ),
            _ => result,
        };
        assert_contains(&effect, &part);
    }
}

#[test]
fn a_session_id_names_a_task_to_each_task_tool() {
    let test = setup().open();
    test.model.reply("worker", [text("First.")]);
    let first = result_of(&test, "task", json!({"agent": "worker", "prompt": "Work"}));
    let id = split_result(&first).1;
    let again = json!({"agent": "worker", "prompt": "More", "session_id": id, "background": true});

    test.model.reply("lead", [call("task", &again)]);
    test.model.reply("worker", [text("Second.")]);
    assert_contains(
        &result_of(&test, "task_wait", json!({"session_ids": [id]})),
        "Second.",
    );

    let gate = Gate::closed();
    test.model.reply("lead", [call("task", &again)]);
    test.model.always("worker", [gate.wait_here()]);
    let cancelled = result_of(&test, "task_cancel", json!({"session_id": id}));
    assert_eq!(split_result(&cancelled).1, id);
}
