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
}

impl ToolName {
    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        Self::VARIANTS.iter().copied()
    }

    /// The name that models and the configuration use.
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}
