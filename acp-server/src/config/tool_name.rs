//! The names of the built-in tools.

/// A built-in tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ToolName {
    Task,
    Read,
    Grep,
    Glob,
    Write,
    Edit,
    Bash,
    Plan,
}

impl ToolName {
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
