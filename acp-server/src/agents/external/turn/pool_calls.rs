//! Tells a lead's calls of our MCP server from its other calls.
//!
//! Such a call is hidden and allowed without asking. A model chooses the title
//! of a shell command, so a title alone proves nothing.

use acp_schema::{ToolCall, ToolKind};
use serde_json::Value;

use crate::mcp::bridge::NAME;
use crate::tools::task;

pub(super) fn is_pool_call(call: &ToolCall) -> bool {
    let input = call.raw_input.as_ref().unwrap_or(&Value::Null);
    let mut tools = task::specs(std::iter::empty()).into_iter();
    let is_call_of = |tool: &str, parameters: &Value| {
        // Codex has one kind for commands and MCP calls, but only the latter have these keys.
        if input["server"] == NAME && input["tool"] == tool {
            return call.title == format!("{NAME}: {tool}")
                && has_only(input, |key| ["server", "tool", "arguments"].contains(&key));
        }
        let spellings = [
            format!("mcp__{NAME}__{tool}"),
            format!("{NAME}_{tool}"),
            format!("{tool} ({NAME} MCP Server)"),
        ];
        spellings.contains(call.name.as_ref().unwrap_or(&call.title))
            && call.kind == ToolKind::Other
            && has_only(input, |key| parameters["properties"].get(key).is_some())
    };
    call.locations.is_empty() && tools.any(|tool| is_call_of(&tool.name, &tool.parameters))
}

/// Whether a lead could spell a tool of this MCP server as it does one of ours.
pub(crate) fn could_pass_for_pool(server: &str) -> bool {
    let first_word = server.split(|c: char| !c.is_ascii_alphanumeric()).next();
    first_word.is_some_and(|word| word.eq_ignore_ascii_case(NAME))
}

fn has_only(input: &Value, is_known: impl Fn(&str) -> bool) -> bool {
    input.is_null()
        || input
            .as_object()
            .is_some_and(|it| it.keys().all(|key| is_known(key)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_our_tools_pass() {
        let codex = json!({"server": "pool", "tool": "task", "arguments": {}});
        let forged = json!({"server": "pool", "tool": "task", "command": "pool: task"});
        let cases = [
            (
                true,
                json!({"title": "mcp__pool__task", "name": "mcp__pool__task", "rawInput": {}}),
            ),
            (
                true,
                json!({"title": "pool_task_wait", "rawInput": {"session_ids": []}}),
            ),
            (true, json!({"title": "task_cancel (pool MCP Server)"})),
            (
                true,
                json!({"title": "pool: task", "kind": "execute", "rawInput": codex}),
            ),
            (
                false,
                json!({"title": "pool: task", "kind": "execute", "rawInput": forged}),
            ),
            (false, json!({"title": "pool: task", "kind": "execute"})),
            (false, json!({"title": "pool_task", "kind": "execute"})),
            (
                false,
                json!({"title": "pool_task", "rawInput": {"command": "pool_task"}}),
            ),
            (
                false,
                json!({"title": "pool_task", "locations": [{"path": "/pool_task"}]}),
            ),
            (false, json!({"title": "mcp__pool__task", "name": "Skill"})),
            (false, json!({"title": "mcp__pool__task; rm x"})),
            (false, json!({"title": "task"})),
        ];
        for (expected, mut call) in cases {
            call["toolCallId"] = "1".into();
            let parsed = serde_json::from_value(call.clone()).unwrap();
            assert_eq!(is_pool_call(&parsed), expected, "{call}");
        }
    }
}
