//! Validates what the server sent against the protocol's official JSON Schema.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use crate::process::Process;
use crate::wire::{Line, Sender, Wire};

/// A message, with what picks its definition.
#[derive(Debug, Serialize)]
pub(super) struct Sent {
    /// For a response, its request's.
    method: Value,
    /// How the definition's name ends.
    role: &'static str,
    message: Value,
}

/// All that one side of a wire sent.
pub(super) fn sent_by(us: Sender, wire: &Wire) -> Vec<Sent> {
    let ours = wire.0.iter().enumerate().filter(|(_, it)| it.from == us);
    let sent = ours.map(|(index, Line { message, .. })| {
        let (call, role) = match (message.get("method"), message.get("id")) {
            (Some(_), Some(_)) => (Some(message), "Request"),
            (Some(_), None) => (Some(message), "Notification"),
            (None, id) => {
                let theirs = wire.0[..index].iter().filter(|it| it.from != us);
                let mut calls = theirs
                    .map(|it| &it.message)
                    .filter(|it| it.get("method").is_some());
                (
                    calls.rfind(|it| id.is_some() && it.get("id") == id),
                    "Response",
                )
            }
        };
        let method = call.map_or(Value::Null, |it| it["method"].clone());
        Sent {
            method,
            role,
            message: message.clone(),
        }
    });
    sent.collect()
}

/// Fails on the first message that does not fit.
pub(super) fn validate(packages: &Path, sent: &[Sent]) -> Result<()> {
    for (sent, fault) in sent.iter().zip(faults(packages, sent)?) {
        if let Some(fault) = fault {
            bail!(
                "a message is invalid: {fault}: {:.500}",
                sent.message.to_string()
            );
        }
    }
    Ok(())
}

/// A validator that accepted everything would pass every scenario.
pub(super) fn check_itself(packages: &Path) -> Result<()> {
    let update = |update| json!({"method": "session/update", "params": {"sessionId": "s", "update": update}});
    let chunk =
        |content| update(json!({"sessionUpdate": "agent_message_chunk", "content": content}));
    let cases = [
        (true, chunk(json!({"type": "text", "text": "Hello"}))),
        (false, chunk(json!("Hello"))),
        (
            false,
            update(json!({"sessionUpdate": "tool_call", "title": "No id"})),
        ),
        (
            false,
            update(json!({"sessionUpdate": "subagent_update", "sessionId": 7})),
        ),
        (false, json!({"method": "session/invented", "params": {}})),
        (true, json!({"id": 1, "result": {"stopReason": "end_turn"}})),
        (
            false,
            json!({"id": 1, "result": {"sessionId": "another method's result"}}),
        ),
        (
            false,
            json!({"id": 2, "result": {"stopReason": "end_turn"}}),
        ),
        (
            true,
            json!({"id": 1, "error": {"code": -32603, "message": "Oh"}}),
        ),
        (false, json!({"id": 1, "error": {"code": -32603}})),
    ];
    let prompt = json!({"id": 1, "method": "session/prompt"});
    let mut wire = Wire(vec![Line {
        from: Sender::Client,
        message: prompt,
    }]);
    for (_, mut message) in cases.clone() {
        message["jsonrpc"] = "2.0".into();
        wire.0.push(Line {
            from: Sender::Server,
            message,
        });
    }
    let faults = faults(packages, &sent_by(Sender::Server, &wire))?;
    for ((is_valid, message), fault) in cases.iter().zip(faults) {
        ensure!(
            *is_valid == fault.is_none(),
            "the validator misjudges {message}: {fault:?}"
        );
    }
    Ok(())
}

fn faults(packages: &Path, sent: &[Sent]) -> Result<Vec<Option<String>>> {
    let mut node = Command::new("node");
    node.args(["-e", include_str!("validate.js")]).arg(packages);
    let exit = Process::spawn_with_input(&mut node, format!("{}\n", json!(sent))).exit();
    let faults: Vec<_> = serde_json::from_str(&exit.stdout)
        .with_context(|| format!("the validator failed: {}", exit.stderr))?;
    ensure!(faults.len() == sent.len(), "the validator skipped messages");
    Ok(faults)
}
