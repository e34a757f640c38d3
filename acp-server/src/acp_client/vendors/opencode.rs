//! opencode.

use acp_schema::ToolCall;

use super::{Vendor, is_call_named};
use crate::models::ToolSpec;

pub(super) struct Opencode;

impl Vendor for Opencode {
    fn vague_titles(&self) -> &[&str] {
        &["read", "edit", "write"]
    }

    fn is_mcp_call(&self, call: &ToolCall, server: &str, tool: &ToolSpec) -> bool {
        is_call_named(&format!("{server}_{}", tool.name), call, tool)
    }
}
