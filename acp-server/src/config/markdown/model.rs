//! A Markdown agent's `model`.

use super::{Owner, Setting};
use crate::config::error::Result;
use crate::config::names::{self, quoted};
use crate::config::source::Source;
use crate::config::yaml::Node;
use crate::config::{Api, Config, HttpModelConfig, ModelChoice, catalog};

const ALIASES: &[&str] = &["fable", "haiku", "opus", "sonnet"];

/// The lead's model; under an external lead, that of the first model agent, else the default.
pub(super) fn inherited(pool: &Config) -> Option<ModelChoice> {
    let mut agents = [&pool.lead].into_iter().chain(&pool.agents);
    let model = match agents.find_map(|agent| agent.as_model_agent()) {
        Some(agent) => agent.model.clone(),
        None => pool.origin.models.detect(&pool.origin.env).ok()?,
    };
    (!matches!(model, ModelChoice::Missing(_))).then_some(model)
}

/// A model that cannot be had gives way to the inherited one.
pub(super) fn read(
    node: Option<&Node>,
    setting: Setting<'_>,
    source: &mut Source<'_>,
) -> Result<ModelChoice> {
    let Some(node) = node else {
        return Ok(setting.inherited.clone());
    };
    let model = choose(node.text()?, setting).unwrap_or_else(|reason| {
        source.warn(node.problem(format!("{reason} (the lead's model is used)")));
        None
    });
    Ok(model.map_or_else(|| setting.inherited.clone(), ModelChoice::from))
}

type Choice = std::result::Result<Option<HttpModelConfig>, String>;

fn choose(written: &str, setting: Setting<'_>) -> Choice {
    let name = written.to_lowercase();
    let name = name.trim_end_matches("[1m]");
    if name == "inherit" {
        return Ok(None);
    }
    if ALIASES.contains(&name) || name.starts_with("claude-") {
        return claude(name, setting);
    }
    if !name.contains(':') {
        let known = ["inherit"].iter().chain(ALIASES).copied();
        return Err(names::unknown(written, "a model", known));
    }
    let model = setting.pool.http_model(written)?;
    let is_in_pool = (setting.pool.http_models())
        .any(|used| used.provider == model.provider && used.name == model.name);
    if setting.owner == Owner::Workspace && !is_in_pool {
        return Err(format!(
            "a workspace may only name a model that your pool uses; add {} to your configuration",
            quoted(written)
        ));
    }
    Ok(Some(model))
}

/// Claude's names count only where the lead already calls Claude, so they
/// never send code to a vendor that the user did not choose.
fn claude(name: &str, setting: Setting<'_>) -> Choice {
    let lead = setting.inherited.http_models().next();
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
    (model.map(|model| {
        setting
            .pool
            .http_model(&format!("{}:{model}", provider.name))
    }))
    .transpose()
}
