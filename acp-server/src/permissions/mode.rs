//! The permission modes, and their names.

use std::fmt;
use std::str::FromStr;

/// How much a session's agents may do without asking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum PermissionMode {
    #[default]
    Ask,
    AcceptEdits,
    ReadOnly,
    AllowAll,
}

impl PermissionMode {
    pub(crate) const ALL: [Self; 4] =
        [Self::Ask, Self::AcceptEdits, Self::ReadOnly, Self::AllowAll];

    /// The name on the wire and on the command line.
    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::AcceptEdits => "accept-edits",
            Self::ReadOnly => "read-only",
            Self::AllowAll => "allow-all",
        }
    }

    /// The name in an editor's menu.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Ask => "Ask",
            Self::AcceptEdits => "Accept edits",
            Self::ReadOnly => "Read only",
            Self::AllowAll => "Allow all",
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Ask => "Ask before edits, commands and MCP tools",
            Self::AcceptEdits => "Edit the workspace freely; ask before commands and MCP tools",
            Self::ReadOnly => "Refuse edits, commands and MCP tools",
            Self::AllowAll => "Never ask, even outside the workspace",
        }
    }
}

impl fmt::Display for PermissionMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}

/// A name that matches no [`PermissionMode`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "no permission mode is named `{0}`; choose one of: {choices}",
    choices = PermissionMode::ALL.map(PermissionMode::id).join(", ")
)]
pub(crate) struct UnknownPermissionMode(String);

impl FromStr for PermissionMode {
    type Err = UnknownPermissionMode;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        let mode = Self::ALL.into_iter().find(|mode| mode.id() == id);
        mode.ok_or_else(|| UnknownPermissionMode(id.to_owned()))
    }
}
