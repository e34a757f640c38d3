//! A Markdown agent's `model`.

use super::MarkdownContext;
use crate::config::error::Result;
use crate::config::loader::Loader;
use crate::config::names::{self, quoted};
use crate::config::yaml::Node;
use crate::config::{Api, Config, HttpModelConfig, ModelChoice, catalog};

const ALIASES: &[&str] = &["fable", "haiku", "opus", "sonnet"];

/// The lead's model; under an external lead, that of the first model agent, else the default.
pub(super) fn inherited(pool: &Config) -> Option<ModelChoice> {
    let mut agents = [&pool.lead].into_iter().chain(&pool.agents);
    let model = match agents.find_map(|agent| agent.as_model_agent()) {
        Some(agent) => agent.model.clone(),
        None => pool.models.detect().ok()?,
    };
    (!matches!(model, ModelChoice::Missing(_))).then_some(model)
}

/// An unavailable model falls back to the inherited model, with a warning.
pub(super) fn read(
    node: Option<&Node>,
    context: MarkdownContext<'_>,
    loader: &mut Loader,
) -> Result<ModelChoice> {
    let Some(node) = node else {
        return Ok(context.inherited.clone());
    };
    let model = choose(node.text()?, context).unwrap_or_else(|reason| {
        loader.warn(node, format!("{reason} (the lead's model is used)"));
        None
    });
    Ok(model.map_or_else(|| context.inherited.clone(), ModelChoice::from))
}

/// `None` stands for the inherited model.
type ModelResult = Result<Option<HttpModelConfig>, String>;

fn choose(written: &str, context: MarkdownContext<'_>) -> ModelResult {
    let name = written.to_lowercase();
    let name = name.trim_end_matches("[1m]");
    if name == "inherit" {
        return Ok(None);
    }
    if ALIASES.contains(&name) || name.starts_with("claude-") {
        return claude(name, context);
    }
    if !name.contains(':') {
        let known = ["inherit"].iter().chain(ALIASES).copied();
        return Err(names::unknown(written, "a model", known));
    }
    let model = context.pool.http_model(written)?;
    let is_in_pool = (context.pool.http_models())
        .any(|used| used.provider == model.provider && used.name == model.name);
    if context.workspace.is_some() && !is_in_pool {
        return Err(format!(
            "a workspace may only name a model that your pool uses; add {} to your configuration",
            quoted(written)
        ));
    }
    Ok(Some(model))
}

/// Claude's names count only where the lead already calls Claude, so they
/// never send code to a vendor that the user did not choose.
fn claude(name: &str, context: MarkdownContext<'_>) -> ModelResult {
    let lead = context.inherited.http_models().next();
    let Some(lead) = lead.filter(|lead| lead.name.contains("claude") && !lead.name.contains(name))
    else {
        return Ok(None);
    };
    let provider = &lead.provider;
    let model = if ALIASES.contains(&name) {
        catalog::models(&provider.name).find(|model| model.contains(name))
    } else {
        (provider.api == Api::Anthropic).then_some(name)
    };
    let name = model.map(|model| format!("{}:{model}", provider.name));
    name.map(|name| context.pool.http_model(&name)).transpose()
}
