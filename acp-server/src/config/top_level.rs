//! The file's top level: its sections, put together as a pool.

use std::sync::Arc;

use event_converter::DisplayMode;

use super::error::{ConfigError, Diagnostic, Result};
use super::model::ModelResolver;
use super::names;

use super::loader::Loader;
use super::providers::{self, Providers};
use super::section::{Ignored, Keys};
use super::yaml::{self, Node};
use super::{
    Config, UserFolders, agent_list, external, hosts, limits, mcp, model_agent, permissions,
    projects, teams,
};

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
        "hosts",
        "projects",
        "permissions",
        "sandbox",
        "skills",
    ],
    ignored: Ignored::AllButTypos,
};

pub(super) const SERVER_KEYS: Keys = Keys {
    of: "`pool_server`",
    known: &["type", "subagent_display_mode"],
    ignored: Ignored::AllButTypos,
};

pub(super) fn read(text: &str, mut loader: Loader) -> Result<Config, ConfigError> {
    let mut config =
        read_sections(text, &mut loader).map_err(|error| error.in_file(loader.file.as_deref()))?;
    config.errors = loader.take_errors();
    config.warnings = loader.into_warnings();
    Ok(config)
}

fn read_sections(text: &str, loader: &mut Loader) -> Result<Config> {
    let root = yaml::parse(text)?;
    let entries = (root.entries()).map_err(|_| {
        root.diagnostic(
            "the file must hold sections, such as `agents:`, with their keys indented below",
        )
    })?;
    if entries.is_empty() && loader.file.is_some() {
        let warning = Diagnostic::new("the file is empty, so the built-in pool is used");
        loader.warnings.push(warning);
    }
    entries.iter().try_for_each(check_placement)?;
    let top = KEYS.check(&root, loader)?;

    let (limits, call_limits, work_limits) = limits::read(top.get("limits"), loader)?;
    let providers = Providers::read(top.entries("providers")?, loader)?;
    let variants = top.entries("model_variants")?;
    let models = ModelResolver::new(providers, call_limits, variants, loader);
    let display_mode = top.read("pool_server", |server| read_display_mode(server, loader))?;
    let mcp_servers = mcp::read(top.get("mcp_servers"), &[], loader)?;
    let hosts = hosts::read(top.get("hosts"), loader);
    let shared = model_agent::PoolSettings {
        models: &models,
        inherited: None,
        mcp_servers: &mcp_servers,
        hosts: &hosts,
    };
    let list = agent_list::read(&top, shared, loader)?;
    let teams = top.entries("teams")?;
    let team_names = teams.iter().map(|team| &team.key);

    Ok(Config {
        reserved_names: team_names.chain(&list.left_out).cloned().collect(),
        teams: teams::read(teams, &list, loader)?,
        agents: list.agents,
        lead: list.lead,
        mcp_servers,
        display_mode: display_mode.unwrap_or_default(),
        limits,
        hosts: hosts.all,
        projects: projects::read(top.get("projects"), loader),
        user_folders: UserFolders::read(top.get("skills"), loader),
        work_limits,
        permissions: permissions::read(top.get("permissions"), top.get("sandbox"), loader)?,
        warnings: Vec::new(),
        errors: Vec::new(),
        offers_always: true,
        models: Arc::new(models),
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
        &teams::KEYS,
        &external::KEYS,
        &limits::KEYS,
        &providers::KEYS,
        &SERVER_KEYS,
    ];
    match sections.iter().find(|keys| keys.owns(key)) {
        Some(keys) => Err(entry.diagnostic(format!(
            "`{key}` is a key of {}; move it there and indent it",
            keys.of
        ))),
        None => Ok(()),
    }
}

fn read_display_mode(server: &Node, loader: &mut Loader) -> Result<DisplayMode> {
    if let Some(entry) = server.get_any(KEYS.known).filter(|it| KEYS.owns(&it.key)) {
        return Err(entry.diagnostic(format!(
            "`{}` is a key of the top level; remove its indentation",
            entry.key
        )));
    }
    let section = SERVER_KEYS.check(server, loader)?;
    if let Some(kind) = section.get("type") {
        let name = kind.text()?;
        if !names::same(name, "acp") {
            loader.ignore(kind, &format!("type: {name}"));
        }
    }
    let Some(mode) = section.get("subagent_display_mode") else {
        return Ok(DisplayMode::default());
    };
    let found = names::find(mode.text()?, "a display mode", DisplayMode::ALL, |it| {
        it.name()
    });
    found.copied().map_err(|message| mode.diagnostic(message))
}
