//! Which reasoning efforts and temperatures each family of models accepts.
//! A setting that a model would refuse becomes the nearest that it takes, or is left out.

use crate::config::HttpModelConfig;
use crate::config::ReasoningEffort::{self, High, Low, Max, Medium, Minimal, XHigh};

const OFF: ReasoningEffort = ReasoningEffort::None;

/// A model's major and minor version.
pub(crate) type Version = (u8, u8);

/// The version after `family` in a model's name. Reads `claude-sonnet-4-5-20250929`,
/// `claude-3-5-haiku` and `gpt-5.1-mini` alike. A date is too large for a `u8`.
pub(crate) fn version(model: &str, family: &str) -> Option<Version> {
    let (_, rest) = model.split_once(family)?;
    let mut numbers = rest
        .split(['-', '.', '@', ':'])
        .map(|word| word.parse().ok())
        .skip_while(Option::is_none);
    Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

/// The version of a model that has OpenAI's own name for GPT-5 or later.
pub(crate) fn gpt_version(model: &str) -> Option<Version> {
    let rest = model.strip_prefix("gpt-")?;
    let number = rest.split('-').next()?;
    // Azure calls GPT-3.5 `gpt-35`.
    version(number, "").filter(|(major, _)| (5..35).contains(major))
}

/// Whether this names one of OpenAI's reasoning models: the o series, or GPT-5 and later.
pub(crate) fn is_openai_reasoner(model: &str) -> bool {
    let is_o_series = matches!(model.as_bytes(), [b'o', b'0'..=b'9', ..]);
    is_o_series || gpt_version(model).is_some() || model.starts_with("codex")
}

/// The effort and the temperature to send on chat completions and responses.
pub(crate) fn openai_settings(config: &HttpModelConfig) -> (Option<ReasoningEffort>, Option<f64>) {
    let (model, temperature) = (config.name.as_str(), temperature(config));
    if !is_openai_reasoner(model) {
        return (config.reasoning_effort, temperature);
    }
    let has = |word| model.contains(word);
    let version = gpt_version(model);
    let (lowest, highest) = match version {
        None => (Low, High),
        Some((5, 0)) if has("-chat") => return (None, temperature),
        Some((5, 0)) if has("-pro") => (High, High),
        Some((5, 0 | 1)) if has("-codex") => (Low, XHigh),
        Some((5, 0)) => (Minimal, High),
        Some(_) if has("-chat") => (Medium, Medium),
        Some(_) if has("-pro") => (Medium, XHigh),
        Some((5, 1)) => (OFF, High),
        Some((5, ..6)) => (OFF, XHigh),
        Some(version) if has("-astra") || has("-sol") && version >= (6, 1) => (Low, Max),
        Some(_) => (OFF, Max),
    };
    let effort = (config.reasoning_effort).map(|effort| match effort.clamp(lowest, highest) {
        Minimal if lowest != Minimal => Low,
        effort => effort,
    });
    let is_off = effort.map_or(lowest == OFF && version < Some((5, 5)), |it| it == OFF);
    (effort, temperature.filter(|_| is_off))
}

/// The temperature, unless the model is a Claude that takes none.
pub(crate) fn temperature(config: &HttpModelConfig) -> Option<f64> {
    (config.temperature).filter(|_| version(&config.name, "claude-") < Some((4, 7)))
}

/// Whether the endpoint is OpenAI's own, or a gateway that is set up in its place.
pub(crate) fn is_openai(config: &HttpModelConfig) -> bool {
    let is_own_model = is_openai_reasoner(&config.name) || config.name.starts_with("gpt-4");
    config.provider.base_url.contains("//api.openai.com/")
        || is_own_model && matches!(&*config.provider.name, "openai" | "openai-chat")
}
