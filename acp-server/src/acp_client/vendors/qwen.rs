//! Qwen Code.

use acp_schema::ToolCall;
use serde_json::Value;

use super::{Vendor, VendorMeta, is_call_named};
use crate::models::ToolSpec;

pub(super) struct Qwen;

impl Vendor for Qwen {
    fn read_meta(&self, raw: &Value, meta: &mut VendorMeta) {
        let text = |key: &str| raw[key].as_str().map(str::to_owned);
        meta.parent_call = meta
            .parent_call
            .take()
            .or(text("parentToolCallId").map(Into::into));
        meta.subagent_name = text("subagentType");
        meta.tool_name = text("toolName");
        // MCP tools are called through a tool named `tool_call`, which is announced first.
        meta.is_placeholder = raw["toolName"] == "tool_call" && raw["phase"] == "preparing";
    }

    fn is_mcp_call(&self, call: &ToolCall, server: &str, tool: &ToolSpec) -> bool {
        is_call_named(&format!("{} ({server} MCP Server)", tool.name), call, tool)
    }

    /// The error repeats the login methods, which our message lists in words.
    fn trim_error(&self, data: &mut Value) {
        if let Some(fields) = data.as_object_mut() {
            fields.remove("authMethods");
        }
    }
}
