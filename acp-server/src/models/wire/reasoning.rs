//! The reasoning settings that several APIs share.

use crate::config::ReasoningEffort;

/// An effort in tokens, for models that take a budget and not a level.
pub(crate) fn thinking_budget(effort: ReasoningEffort) -> u32 {
    match effort {
        ReasoningEffort::None => 0,
        ReasoningEffort::Minimal => 1024,
        ReasoningEffort::Low => 2048,
        ReasoningEffort::Medium => 8192,
        ReasoningEffort::High => 16_384,
        ReasoningEffort::XHigh | ReasoningEffort::Max => 24_576,
    }
}
