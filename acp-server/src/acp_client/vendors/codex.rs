//! Codex.

use acp_schema::ToolCall;
use serde_json::Value;

use super::{Vendor, VendorMeta, has_only_arguments};
use crate::models::ToolSpec;

pub(super) struct Codex;

impl Vendor for Codex {
    /// A command's output and exit code come only in `_meta`.
    fn read_meta(&self, raw: &Value, meta: &mut VendorMeta) {
        let keys = ["terminal_output_delta", "terminal_output"];
        meta.output = keys
            .iter()
            .find_map(|key| raw[key]["data"].as_str())
            .map(str::to_owned);
        meta.exit_code = raw["terminal_exit"]["exit_code"].as_i64();
    }

    /// In `workspace-write`, it asks only for the network and for writes outside its folder.
    fn asking_mode(&self, current: &str, edits_must_ask: bool) -> Option<&'static str> {
        let mode = if edits_must_ask {
            "read-only"
        } else {
            "workspace-write"
        };
        (current == "agent").then_some(mode)
    }

    fn vague_titles(&self) -> &[&str] {
        &["Editing files"]
    }

    /// Commands and MCP calls have the same kind, but only MCP calls have these arguments.
    fn is_mcp_call(&self, call: &ToolCall, server: &str, tool: &ToolSpec) -> bool {
        let input = call.raw_input.as_ref().unwrap_or(&Value::Null);
        input["server"] == server
            && input["tool"] == tool.name
            && call.title == format!("{server}: {}", tool.name)
            && has_only_arguments(call, |key| ["server", "tool", "arguments"].contains(&key))
    }
}
