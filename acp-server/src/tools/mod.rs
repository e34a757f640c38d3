//! The tools that model agents call.

mod host;

pub(crate) use host::{Answer, Editor, EditorError, Host, Question};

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
}

impl Tool {
    pub(crate) const ALL: [Self; 7] = [
        Self::Task,
        Self::Read,
        Self::Grep,
        Self::Glob,
        Self::Write,
        Self::Edit,
        Self::Bash,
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
        }
    }
}
