//! The ways in which subagents can be shown.

use std::fmt;
use std::str::FromStr;

/// How subagents appear in the editor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DisplayMode {
    /// `Native` where the client supports it, else `ToolBox`.
    #[default]
    Auto,
    /// A child's text joins the parent's message, under a header.
    Legacy,
    /// Each output, thought and tool call of a child is a tool call in the parent.
    Inline,
    /// One card for each delegation, which follows the child.
    ToolBox,
    /// RFC-0027: the card names the child's own session in its `_meta`.
    Zed,
    /// The protocol's own subagents.
    Native,
}

impl DisplayMode {
    /// Every mode.
    pub const ALL: &[Self] = &[
        Self::Auto,
        Self::Legacy,
        Self::Inline,
        Self::ToolBox,
        Self::Zed,
        Self::Native,
    ];

    /// The name used in flags and configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Legacy => "legacy",
            Self::Inline => "inline",
            Self::ToolBox => "tool_box",
            Self::Zed => "zed",
            Self::Native => "native",
        }
    }

    /// The mode that a client gets, which is never `Auto`.
    ///
    /// A Zed that advertises `subagents` no longer loads sessions named in
    /// `_meta`, so for it `Zed` means `Native`.
    #[must_use]
    pub fn resolve(self, client_has_subagents: bool) -> Self {
        match (self, client_has_subagents) {
            (Self::Auto | Self::Zed | Self::Native, true) => Self::Native,
            (Self::Auto | Self::Native, false) => Self::ToolBox,
            (mode, _) => mode,
        }
    }
}

impl fmt::Display for DisplayMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The text names no [`DisplayMode`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a display mode; use auto, legacy, inline, tool_box, zed or native")]
pub struct UnknownDisplayMode(String);

impl FromStr for DisplayMode {
    type Err = UnknownDisplayMode;

    /// Ignores letter case and how `tool_box` is joined.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let letters = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
        let wanted = letters(text);
        Self::ALL
            .iter()
            .copied()
            .find(|mode| letters(mode.name()) == wanted)
            .ok_or_else(|| UnknownDisplayMode(text.to_owned()))
    }
}
