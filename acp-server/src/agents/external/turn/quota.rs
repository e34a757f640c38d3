//! Bounds what an agent can make us keep during one turn.

use serde_json::{Value, json};

use super::Turn;
use super::nested::NestedAgentId;
use crate::acp_client::wire::weight;

const MIB: usize = 1024 * 1024;

/// Counts what an agent has sent.
#[derive(Default)]
pub(super) struct Quota {
    /// Tool calls and permission requests.
    calls: usize,
    /// The ids of those, which are kept after their end.
    id_bytes: usize,
    /// What has come since its open work was last weighed, which is too slow to do for each message.
    unweighed_bytes: usize,
}

impl Quota {
    pub(super) fn count(&mut self, params: &Value) {
        self.unweighed_bytes += weight(params);
        let call = match &params["update"] {
            update if update["sessionUpdate"] == "tool_call" => update,
            _ => &params["toolCall"],
        };
        if let Some(id) = call["toolCallId"].as_str() {
            self.calls += 1;
            self.id_bytes += id.len();
        }
    }
}

impl Turn<'_> {
    /// What the agent has done too much of.
    pub(super) fn excess(&mut self) -> Option<&'static str> {
        if self.calls.len() > 1000 {
            return Some("left more than 1000 tool calls open");
        }
        if self.tally.calls > 20_000 {
            return Some("made more than 20000 tool calls and permission requests in one turn");
        }
        if self.text_bytes + self.tally.id_bytes > 64 * MIB {
            return Some("wrote more than 64 MiB of text in one turn");
        }
        if self.tally.unweighed_bytes < 16 * MIB {
            return None;
        }
        self.tally.unweighed_bytes = 0;
        (self.held_bytes() > 128 * MIB)
            .then_some("left more than 128 MiB in open tool calls, requests and subagents")
    }

    fn held_bytes(&self) -> usize {
        let calls = self.calls.values().map(|call| weight(&json!(call.state)));
        let relatives = self.conversation.relatives.0.iter().map(|(kin, it)| {
            let id = match kin {
                NestedAgentId::Session(id) => &id.0,
                NestedAgentId::Tagged(id) => &id.0,
            };
            let cwd = it.task.cwd.as_ref().map_or(0, |cwd| cwd.as_os_str().len());
            id.len() + cwd + it.task.prompt.len()
        });
        let messages = self.messages.values().map(String::len);
        calls.chain(relatives).chain(messages).sum::<usize>() + self.questions.held_bytes()
    }
}
