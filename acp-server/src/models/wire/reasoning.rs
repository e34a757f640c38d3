//! The reasoning settings that several APIs share.

use crate::config::ReasoningEffort;

pub(crate) fn effort_name(effort: ReasoningEffort) -> &'static str {
    match effort {
        ReasoningEffort::None => "none",
        ReasoningEffort::Minimal => "minimal",
        ReasoningEffort::Low => "low",
        ReasoningEffort::Medium => "medium",
        ReasoningEffort::High => "high",
        ReasoningEffort::XHigh => "xhigh",
        ReasoningEffort::Max => "max",
    }
}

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

/// Whether this names one of OpenAI's reasoning models: the o series, or GPT-5 and later.
pub(crate) fn is_openai_reasoner(model: &str) -> bool {
    let version = |prefix| model.strip_prefix(prefix)?.chars().next()?.to_digit(10);
    version("o").is_some()
        || version("gpt-").is_some_and(|major| major >= 5)
        || model.starts_with("codex")
}
