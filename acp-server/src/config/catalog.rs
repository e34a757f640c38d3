//! The built-in providers and models: the data to update when vendors release models.

use super::price::Variation::{self, DoublesOnDay, LongPrompt, OffPeak};
use super::{Api, Price, names};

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

const LONG_CLAUDE: Variation = LongPrompt {
    over: 100_000,
    input: 5.0,
    output: 5.0,
};
const LONG_GPT: Variation = LongPrompt {
    over: 272_000,
    input: 2.0,
    output: 1.5,
};
const NEW_YEAR_2027: u64 = 20_819;

/// Input, output, cached input and cache writes, in US dollars for a million tokens, as listed on
/// 2026-12-25 by genai-prices 0.4.0 and litellm 1.114.2. Cache writes are the short-lived kind.
const PRICES: &[(&str, [f64; 4], Variation)] = &[
    (
        "claude-fable-5-1",
        [10.0, 50.0, 0.25, 12.5],
        Variation::None,
    ),
    ("claude-haiku-4-5", [1.0, 5.0, 0.1, 1.25], Variation::None),
    ("claude-haiku-5-5", [0.1, 0.5, 0.01, 0.125], LONG_CLAUDE),
    ("claude-opus-5-5", [4.0, 20.0, 0.2, 5.0], Variation::None),
    ("claude-sonnet-5-5", [2.0, 10.0, 0.1, 2.5], Variation::None),
    ("deepseek-flash", [0.3, 1.2, 0.006, 0.3], OffPeak),
    ("deepseek-v4-pro", [1.32, 3.96, 0.044, 1.32], OffPeak),
    (
        "gemini-3.8-flash",
        [0.75, 3.75, 0.075, 0.75],
        DoublesOnDay(NEW_YEAR_2027),
    ),
    ("gpt-6-luna", [0.1, 0.5, 0.01, 0.125], LONG_GPT),
    ("gpt-6.1-sol", [2.0, 10.0, 0.1, 2.5], LONG_GPT),
];

/// Only for a built-in provider: another may serve a model of the same name at any price.
pub(super) fn price(provider_name: &str, model: &str) -> Option<Price> {
    if provider(provider_name)?.name == OLLAMA {
        return Some(Price::FREE).filter(|_| !model.ends_with("cloud"));
    }
    let model = vendors_name(model);
    let (_, amounts, variation) = PRICES.iter().find(|(name, ..)| *name == model)?;
    Some(Price::new(*amounts, *variation))
}

/// Routers put the vendor first, and write Claude's versions with a dot: `anthropic/claude-sonnet-5.5`.
fn vendors_name(model: &str) -> String {
    match model.rsplit_once('/').map_or(model, |(_, model)| model) {
        model if model.starts_with("claude-") => model.replace('.', "-"),
        model => model.to_owned(),
    }
}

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
    let model = vendors_name(model);
    if model.starts_with("gpt-5") && model.contains("-chat") {
        return Some(128_000);
    }
    (CONTEXT_WINDOWS.iter())
        .filter(|(start, _)| model.starts_with(start))
        .max_by_key(|(start, _)| start.len())
        .map(|(_, tokens)| *tokens)
}
