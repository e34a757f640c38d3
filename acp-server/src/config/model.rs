//! From `provider:name` to a model that can be called.

use super::environment::Environment;
use super::error::Result;
use super::limits::CallLimits;
use super::names::{self, quoted};
use super::providers::{Providers, SCRIPT};
use super::section::{self, Ignored, Keys, Section};
use super::source::Source;
use super::yaml::{Node, Value};
use super::{HttpModelConfig, ModelChoice, ReasoningEffort, ScriptSource, catalog};

const MAX_FALLBACKS: usize = 16;
const MODEL_VARIABLE: &str = "ACP_SERVER_MODEL";

/// AgentPool's long form: `{type: string, identifier: …}` or `{type: fallback, models: […]}`.
pub(super) const LONG_FORM: Keys = Keys {
    of: "a model",
    known: &[
        "type",
        "identifier",
        "model",
        "models",
        "context_window",
        "max_tokens",
        "temperature",
        "reasoning_effort",
    ],
    ignored: Ignored::AllButTypos,
};

pub(super) const EFFORTS: &[(&str, ReasoningEffort)] = &[
    ("none", ReasoningEffort::None),
    ("minimal", ReasoningEffort::Minimal),
    ("low", ReasoningEffort::Low),
    ("medium", ReasoningEffort::Medium),
    ("high", ReasoningEffort::High),
    ("xhigh", ReasoningEffort::XHigh),
    ("max", ReasoningEffort::Max),
];

/// Resolves model names with the providers, limits and variants of one pool.
#[derive(Debug, Default)]
pub(super) struct ModelResolver {
    pub(super) providers: Providers,
    limits: CallLimits,
    /// `model_variants`. A variant that cannot run here is an error only where it is used.
    variants: Vec<(String, Result<ModelChoice>)>,
}

impl ModelResolver {
    pub(super) fn new(
        providers: Providers,
        limits: CallLimits,
        variants: &[Node],
        source: &mut Source<'_>,
    ) -> Self {
        let mut models = Self {
            providers,
            limits,
            variants: Vec::new(),
        };

        let variants =
            (variants.iter()).map(|entry| (entry.key.clone(), models.read(entry, source)));
        models.variants = variants.collect();
        models
    }

    /// Reads an agent's `model`.
    pub(super) fn read(&self, node: &Node, source: &mut Source<'_>) -> Result<ModelChoice> {
        match &node.value {
            Value::List(models) => self.read_fallbacks(node, models, source),
            Value::Map(_) => self.read_long_form(node, source),
            Value::Null | Value::Scalar(_) => {
                let written = node.text()?;
                match self.variants.iter().find(|(name, _)| name == written) {
                    Some((_, model)) => model.clone(),
                    None => (self.named(written, source)).map_err(|error| node.diagnostic(error)),
                }
            }
        }
    }

    fn read_long_form(&self, node: &Node, source: &mut Source<'_>) -> Result<ModelChoice> {
        let expected = || node.must_be("`provider:name`, with no space after the colon");
        if !["identifier", "model", "models"]
            .iter()
            .any(|key| section::peek(node, key).is_some())
        {
            return Err(expected());
        }
        let section = LONG_FORM.check(node, source)?;
        let provider = section
            .read("type", Node::text)?
            .and_then(catalog::provider);
        let mut model = match (
            section.either("identifier", "model")?,
            section.get("models"),
        ) {
            (Some(name), None) => match provider {
                Some(provider) => {
                    let written = name.text()?;
                    let bare =
                        (written.strip_prefix(&format!("{}:", provider.name))).unwrap_or(written);
                    (self.named(&format!("{}:{bare}", provider.name), source))
                        .map_err(|error| name.diagnostic(error))?
                }
                None => self.read(name, source)?,
            },
            (None, Some(models)) => self.read_fallbacks(node, models.items(), source)?,
            _ => return Err(node.must_be("either one `identifier` or a list of `models`")),
        };
        apply_settings(&mut model, &section)?;
        Ok(model)
    }

    fn read_fallbacks(
        &self,
        node: &Node,
        models: &[Node],
        source: &mut Source<'_>,
    ) -> Result<ModelChoice> {
        let mut flat = Vec::new();
        for model in models {
            match self.read(model, source)? {
                ModelChoice::Fallback(inner) => flat.extend(inner),
                model => flat.push(model),
            }
            if flat.len() > MAX_FALLBACKS {
                return Err(node.must_be(format!("at most {MAX_FALLBACKS} models")));
            }
        }
        if flat.len() > 1 {
            return Ok(ModelChoice::Fallback(flat));
        }
        (flat.pop()).ok_or_else(|| node.must_be("`provider:name`, not an empty list"))
    }

