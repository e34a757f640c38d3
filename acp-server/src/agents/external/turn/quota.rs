//! Bounds what an agent can make us keep during one turn.

use serde_json::json;

use super::ExternalTurn;
use crate::acp_client::incoming::{Incoming, Update};
use crate::acp_client::wire::memory_size;
use crate::agents::external::nested_agents::NestedAgentId;

const MIB: usize = 1024 * 1024;

/// Counts what an agent has sent.
#[derive(Default)]
pub(super) struct Quota {
    /// Tool calls and permission requests.
    calls: usize,
    /// The size of their ids, which are kept after a call ends.
    id_bytes: usize,
    /// What has arrived since the open calls were last measured, which is too slow to do for each message.
    pub(super) unmeasured_bytes: usize,
}

impl Quota {
    pub(super) fn count(&mut self, incoming: &Incoming) {
        let call = match incoming {
            Incoming::Update(
                _,
                Update::ToolCall {
                    change,
                    is_start: true,
                },
                _,
            ) => change,
            Incoming::Permission(request, ..) => &request.tool_call,
            _ => return,
        };
        self.calls += 1;
        self.id_bytes += call.tool_call_id.0.len();
    }
}

impl ExternalTurn<'_> {
    /// The limit that the agent has exceeded, if any.
    pub(super) fn exceeded_limit(&mut self) -> Option<&'static str> {
        if self.calls.len() > 1000 {
            return Some("left more than 1000 tool calls open");
        }
        if self.quota.calls > 20_000 {
            return Some("made more than 20000 tool calls and permission requests in one turn");
        }
        if self.text_bytes + self.quota.id_bytes > 64 * MIB {
            return Some("wrote more than 64 MiB of text in one turn");
        }
        if self.quota.unmeasured_bytes < 16 * MIB {
            return None;
        }
        self.quota.unmeasured_bytes = 0;
        (self.held_bytes() > 128 * MIB)
            .then_some("left more than 128 MiB in open tool calls, requests and subagents")
    }

    fn held_bytes(&self) -> usize {
        let calls = self
            .calls
            .values()
            .map(|call| memory_size(&json!(call.state)));
        let nested_agents = self
            .conversation
            .nested_agents
            .0
            .iter()
            .map(|(nested_id, it)| {
                let id = match nested_id {
                    NestedAgentId::Session(id) => &id.0,
                    NestedAgentId::Tagged(id) => &id.0,
                };
                let cwd = it.task.cwd.as_ref().map_or(0, |cwd| cwd.as_os_str().len());
                id.len() + cwd + it.task.prompt.len()
            });
        let messages = self.messages.values().map(String::len);
        calls.chain(nested_agents).chain(messages).sum::<usize>() + self.questions.held_bytes()
    }
}
