//! Tells a lead's calls of our MCP server from its other calls.
//!
//! Such a call is hidden and allowed without a permission request.

use acp_schema::ToolCall;

use crate::acp_client::vendors::is_mcp_call;
use crate::mcp::bridge::NAME;
use crate::tools::task;

pub(super) fn is_pool_call(call: &ToolCall) -> bool {
    let tools = task::specs(&[], &[], false);
    tools.iter().any(|tool| is_mcp_call(call, NAME, tool))
}

/// Whether a lead could report a tool of this MCP server under the same name as one of ours.
pub(crate) fn could_pass_for_pool(server: &str) -> bool {
    let first_word = server.split(|c: char| !c.is_ascii_alphanumeric()).next();
    first_word.is_some_and(|word| word.eq_ignore_ascii_case(NAME))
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
