//! Models, their settings and their providers.

use super::*;

fn endpoint(config: &Config) -> String {
    let provider = &http(&config.lead).provider;
    let key = provider.api_key_env.as_deref().unwrap_or("no key");
    let need = if provider.needs_key {
        "required"
    } else {
        "optional"
    };
    format!("{:?} {} {key} {need}", provider.api, provider.base_url)
}

fn base_url(config: &Config) -> String {
    http(&config.lead).provider.base_url.clone()
}

/// The last agent's model and settings.
fn settings(config: &Config) -> String {
    let HttpModelConfig {
        name,
        context_window,
        max_tokens,
        temperature,
        reasoning_effort,
        ..
    } = http(config.agents.last().unwrap());
    format!("{name} {context_window:?} {max_tokens:?} {temperature:?} {reasoning_effort:?}")
}

#[test]
fn names_of_models() {
    for (written, expected) in [
        ("ollama:qwen3:8b", "ollama qwen3:8b"),
        ("OpenRouter:Qwen/Qwen3:free", "openrouter Qwen/Qwen3:free"),
        ("google-gla:gemini-2.5-pro", "gemini gemini-2.5-pro"),
        ("{type: string, identifier: 'openai:x'}", "openai x"),
        (
            "{type: fallback, models: ['openai:x', 'openai:y']}",
            "openai x, then openai y",
        ),
        (
            "[openai:x, {models: [ollama:y, ollama:z]}]",
            "openai x, then ollama y, then ollama z",
        ),
        ("[openai:x]", "openai x"),
        (
            "antropic:x",
            "error: agents.yml:3: `antropic` is not a provider; did you mean `anthropic`?",
        ),
        (
            "groq:x",
            "error: agents.yml:3: `groq` is not a provider; use anthropic, openai, openai-chat, gemini, deepseek, openrouter, ollama or script, or add it under `providers`",
        ),
        (
            "openai/x",
            "error: agents.yml:3: `openai/x` is not a model; write `provider:name`, such as `openai:x`",
        ),
        (
            "'openai:'",
            "error: agents.yml:3: `openai:` is not a model; write `provider:name`, such as `ollama:qwen3:8b`",
        ),
        (
            "{openai: x}",
            "error: agents.yml:3: `model` must be `provider:name`, with no space after the colon",
        ),
        (
            "[]",
            "error: agents.yml:3: `model` must be `provider:name`, not an empty list",
        ),
    ] {
        check(agent(&format!("model: {written}")), model, expected);
    }
}

#[test]
fn the_default_model() {
    const OPENAI: (&str, &str) = ("OPENAI_API_KEY", "k");
    for (vars, expected) in [
        (
            &[OPENAI, ("ANTHROPIC_API_KEY", "k")][..],
            "anthropic claude-sonnet-5-5",
        ),
        (
            &[OPENAI, ("ANTHROPIC_API_KEY", ""), ("ACP_SERVER_MODEL", " ")],
            "openai gpt-6.1-sol",
        ),
        (
            &[OPENAI, ("ACP_SERVER_MODEL", "ollama:qwen3")],
            "ollama qwen3",
        ),
        (
            &[OPENAI, ("OLLAMA_HOST", "ftp://unused")],
            "openai gpt-6.1-sol",
        ),
        (&[("GOOGLE_API_KEY", "k")], "gemini gemini-3.8-flash"),
        (
            &[("ACP_SERVER_MODEL", "olama:x")],
            "error: ACP_SERVER_MODEL: `olama` is not a provider; did you mean `ollama`?",
        ),
        (
            &[],
            "no model is configured; set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY or OPENROUTER_API_KEY, or set ACP_SERVER_MODEL to a model such as `ollama:qwen3:8b`, in the environment that starts acp-server, or run `acp-server --login`",
        ),
    ] {
        check(Home::new().vars(vars), model, expected);
    }
    let user = Home::from("providers: {deepseek: {api_key_env: MINE}}").vars(&[("MINE", "k")]);
    check(user, model, "deepseek deepseek-flash");
}

