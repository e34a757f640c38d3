//! The names of the built-in tools.

use strum::{IntoStaticStr, VariantArray};

/// A built-in tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ToolName {
    Task,
    Read,
    Grep,
    Glob,
    Write,
    Edit,
    Bash,
    Plan,
    Skill,
    Fetch,
}

impl ToolName {
    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        Self::VARIANTS.iter().copied()
    }

    /// What an agent that lists no tools gets. The web is only for those that name it.
    pub(crate) fn usual() -> impl Iterator<Item = Self> {
        Self::all().filter(|tool| *tool != Self::Fetch)
    }

    /// The name that models and the configuration use.
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}
