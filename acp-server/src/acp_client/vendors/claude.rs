//! Claude Code.

use acp_schema::ToolCall;
use serde_json::Value;

use super::{Vendor, VendorMeta, is_call_named};
use crate::models::ToolSpec;

pub(super) struct Claude;

impl Vendor for Claude {
    fn read_meta(&self, raw: &Value, meta: &mut VendorMeta) {
        if let Some(id) = raw["claudeCode"]["parentToolUseId"].as_str() {
            meta.parent_call = Some(id.to_owned().into());
        }
    }

    fn is_mcp_call(&self, call: &ToolCall, server: &str, tool: &ToolSpec) -> bool {
        is_call_named(&format!("mcp__{server}__{}", tool.name), call, tool)
    }

    fn asking_mode(&self, current: &str, _: bool) -> Option<&'static str> {
        (current == "auto").then_some("default")
    }

    /// Claude Code sends the task as the name, and the name as the description.
    fn correct_subagent(&self, name: &mut String, description: &mut String) {
        if name.contains(' ') && !description.is_empty() && !description.contains(' ') {
            std::mem::swap(name, description);
        }
    }
}