    /// The model for a lead that names none.
    pub(super) fn detect(&self, env: &Environment) -> Result<ModelChoice, String> {
        if let Some(written) = env.var(MODEL_VARIABLE) {
            // A path in a variable is not relative to the configuration file.
            return (self.named(&written, &Source::new(None, env)))
                .map_err(|error| format!("{MODEL_VARIABLE}: {error}"));
        }
        match self.providers.with_key(env).next() {
            Some(found) => (self.http(found.name, found.default_model, env)).map(ModelChoice::from),
            None => Ok(ModelChoice::Missing(no_model_message())),
        }
    }

    /// Resolves `provider:name` and refuses a script, so no file is read.
    pub(super) fn http_model(
        &self,
        written: &str,
        env: &Environment,
    ) -> Result<HttpModelConfig, String> {
        let (provider, name) = self.split(written)?;
        if names::same(provider, SCRIPT) {
            return Err("only the configuration file can name a script".to_owned());
        }
        self.http(provider, name, env)
    }

    /// The name may hold more colons, as in `ollama:qwen3:8b`.
    fn split<'a>(&self, written: &'a str) -> Result<(&'a str, &'a str), String> {
        (written.split_once(':'))
            .map(|(provider, name)| (provider.trim(), name.trim()))
            .filter(|(provider, name)| !provider.is_empty() && !name.is_empty())
            .ok_or_else(|| self.malformed(written))
    }

    fn named(&self, written: &str, source: &Source<'_>) -> Result<ModelChoice, String> {
        let (provider, name) = self.split(written)?;
        if !names::same(provider, SCRIPT) {
            return self.http(provider, name, source.env).map(ModelChoice::from);
        }
        let (path, text) = source.read_named_file(name)?;
        Ok(ModelChoice::Script(ScriptSource {
            name: path.display().to_string(),
            text: text.into(),
        }))
    }

    fn malformed(&self, written: &str) -> String {
        let variants = self.variants.iter().map(|(name, _)| name.as_str());
        if let Some(near) = names::nearest(written, variants) {
            return names::unknown(written, "a model", [near]);
        }
        let example = match written.split_once('/') {
            Some((provider, name)) if self.providers.names().any(|known| known == provider) => {
                format!("{provider}:{name}")
            }
            _ => "ollama:qwen3:8b".to_owned(),
        };
        format!(
            "{} is not a model; write `provider:name`, such as {}",
            quoted(written),
            quoted(&example)
        )
    }

    fn http(
        &self,
        provider: &str,
        name: &str,
        env: &Environment,
    ) -> Result<HttpModelConfig, String> {
        Ok(HttpModelConfig {
            provider: self.providers.get(provider, env)?,
            name: name.to_owned(),
            context_window: catalog::context_window(name),
            max_tokens: None,
            temperature: None,
            reasoning_effort: None,
            stall_timeout: self.limits.stall_timeout,
            max_retries: self.limits.max_retries,
        })
    }
}

/// Overrides each model's settings with the section's. They are checked even where
/// the model is a script and has no use for them.
pub(super) fn apply_settings(model: &mut ModelChoice, agent: &Section<'_>) -> Result<()> {
    const MAX_TOKENS: u32 = 1_000_000_000;
    let tokens = |node: &Node| node.whole_number(1..=MAX_TOKENS);
    let context_window = agent.read("context_window", tokens)?;
    let max_tokens = agent.read("max_tokens", tokens)?;
    let temperature = agent.read("temperature", |node| node.number(0.0..=2.0))?;
    let effort = agent.read("reasoning_effort", |node| {
        node.choice("a reasoning effort", EFFORTS)
    })?;

    if let (Some(node), Some(window)) = (agent.get("max_tokens"), context_window)
        && max_tokens >= Some(window)
    {
        return Err(node.must_be(format!(
            "less than `context_window` ({window}), which also holds the prompt"
        )));
    }
    let models = match model {
        ModelChoice::Fallback(models) => models,
        model => std::slice::from_mut(model),
    };
    for model in models {
        let ModelChoice::Http(model) = model else {
            continue;
        };
        model.context_window = context_window.map(u64::from).or(model.context_window);
        model.max_tokens = max_tokens.or(model.max_tokens);
        model.temperature = temperature.or(model.temperature);
        model.reasoning_effort = effort.or(model.reasoning_effort);
    }
    Ok(())
}

fn no_model_message() -> String {
    let keys: Vec<_> = (catalog::PROVIDERS.iter())
        .filter(|provider| provider.default_model.is_some())
        .filter_map(|provider| provider.key_variables.first().copied())
        .collect();
    format!(
        "no model is configured; set {}, or set {MODEL_VARIABLE} to a model such as \
         `ollama:qwen3:8b`, in the environment that starts acp-server",
        names::either(&keys)
    )
}
