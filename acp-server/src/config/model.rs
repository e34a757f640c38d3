//! From `provider:name` to a model that can be called.

use super::error::Result;
use super::limits::CallLimits;
use super::loader::Loader;
use super::names::{self, quoted};
use super::providers::{Providers, SCRIPT};
use super::section::{Ignored, Keys, Section};
use super::yaml::{Content, Node};
use super::{HttpModelConfig, ModelChoice, ScriptSource, catalog, price};

const MAX_FALLBACKS: usize = 16;
const OLLAMA_WINDOW_VARIABLE: &str = "OLLAMA_CONTEXT_LENGTH";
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
        "price",
    ],
    ignored: Ignored::AllButTypos,
};

/// Resolves model names with the providers, limits and variants of one pool.
/// The default knows only the built-in providers, and no variable or folder.
#[derive(Debug, Default)]
pub(crate) struct ModelResolver {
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
        loader: &mut Loader,
    ) -> Self {
        let mut models = Self {
            providers,
            limits,
            variants: Vec::new(),
        };

        let variants =
            (variants.iter()).map(|entry| (entry.key.clone(), models.read(entry, loader)));
        models.variants = variants.collect();
        models
    }

    /// Those that can run.
    pub(super) fn variants(&self) -> impl Iterator<Item = (String, ModelChoice)> {
        (self.variants.iter()).filter_map(|(name, model)| Some((name.clone(), model.clone().ok()?)))
    }

    /// Reads an agent's `model`.
    pub(super) fn read(&self, node: &Node, loader: &mut Loader) -> Result<ModelChoice> {
        match &node.content {
            Content::List(models) => self.read_fallbacks(node, models, loader),
            Content::Map(_) => self.read_long_form(node, loader),
            Content::Null | Content::Scalar(_) => {
                let written = node.text()?;
                match self.variants.iter().find(|(name, _)| name == written) {
                    Some((_, model)) => model.clone(),
                    None => (self.named(written, loader)).map_err(|error| node.diagnostic(error)),
                }
            }
        }
    }

    fn read_long_form(&self, node: &Node, loader: &mut Loader) -> Result<ModelChoice> {
        if node.get_any(&["identifier", "model", "models"]).is_none() {
            return Err(node.must_be("`provider:name`, with no space after the colon"));
        }
        let section = LONG_FORM.check(node, loader)?;
        let kind = section.read("type", Node::text)?;
        let name = section.either("identifier", "model")?;
        let mut model = match (name, section.get("models")) {
            (Some(name), None) if let Some(provider) = kind.and_then(catalog::provider) => {
                let (prefix, written) = (format!("{}:", provider.name), name.text()?);
                let bare = written.strip_prefix(&prefix).unwrap_or(written);
                (self.named(&(prefix + bare), loader)).map_err(|error| name.diagnostic(error))?
            }
            (Some(name), None) => self.read(name, loader)?,
            (None, Some(models)) => self.read_fallbacks(node, models.items(), loader)?,
            _ => return Err(node.must_be("either one `identifier` or a list of `models`")),
        };
        apply_settings(&mut model, &section, loader)?;
        Ok(model)
    }

    fn read_fallbacks(
        &self,
        node: &Node,
        models: &[Node],
        loader: &mut Loader,
    ) -> Result<ModelChoice> {
        let mut flat = Vec::new();
        for model in models {
            match self.read(model, loader)? {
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
    pub(super) fn detect(&self) -> Result<ModelChoice, String> {
        let env = &self.providers.env;
        if let Some(written) = env.var(MODEL_VARIABLE) {
            // A path in a variable is not relative to the configuration file.
            return (self.named(&written, &mut Loader::new(None, env)))
                .map_err(|error| format!("{MODEL_VARIABLE}: {error}"));
        }
        match self.providers.with_key().next() {
            Some(found) => Ok(self.http(found.name, found.default_model)?.into()),
            None => Ok(ModelChoice::Missing(no_model_message())),
        }
    }

    /// Resolves `provider:name` and refuses a script, so no file is read.
    pub(super) fn http_model(&self, written: &str) -> Result<HttpModelConfig, String> {
        let (provider, name) = self.split(written)?;
        if names::same(provider, SCRIPT) {
            return Err("only the configuration file can name a script".to_owned());
        }
        self.http(provider, name)
    }

    /// The name may hold more colons, as in `ollama:qwen3:8b`.
    fn split<'a>(&self, written: &'a str) -> Result<(&'a str, &'a str), String> {
        (written.split_once(':'))
            .map(|(provider, name)| (provider.trim(), name.trim()))
            .filter(|(provider, name)| !provider.is_empty() && !name.is_empty())
            .ok_or_else(|| self.malformed(written))
    }

    fn named(&self, written: &str, loader: &mut Loader) -> Result<ModelChoice, String> {
        let (provider, name) = self.split(written)?;
        if !names::same(provider, SCRIPT) {
            return Ok(self.http(provider, name)?.into());
        }
        let (path, text) = loader.read_named_file(name)?;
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

    fn http(&self, provider: &str, name: &str) -> Result<HttpModelConfig, String> {
        let provider = self.providers.get(provider)?;
        let context_window = match &*provider.name {
            catalog::OLLAMA => (self.providers.env.var(OLLAMA_WINDOW_VARIABLE))
                .and_then(|tokens| tokens.parse().ok().filter(|tokens| *tokens > 0)),
            _ => catalog::context_window(name),
        };
        Ok(HttpModelConfig {
            price: catalog::price(&provider.name, name),
            provider,
            name: name.to_owned(),
            context_window,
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
pub(super) fn apply_settings(
    model: &mut ModelChoice,
    agent: &Section<'_>,
    loader: &mut Loader,
) -> Result<()> {
    const MAX_TOKENS: u32 = 1_000_000_000;
    let tokens = |node: &Node| node.whole_number(1..=MAX_TOKENS);
    let context_window = agent.read("context_window", tokens)?;
    let max_tokens = agent.read("max_tokens", tokens)?;
    let temperature = agent.read("temperature", |node| node.number(0.0..=2.0))?;
    let effort = agent.read("reasoning_effort", |node| node.choice("a reasoning effort"))?;
    // An earlier release ignored this key in a model's long form, so a mistake is only a warning.
    let price = loader.or_warn(agent.read("price", price::read), "the price is ignored");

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
        model.price = price.flatten().or(model.price);
        model.temperature = temperature.or(model.temperature);
        model.reasoning_effort = effort.or(model.reasoning_effort);
    }
    Ok(())
}

/// Ollama cuts a request that is too long without a word, so no error would start a summary.
pub(super) fn window_warning(model: &HttpModelConfig) -> Option<String> {
    (model.provider.name == catalog::OLLAMA && model.context_window.is_none()).then(|| {
        format!(
            "Ollama's context may be only 4,096 tokens, too few for an agent; start Ollama with \
             {OLLAMA_WINDOW_VARIABLE}=64000, and set the same variable or `context_window` here"
        )
    })
}

fn no_model_message() -> String {
    let keys: Vec<_> = (catalog::PROVIDERS.iter())
        .filter(|provider| provider.default_model.is_some())
        .filter_map(|provider| provider.key_variables.first().copied())
        .collect();
    format!(
        "no model is configured; set {}, or set {MODEL_VARIABLE} to a model such as \
         `ollama:qwen3:8b`, in the environment that starts acp-server, or run `acp-server --login`",
        names::either(&keys)
    )
}
