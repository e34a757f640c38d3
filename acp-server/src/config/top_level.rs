//! The file's top level: its sections, put together as a pool.

use std::sync::Arc;

use event_converter::DisplayMode;

use super::error::{ConfigError, Diagnostic, Result};
use super::model::ModelResolver;
use super::names;
use super::pool::LoadContext;
use super::providers::{self, Providers};
use super::section::{self, Ignored, Keys};
use super::source::Source;
use super::yaml::{self, Node};
use super::{Config, agent_list, external, limits, mcp, model_agent, teams};

pub(super) const KEYS: Keys = Keys {
    of: "the top level",
    known: &[
        "default_agent",
        "agents",
        "teams",
        "mcp_servers",
        "providers",
        "model_variants",
        "limits",
        "pool_server",
    ],
    ignored: Ignored::AllButTypos,
};

pub(super) const SERVER_KEYS: Keys = Keys {
    of: "`pool_server`",
    known: &["type", "subagent_display_mode"],
    ignored: Ignored::AllButTypos,
};

pub(super) fn read(text: &str, mut source: Source<'_>) -> Result<Config, ConfigError> {
    let mut config =
        read_sections(text, &mut source).map_err(|error| error.in_file(source.file))?;
    config.warnings = source.into_warnings();
    Ok(config)
}

fn read_sections(text: &str, source: &mut Source<'_>) -> Result<Config> {
    let root = yaml::parse(text)?;
    let entries = (root.entries()).map_err(|_| {
        root.diagnostic(
            "the file must hold sections, such as `agents:`, with their keys indented below",
        )
    })?;
    if entries.is_empty() && source.file.is_some() {
        source.warn(Diagnostic::new(
            "the file is empty, so the built-in pool is used",
        ));
    }
    entries.iter().try_for_each(check_placement)?;
    let top = KEYS.check(&root, source)?;

    let (limits, call_limits) = limits::read(top.get("limits"), source)?;
    let providers = Providers::read(top.entries("providers")?, source)?;
    let models = ModelResolver::new(
        providers,
        call_limits,
        top.entries("model_variants")?,
        source,
    );
    let display_mode = top.read("pool_server", |server| read_display_mode(server, source))?;
    let mcp_servers = mcp::read(top.get("mcp_servers"), &[], source)?;
    let shared = model_agent::PoolSettings {
        models: &models,
        inherited: None,
        mcp_servers: &mcp_servers,
    };
    let list = agent_list::read(&top, shared, source)?;

    Ok(Config {
        teams: teams::read(top.entries("teams")?, &list, source)?,
        agents: list.agents,
        lead: list.lead,
        mcp_servers,
        display_mode: display_mode.unwrap_or_default(),
        limits,
        warnings: Vec::new(),
        origin: Arc::new(LoadContext {
            env: source.env.clone(),
            models,
        }),
    })
}

/// Refuses one of our keys outside its section, which would otherwise pass
/// for another program's.
fn check_placement(entry: &Node) -> Result<()> {
    let key = entry.key.as_str();
    if KEYS.known.contains(&key) {
        return Ok(());
    }
    let sections = [
        &model_agent::KEYS,
        &external::KEYS,
        &teams::KEYS,
        &limits::KEYS,
        &providers::KEYS,
        &SERVER_KEYS,
    ];
    match sections.iter().find(|keys| keys.known.contains(&key)) {
        Some(keys) => Err(entry.diagnostic(format!(
            "`{key}` is a key of {}; move it there and indent it",
            keys.of
        ))),
        None => Ok(()),
    }
}

fn read_display_mode(server: &Node, source: &mut Source<'_>) -> Result<DisplayMode> {
    if let Some(entry) = KEYS.known.iter().find_map(|key| section::peek(server, key)) {
        return Err(entry.diagnostic(format!(
            "`{}` is a key of the top level; remove its indentation",
            entry.key
        )));
    }
    let section = SERVER_KEYS.check(server, source)?;
    if let Some(kind) = section.get("type") {
        let name = kind.text()?;
        if !names::same(name, "acp") {
            source.warn(section::ignored(kind, &format!("type: {name}")));
        }
    }
    let modes: Vec<_> = DisplayMode::ALL
        .iter()
        .map(|&mode| (mode.name(), mode))
        .collect();
    let mode = section.read("subagent_display_mode", |mode| {
        mode.choice("a display mode", &modes)
    })?;
    Ok(mode.unwrap_or_default())
}
