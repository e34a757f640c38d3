//! What an editor would show after a wire's updates.

use serde_json::Value;

use crate::wire::{Wire, text_of};

/// A tool call, with each field at its latest value.
#[derive(Debug, Default)]
pub(super) struct Call {
    pub(super) session: String,
    id: Value,
    pub(super) title: String,
    pub(super) status: String,
    pub(super) text: String,
    /// The session that it is the card of, in `zed` mode.
    pub(super) child: Option<String>,
}

impl Call {
    pub(super) fn is_finished(&self) -> bool {
        ["completed", "failed"].contains(&self.status.as_str())
    }
}

/// A subagent, in `native` mode.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Child {
    pub(super) parent: String,
    pub(super) session: String,
    pub(super) title: String,
    pub(super) stop_reason: String,
    pub(super) said: String,
}

/// In the order in which they began.
pub(super) fn calls(wire: &Wire) -> Vec<Call> {
    let mut calls = Vec::new();
    for (session, update) in wire.updates() {
        let id = &update["toolCallId"];
        if update["sessionUpdate"] == "tool_call" {
            calls.push(Call {
                session: session.to_owned(),
                id: id.clone(),
                ..Call::default()
            });
        }
        let Some(call) = calls
            .iter_mut()
            .rfind(|it| it.session == session && it.id == *id)
        else {
            continue;
        };
        patch(&mut call.title, &update["title"]);
        patch(&mut call.status, &update["status"]);
        if let Some(content) = update.get("content") {
            call.text = text_of(content);
        }
        if let Some(child) = update["_meta"]["subagent_session_info"]["session_id"].as_str() {
            call.child = Some(child.to_owned());
        }
    }
    calls
}

/// In the order in which they were announced.
pub(super) fn children(wire: &Wire) -> Vec<Child> {
    let mut children: Vec<Child> = Vec::new();
    for (parent, update) in wire.updates() {
        let session = update["sessionId"].as_str();
        let Some(session) = session.filter(|_| update["sessionUpdate"] == "subagent_update") else {
            continue;
        };
        let known = children.iter().position(|it| it.session == session);
        let index = known.unwrap_or_else(|| {
            children.push(Child {
                parent: parent.to_owned(),
                session: session.to_owned(),
                title: String::new(),
                stop_reason: String::new(),
                said: said(wire, session),
            });
            children.len() - 1
        });
        patch(&mut children[index].title, &update["title"]);
        patch(
            &mut children[index].stop_reason,
            &update["state"]["stopReason"],
        );
    }
    children
}

/// The agent's messages in a session, joined.
pub(super) fn said(wire: &Wire, session: &str) -> String {
    wire.text(session, &["agent_message_chunk"])
}

fn patch(field: &mut String, value: &Value) {
    if let Some(value) = value.as_str() {
        value.clone_into(field);
    }
}
