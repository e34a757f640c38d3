//! What each vendor's agent does beyond or against the protocol.
//!
//! A quirk is recognised by the shape of a message, never by the agent's name,
//! so every vendor's hooks run for every agent.

mod claude;
mod codex;
mod opencode;
mod qwen;

use acp_schema::{ToolCall, ToolCallId, ToolKind};
use serde_json::Value;

use crate::models::ToolSpec;

pub(super) const VENDORS: [&dyn Vendor; 4] = [
    &claude::Claude,
    &codex::Codex,
    &opencode::Opencode,
    &qwen::Qwen,
];

pub(super) trait Vendor {
    /// Adds to `meta` what this vendor puts in an update's `_meta`.
    fn read_meta(&self, _raw: &Value, _meta: &mut VendorMeta) {}

    /// The titles of its reads and edits that omit the file.
    fn vague_titles(&self) -> &[&str] {
        &[]
    }

    /// Whether `call` is how this vendor reports a call of `tool` on the MCP server `server`.
    fn is_mcp_call(&self, call: &ToolCall, server: &str, tool: &ToolSpec) -> bool;

    /// Corrects the name and the description of one of the agent's own subagents.
    fn correct_subagent(&self, _name: &mut String, _description: &mut String) {}

    /// If a model reviews approvals in the mode `current`, the mode in which they reach the user.
    /// It counts only if the agent offers it.
    fn asking_mode(&self, _current: &str, _edits_must_ask: bool) -> Option<&'static str> {
        None
    }

    /// Removes from an error's `data` what is of no use to the user.
    fn trim_error(&self, _data: &mut Value) {}
}

/// What an update says in `_meta`, in no vendor's spelling.
#[derive(Default)]
pub(crate) struct VendorMeta {
    /// The tool call that started the subagent from which the update comes.
    pub(crate) parent_call: Option<ToolCallId>,
    pub(crate) subagent_name: Option<String>,
    pub(crate) tool_name: Option<String>,
    /// Whether the call only announces another, and so gets no row yet.
    pub(crate) is_placeholder: bool,
    /// More output of the call's command.
    pub(crate) output: Option<String>,
    pub(crate) exit_code: Option<i64>,
}

impl VendorMeta {
    pub(super) fn read(raw: &Value) -> Self {
        let mut meta = Self::default();
        VENDORS
            .iter()
            .for_each(|vendor| vendor.read_meta(raw, &mut meta));
        meta
    }
}

/// Whether `call` is a call of `tool` on the MCP server `server`.
pub(crate) fn is_mcp_call(call: &ToolCall, server: &str, tool: &ToolSpec) -> bool {
    call.locations.is_empty()
        && VENDORS
            .iter()
            .any(|vendor| vendor.is_mcp_call(call, server, tool))
}

/// The modes in which the approvals of an agent that starts in `current` might reach the user.
pub(crate) fn asking_modes(
    current: &str,
    edits_must_ask: bool,
) -> impl Iterator<Item = &'static str> {
    (VENDORS.iter()).filter_map(move |vendor| vendor.asking_mode(current, edits_must_ask))
}

/// Corrects the name and the description of one of an agent's own subagents.
pub(crate) fn correct_subagent(name: &mut String, description: &mut String) {
    VENDORS
        .iter()
        .for_each(|vendor| vendor.correct_subagent(name, description));
}

/// A model chooses the title of a shell command, so the kind and the arguments must fit too.
fn is_call_named(name: &str, call: &ToolCall, tool: &ToolSpec) -> bool {
    call.name.as_ref().unwrap_or(&call.title) == name
        && call.kind == ToolKind::Other
        && has_only_arguments(call, |key| tool.parameters["properties"].get(key).is_some())
}

fn has_only_arguments(call: &ToolCall, is_known: impl Fn(&str) -> bool) -> bool {
    match &call.raw_input {
        None | Some(Value::Null) => true,
        Some(Value::Object(arguments)) => arguments.keys().all(|key| is_known(key)),
        Some(_) => false,
    }
}
