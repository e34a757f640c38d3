//! The built-in providers and models: the data to update when vendors release models.

use super::{Api, names};

/// A provider that needs no entry under `providers`.
pub(super) struct BuiltInProvider {
    pub(super) name: &'static str,
    /// AgentPool's names for the provider.
    pub(super) aliases: &'static [&'static str],
    pub(super) api: Api,
    pub(super) base_url: &'static str,
    pub(super) base_url_variable: &'static str,
    /// The first variable that is set holds the key.
    pub(super) key_variables: &'static [&'static str],
    /// Used when no model is named and this provider's key is set.
    pub(super) default_model: Option<&'static str>,
    /// Offered beside the default in the editor's picker.
    pub(super) other_models: &'static [&'static str],
}

pub(super) const ANTHROPIC: &str = "anthropic";
pub(super) const OLLAMA: &str = "ollama";

/// The key in this variable goes as a bearer token, as with Anthropic's own client.
pub(crate) const BEARER_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

/// In order of preference, when several keys are set.
pub(super) const PROVIDERS: &[BuiltInProvider] = &[
    BuiltInProvider {
        name: ANTHROPIC,
        aliases: &[],
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        base_url_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY", BEARER_VARIABLE],
        default_model: Some("claude-sonnet-5-5"),
        other_models: &["claude-opus-5-5", "claude-haiku-5-5", "claude-fable-5-1"],
    },
    BuiltInProvider {
        name: "openai",
        aliases: &["openai-responses"],
        api: Api::OpenAiResponses,
        base_url: "https://api.openai.com/v1",
        base_url_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
        default_model: Some("gpt-6.1-sol"),
        other_models: &["gpt-6-luna"],
    },
    BuiltInProvider {
        name: "openai-chat",
        aliases: &[],
        api: Api::OpenAiChat,
        base_url: "https://api.openai.com/v1",
        base_url_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
        default_model: None,
        other_models: &[],
    },
    BuiltInProvider {
        name: "gemini",
        aliases: &["google-gla", "google"],
        api: Api::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        base_url_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        default_model: Some("gemini-3.8-flash"),
        other_models: &[],
    },
    BuiltInProvider {
        name: "deepseek",
        aliases: &[],
        api: Api::OpenAiChat,
        base_url: "https://api.deepseek.com/v1",
        base_url_variable: "DEEPSEEK_BASE_URL",
        key_variables: &["DEEPSEEK_API_KEY"],
        default_model: Some("deepseek-flash"),
        other_models: &["deepseek-v4-pro"],
    },
    BuiltInProvider {
        name: "openrouter",
        aliases: &[],
        api: Api::OpenAiChat,
        base_url: "https://openrouter.ai/api/v1",
        base_url_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
        default_model: Some("anthropic/claude-sonnet-5.5"),
        other_models: &["anthropic/claude-opus-5.5", "anthropic/claude-haiku-4.5"],
    },
    BuiltInProvider {
        name: OLLAMA,
        aliases: &[],
        api: Api::OpenAiChat,
        base_url: "http://127.0.0.1:11434/v1",
        base_url_variable: "OLLAMA_HOST",
        key_variables: &["OLLAMA_API_KEY"],
        default_model: None,
        other_models: &[],
    },
];

/// Context windows in tokens, or the limit on input where that is much lower, by the start of a model's name. The longest match wins.
const CONTEXT_WINDOWS: &[(&str, u64)] = &[
    ("claude-", 200_000),
    ("claude-fable-5", 1_000_000),
    ("claude-haiku-5", 1_000_000),
    ("claude-mythos", 1_000_000),
    ("claude-opus-4-6", 1_000_000),
    ("claude-opus-4-7", 1_000_000),
    ("claude-opus-4-8", 1_000_000),
    ("claude-opus-5", 1_000_000),
    ("claude-sonnet-4-6", 1_000_000),
    ("claude-sonnet-5", 1_000_000),
    ("deepseek-flash", 1_000_000),
    ("deepseek-v4", 1_000_000),
    ("gemini-2.5", 1_048_576),
    ("gemini-3", 1_048_576),
    ("gpt-4.1", 1_047_576),
    ("gpt-4o", 128_000),
    ("gpt-5", 272_000),
    ("gpt-5.4", 1_050_000),
    ("gpt-5.4-mini", 272_000),
    ("gpt-5.4-nano", 272_000),
    ("gpt-5.5", 1_050_000),
    ("gpt-5.6", 1_050_000),
    ("gpt-6", 1_050_000),
];

pub(super) fn provider(name: &str) -> Option<&'static BuiltInProvider> {
    PROVIDERS
        .iter()
        .find(|known| names::same(known.name, name) || names::contains(known.aliases, name))
}

/// The models to offer for a provider, its default first.
pub(super) fn models(name: &str) -> impl Iterator<Item = &'static str> + use<> {
    provider(name).into_iter().flat_map(|provider| {
        (provider.default_model.into_iter()).chain(provider.other_models.iter().copied())
    })
}

pub(super) fn context_window(model: &str) -> Option<u64> {
    // Routers put the vendor first, as in `anthropic/claude-sonnet-5.5`.
    let model = model.rsplit_once('/').map_or(model, |(_, model)| model);
    if model.starts_with("gpt-5") && model.contains("-chat") {
        return Some(128_000);
    }
    // Routers also write Claude's versions with a dot.
    let model = match model.starts_with("claude-") {
        true => &model.replace('.', "-"),
        false => model,
    };
    (CONTEXT_WINDOWS.iter())
        .filter(|(start, _)| model.starts_with(start))
        .max_by_key(|(start, _)| start.len())
        .map(|(_, tokens)| *tokens)
}
