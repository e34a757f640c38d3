//! From `provider:name` to a model that can be called.

use super::error::{Problem, Result};
use super::limits::CallLimits;
use super::providers::{Providers, SCRIPT};
use super::section::{self, Ignored, Keys, Section};
use super::source::Source;
use super::spelling::{self, quoted};
use super::yaml::{Node, Value};
use super::{HttpModelConfig, ModelChoice, ReasoningEffort, ScriptSource, catalog};

const MODEL_VARIABLE: &str = "ACP_SERVER_MODEL";

/// AgentPool's long form: `{type: string, identifier: …}` or `{type: fallback, models: […]}`.
const LONG_FORM: Keys = Keys {
    of: "a model",
    known: &["type", "identifier", "models"],
    unsupported: &[],
    ignored: Ignored::AllButTypos,
};

const EFFORTS: &[(&str, ReasoningEffort)] = &[
    ("none", ReasoningEffort::None),
    ("minimal", ReasoningEffort::Minimal),
    ("low", ReasoningEffort::Low),
    ("medium", ReasoningEffort::Medium),
    ("high", ReasoningEffort::High),
    ("xhigh", ReasoningEffort::XHigh),
    ("max", ReasoningEffort::Max),
];

/// What the models of one pool share.
pub(super) struct Models {
    pub(super) providers: Providers,
    pub(super) limits: CallLimits,
}

impl Models {
    /// Reads an agent's `model`.
    pub(super) fn read(&self, node: &Node, source: &mut Source<'_>) -> Result<ModelChoice> {
        match &node.value {
            Value::List(models) => self.read_fallbacks(node, models, source),
            Value::Map(_) => {
                if section::peek(node, "identifier")
                    .or(section::peek(node, "models"))
                    .is_none()
                {
                    return Err(node.must_be("`provider:name`, with no space after the colon"));
                }
                let section = LONG_FORM.check(node, source)?;
                match section.get("identifier") {
                    Some(identifier) => self.read(identifier, source),
                    None => {
                        let models = section.get("models").map_or(&[][..], Node::items);
                        self.read_fallbacks(node, models, source)
                    }
                }
            }
            Value::Null | Value::Scalar(_) => {
                (self.named(node.text()?, source)).map_err(|problem| node.problem(problem.message))
            }
        }
    }

    fn read_fallbacks(
        &self,
        node: &Node,
        models: &[Node],
        source: &mut Source<'_>,
    ) -> Result<ModelChoice> {
        let [first, rest @ ..] = models else {
            return Err(node.must_be("`provider:name`, not an empty list"));
        };
        if !rest.is_empty() {
            source.warn(node.problem(
                "fallback models are not supported by this version; only the first is used",
            ));
        }
        self.read(first, source)
    }

    /// The model for a lead that names none.
    pub(super) fn default(&self, source: &Source<'_>) -> Result<ModelChoice> {
        if let Some(written) = source.env.var(MODEL_VARIABLE) {
            // A variable's paths do not start at the file's folder.
            return (self.named(&written, &Source::new(None, source.env)))
                .map_err(|problem| Problem::new(format!("{MODEL_VARIABLE}: {}", problem.message)));
        }
        match self.providers.first_with_key(source.env) {
            Some((provider, name)) => self.http(provider, name, source),
            None => Ok(ModelChoice::Missing(what_to_set())),
        }
    }

    fn named(&self, written: &str, source: &Source<'_>) -> Result<ModelChoice> {
        // The name may hold more colons, as in `ollama:qwen3:8b`.
        let (provider, name) = (written.split_once(':'))
            .map(|(provider, name)| (provider.trim(), name.trim()))
            .filter(|(provider, name)| !provider.is_empty() && !name.is_empty())
            .ok_or_else(|| self.malformed(written))?;
        if !spelling::same(provider, SCRIPT) {
            return self.http(provider, name, source);
        }
        let (path, text) = source.read_named_file(name)?;
        Ok(ModelChoice::Script(ScriptSource {
            name: path.display().to_string(),
            text: text.into(),
        }))
    }

    fn malformed(&self, written: &str) -> Problem {
        let example = match written.split_once('/') {
            Some((provider, name)) if self.providers.names().any(|known| known == provider) => {
                format!("{provider}:{name}")
            }
            _ => "ollama:qwen3:8b".to_owned(),
        };
        Problem::new(format!(
            "{} is not a model; write `provider:name`, such as {}",
            quoted(written),
            quoted(&example)
        ))
    }

    fn http(&self, provider: &str, name: &str, source: &Source<'_>) -> Result<ModelChoice> {
        Ok(ModelChoice::Http(Box::new(HttpModelConfig {
            provider: self.providers.get(provider, source.env)?,
            name: name.to_owned(),
            context_window: catalog::context_window(name),
            max_tokens: None,
            temperature: None,
            reasoning_effort: None,
            stall_timeout: self.limits.stall_timeout,
            max_retries: self.limits.max_retries,
        })))
    }
}

/// Lays an agent's settings over its model's. They are checked even where
/// the model is a script and has no use for them.
pub(super) fn tune(model: &mut ModelChoice, agent: &Section<'_>) -> Result<()> {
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
    if let ModelChoice::Http(model) = model {
        model.context_window = context_window.map(u64::from).or(model.context_window);
        model.max_tokens = max_tokens.or(model.max_tokens);
        model.temperature = temperature.or(model.temperature);
        model.reasoning_effort = effort.or(model.reasoning_effort);
    }
    Ok(())
}

fn what_to_set() -> String {
    let keys: Vec<_> = (catalog::PROVIDERS.iter())
        .filter(|provider| provider.default_model.is_some())
        .filter_map(|provider| provider.key_variables.first().copied())
        .collect();
    format!(
        "no model is configured; set {}, or set {MODEL_VARIABLE} to a model such as \
         `ollama:qwen3:8b`, then restart acp-server",
        spelling::either(&keys)
    )
}
