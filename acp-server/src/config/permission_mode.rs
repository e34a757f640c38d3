//! The permission modes, and their names.

use std::str::FromStr;

/// How much a session's agents may do without asking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum PermissionMode {
    #[default]
    Ask,
    AcceptEdits,
    ReadOnly,
    AllowAll,
    Sandboxed,
}

impl PermissionMode {
    pub(crate) const ALL: [Self; 5] = [
        Self::Ask,
        Self::AcceptEdits,
        Self::ReadOnly,
        Self::AllowAll,
        Self::Sandboxed,
    ];

    /// The name on the wire and on the command line.
    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::AcceptEdits => "accept-edits",
            Self::ReadOnly => "read-only",
            Self::AllowAll => "allow-all",
            Self::Sandboxed => "sandboxed",
        }
    }

    /// The name in an editor's menu.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Ask => "Ask",
            Self::AcceptEdits => "Accept edits",
            Self::ReadOnly => "Read only",
            Self::AllowAll => "Allow all",
            Self::Sandboxed => "Sandboxed",
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Ask => "Ask before edits, commands and MCP tools",
            Self::AcceptEdits => "Edit the workspace freely; ask before commands and MCP tools",
            Self::ReadOnly => "Refuse edits, commands and MCP tools",
            Self::AllowAll => "Never ask, even outside the workspace",
            Self::Sandboxed => "Edit the workspace freely, and run commands in a sandbox",
        }
    }
}

impl FromStr for PermissionMode {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let mode = Self::ALL.into_iter().find(|mode| mode.id() == id);
        mode.ok_or_else(|| {
            let choices = Self::ALL.map(Self::id).join(", ");
            format!("no permission mode is named `{id}`; choose one of: {choices}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_are_parsed_by_id() {
        for mode in PermissionMode::ALL {
            assert_eq!(mode.id().parse(), Ok(mode));
        }
        let error = "yes".parse::<PermissionMode>().unwrap_err();
        assert!(error.ends_with("ask, accept-edits, read-only, allow-all, sandboxed"));
    }
}