#[test]
fn an_agent_without_a_model_gets_the_leads() {
    let yaml = "agents:\n  a: {model: 'ollama:x', context_window: 8192, temperature: 1}\n  b: {temperature: 0}";
    let user = Home::from(yaml).vars(&[("ANTHROPIC_API_KEY", "k")]);
    check(user, settings, "x Some(8192) None Some(0.0) None");
}

#[test]
fn settings_of_models() {
    for (keys, expected) in [
        (
            "",
            "anthropic/claude-sonnet-5.5 Some(1000000) None None None",
        ),
        (
            "context_window: '32_768'\nmax_tokens: 4096.0\ntemperature: '.5'\nreasoning_effort: X-High",
            "anthropic/claude-sonnet-5.5 Some(32768) Some(4096) Some(0.5) Some(XHigh)",
        ),
        (
            "context_window: 128.000",
            "error: agents.yml:4: `context_window` must be a whole number from 1 to 1000000000",
        ),
        (
            "context_window: 10\nmax_tokens: 10",
            "error: agents.yml:5: `max_tokens` must be less than `context_window` (10), which also holds the prompt",
        ),
        (
            "temperature: nan",
            "error: agents.yml:4: `temperature` must be a number from 0 to 2",
        ),
        (
            "reasoning_effort: off",
            "error: agents.yml:4: `off` is not a reasoning effort; use none, minimal, low, medium, high, xhigh or max",
        ),
    ] {
        check(
            agent(&format!(
                "model: openrouter:anthropic/claude-sonnet-5.5\n{keys}"
            )),
            settings,
            expected,
        );
    }
}

#[test]
fn base_urls_from_variables() {
    const ANTHROPIC: (&str, &str) = ("anthropic", "ANTHROPIC_BASE_URL");
    const OPENAI: (&str, &str) = ("openai", "OPENAI_BASE_URL");
    const GEMINI: (&str, &str) = ("gemini", "GOOGLE_GEMINI_BASE_URL");
    const OLLAMA: (&str, &str) = ("ollama", "OLLAMA_HOST");
    for ((provider, variable), value, expected) in [
        (ANTHROPIC, "", "https://api.anthropic.com/v1"),
        (ANTHROPIC, "http://h:1/v1/", "http://h:1/v1"),
        (ANTHROPIC, "http://h/anthropic", "http://h/anthropic/v1"),
        (OPENAI, "http://h", "http://h/v1"),
        (OPENAI, "http://h/v1beta/openai/", "http://h/v1beta/openai"),
        (OPENAI, "http://h/v4/chat/completions", "http://h/v4"),
        (GEMINI, "http://h", "http://h/v1beta"),
        (OLLAMA, "0.0.0.0", "http://127.0.0.1:11434/v1"),
        (OLLAMA, ":8000", "http://127.0.0.1:8000/v1"),
        (OLLAMA, "[::]", "http://[::1]:11434/v1"),
        (OLLAMA, "https://h/ollama/", "https://h/ollama/v1"),
        (
            OPENAI,
            "h:80",
            "error: agents.yml:3: OPENAI_BASE_URL must be a URL that starts with http:// or https://",
        ),
        (
            OPENAI,
            "http://me:secret@h",
            "error: agents.yml:3: OPENAI_BASE_URL must be a URL without a login, `?` or `#`; a key belongs in a variable, and parameters in `query`",
        ),
    ] {
        let user = Home::from(agent(&format!("model: {provider}:x"))).vars(&[(variable, value)]);
        check(user, base_url, expected);
    }
}

#[test]
fn a_provider_knows_what_sets_its_address() {
    let setting = |config: &Config| {
        let variable = http(&config.lead).provider.base_url_variable;
        variable.unwrap_or("the file").to_owned()
    };
    for (providers, expected) in [
        ("{}", "OLLAMA_HOST"),
        ("{ollama: {api_key_env: K}}", "OLLAMA_HOST"),
        ("{ollama: {base_url: 'http://h'}}", "the file"),
    ] {
        let yaml = format!("providers: {providers}\n{}", agent("model: ollama:x"));
        check(yaml, setting, expected);
    }
}

