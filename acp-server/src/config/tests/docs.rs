//! Keeps the reference true.

use super::*;
use crate::config::{
    catalog, external, installed, limits, mcp, model_agent, providers, teams, top_level,
};

const REFERENCE: &str = include_str!("../../../docs/configuration.md");

#[test]
fn every_example_loads_without_a_warning() {
    let examples: Vec<_> = (REFERENCE.split("```yaml").skip(1))
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect();
    assert!(!examples.is_empty());
    for example in examples {
        check(example, |_| "loads".into(), "loads");
    }
}

#[test]
fn every_key_variable_and_default_model_is_named() {
    let sections = [
        top_level::KEYS,
        top_level::SERVER_KEYS,
        model_agent::KEYS,
        external::KEYS,
        teams::KEYS,
        mcp::KEYS,
        providers::KEYS,
        limits::KEYS,
        crate::config::projects::KEYS,
        crate::config::permissions::KEYS,
        crate::config::permissions::SANDBOX_KEYS,
        crate::config::price::KEYS,
    ];
    let mut names: Vec<_> = sections
        .iter()
        .flat_map(|keys| keys.known)
        .copied()
        .collect();
    for provider in catalog::PROVIDERS {
        names.extend([provider.name, provider.base_url, provider.base_url_variable]);
        names.extend(provider.key_variables.iter().chain(provider.aliases));
        names.extend(provider.default_model);
    }
    names.extend(installed::KNOWN_AGENTS.iter().map(|agent| agent.name));
    names.retain(|name| !REFERENCE.contains(&format!("`{name}`")));
    assert_eq!(names, [""; 0]);
}
