//! The tools that model agents call.

mod arguments;
mod bash;
mod call;
mod change;
mod command_scope;
mod context;
mod disk;
mod display;
mod edit;
mod encoding;
mod files;
mod glob;
mod grep;
mod host;
mod line_endings;
mod permission;
mod permission_mode;
pub(crate) mod plan;
mod read;
mod search;
mod spec;
pub(crate) mod task;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod workspace;
mod write;

pub(crate) use arguments::parse_arguments;
pub(crate) use bash::TerminalLease;
pub(crate) use call::{Call, ToolOutput};
pub(crate) use context::ToolContext;
pub(crate) use display::{MAX_OUTPUT_BYTES, fenced, literal};
pub(crate) use host::{Answer, Editor, EditorError, Host, Question};
pub(crate) use permission::{McpUse, Permissions};
pub(crate) use permission_mode::PermissionMode;
pub(crate) use spec::spec;
pub(crate) use workspace::Workspace;

/// A tool as a model is told of it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ToolSpec {
    pub(crate) name: String,
    pub(crate) description: String,
    /// A JSON Schema of type `object`.
    pub(crate) parameters: serde_json::Value,
}

/// A built-in tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Tool {
    Task,
    Read,
    Grep,
    Glob,
    Write,
    Edit,
    Bash,
    Plan,
}

impl Tool {
    pub(crate) const ALL: [Self; 8] = [
        Self::Task,
        Self::Read,
        Self::Grep,
        Self::Glob,
        Self::Write,
        Self::Edit,
        Self::Bash,
        Self::Plan,
    ];

    /// The name that models and the configuration use.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Read => "read",
            Self::Grep => "grep",
            Self::Glob => "glob",
            Self::Write => "write",
            Self::Edit => "edit",
            Self::Bash => "bash",
            Self::Plan => "plan",
        }
    }
}