#[test]
fn providers_in_the_file() {
    for (name, keys, expected) in [
        (
            "openai",
            "",
            "OpenAiResponses https://api.openai.com/v1 OPENAI_API_KEY required",
        ),
        (
            "ollama",
            "",
            "OpenAiChat http://127.0.0.1:11434/v1 OLLAMA_API_KEY optional",
        ),
        (
            "OpenAI",
            "api: OpenAI_Chat, base_url: 'http://h'",
            "OpenAiChat http://h/v1 OPENAI_API_KEY optional",
        ),
        (
            "p",
            "api: anthropic, base_url: 'http://h'",
            "Anthropic http://h/v1 no key optional",
        ),
        (
            "p",
            "api: gemini, base_url: 'http://h', api_key_env: '${K}'",
            "Gemini http://h/v1beta K optional",
        ),
        (
            "p",
            "base_url: 'http://h'",
            "error: agents.yml:1: the provider `p` needs an `api`: openai-chat (most servers), openai-responses, anthropic or gemini",
        ),
        (
            "olama",
            "api: openai-chat",
            "error: agents.yml:1: the provider `olama` needs a `base_url`, such as http://127.0.0.1:8080/v1; or did you mean the built-in `ollama`?",
        ),
        (
            "p",
            "api: anthropic, base_url: 'https://api.anthropic.com'",
            "error: agents.yml:1: the provider `p` needs an `api_key_env`: this host refuses calls without a key",
        ),
        (
            "openai",
            "base_url: 'http://${HOST}/v1'",
            "error: agents.yml:1: `base_url` must be the URL itself; variables are not expanded in it",
        ),
        (
            "openai",
            "api_key: secret",
            "error: agents.yml:1: keys are not kept in this file; put the key in a variable and give its name as `api_key_env`",
        ),
        (
            "script",
            "",
            "error: agents.yml:1: `script` cannot name a provider; choose a name without a colon, other than `script`",
        ),
    ] {
        let yaml = format!(
            "providers: {{{name}: {{{keys}}}}}\n{}",
            agent(&format!("model: {name}:x"))
        );
        check(yaml, endpoint, expected);
    }
    check(
        "providers:\n  openai: {}\n  OpenAI: {}",
        names,
        "error: agents.yml:3: `OpenAI` is the provider `openai` again; remove or rename one",
    );
}

#[test]
fn a_pasted_key_is_not_repeated() {
    for key in [
        "sk-not-real",
        "gsk_notarealkeynotarealkey00",
        "AIzaNot_aReal_key0_Not_aReal",
        "12345",
    ] {
        check(
            format!("providers: {{openai: {{api_key_env: {key}}}}}"),
            names,
            "error: agents.yml:1: `api_key_env` must be the name of a variable, such as MY_API_KEY, not the key itself",
        );
    }
}

#[test]
fn context_windows_follow_the_model_and_ollamas_is_asked_for() {
    let load = |model: &str, vars| {
        Home::from(agent(&format!("model: '{model}'")))
            .vars(vars)
            .load(None)
            .unwrap()
    };
    for (model, window) in [
        ("anthropic:claude-sonnet-4-6", 1_000_000),
        ("anthropic:claude-haiku-4-5", 200_000),
        ("openrouter:anthropic/claude-opus-4.7", 1_000_000),
        ("openai:gpt-5.2", 272_000),
        ("openai:gpt-5.4", 1_050_000),
        ("openai:gpt-5.4-mini", 272_000),
        ("openai:gpt-5.3-chat-latest", 128_000),
        ("ollama:qwen3", 64_000),
    ] {
        let config = load(model, &[("OLLAMA_CONTEXT_LENGTH", "64000")]);
        assert_eq!(http(&config.lead).context_window, Some(window), "{model}");
        assert_eq!(config.all_warnings().count(), 0);
    }
    let warnings: String = load("ollama:qwen3", &[]).all_warnings().collect();
    assert!(warnings.contains("OLLAMA_CONTEXT_LENGTH"), "{warnings}");
}
