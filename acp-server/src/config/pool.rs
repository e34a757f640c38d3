//! The file's top level: its sections, put together as a pool.

use std::sync::Arc;

use event_converter::DisplayMode;

use super::error::{ConfigError, Problem, Result};
use super::model::Models;
use super::providers::{self, Providers};
use super::section::{self, Ignored, Keys, Section};
use super::source::Source;
use super::spelling::{self, quoted};
use super::yaml::{self, Node};
use super::{AgentConfig, AgentKind, Config, agent, limits};

/// The value of `agents` when the user gives none.
const BUILT_IN_AGENTS: &str = include_str!("built_in.yml");

pub(super) const KEYS: Keys = Keys {
    of: "the top level",
    known: &[
        "default_agent",
        "agents",
        "providers",
        "limits",
        "pool_server",
    ],
    unsupported: &["teams", "mcp_servers"],
    ignored: Ignored::AllButTypos,
};

pub(super) const SERVER_KEYS: Keys = Keys {
    of: "`pool_server`",
    known: &["type", "subagent_display_mode"],
    unsupported: &[],
    ignored: Ignored::AllButTypos,
};

pub(super) fn read(text: &str, mut source: Source<'_>) -> std::result::Result<Config, ConfigError> {
    match read_sections(text, &mut source) {
        Ok(config) => Ok(Config {
            warnings: source.into_warnings(),
            ..config
        }),
        Err(problem) => Err(problem.in_file(source.file)),
    }
}

fn read_sections(text: &str, source: &mut Source<'_>) -> Result<Config> {
    let root = yaml::parse(text)?;
    let entries = (root.entries()).map_err(|_| {
        root.problem(
            "the file must hold sections, such as `agents:`, with their keys indented below",
        )
    })?;
    if entries.is_empty() && source.file.is_some() {
        source.warn(Problem::new(
            "the file is empty, so the built-in pool is used",
        ));
    }
    entries.iter().try_for_each(check_placement)?;
    let top = KEYS.check(&root, source)?;

    let (limits, call_limits) = limits::read(top.get("limits"), source)?;
    let models = Models {
        providers: Providers::read(top.get("providers"), source)?,
        limits: call_limits,
    };
    let display_mode = top.read("pool_server", |server| read_display_mode(server, source))?;
    let (lead, agents) = read_agents(&top, &models, source)?;
    Ok(Config {
        agents,
        lead,
        display_mode: display_mode.unwrap_or_default(),
        limits,
        warnings: Vec::new(),
    })
}

/// Refuses one of our keys outside its section, which would otherwise pass
/// for another program's.
fn check_placement(entry: &Node) -> Result<()> {
    let key = entry.key.as_str();
    match [&agent::KEYS, &limits::KEYS, &providers::KEYS, &SERVER_KEYS]
        .iter()
        .find(|keys| keys.known.contains(&key))
    {
        Some(keys) => Err(entry.problem(format!(
            "`{key}` is a key of {}; move it there and indent it",
            keys.of
        ))),
        None => Ok(()),
    }
}

fn read_display_mode(server: &Node, source: &mut Source<'_>) -> Result<DisplayMode> {
    if let Some(entry) = KEYS.known.iter().find_map(|key| section::peek(server, key)) {
        return Err(entry.problem(format!(
            "`{}` is a key of the top level; remove its indentation",
            entry.key
        )));
    }
    let section = SERVER_KEYS.check(server, source)?;
    if let Some(kind) = section.get("type") {
        let name = kind.text()?;
        if !spelling::same(name, "acp") {
            source.warn(section::means_nothing(kind, &format!("type: {name}")));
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

/// Gives the lead, and all agents in the file's order.
fn read_agents(
    top: &Section<'_>,
    models: &Models,
    source: &mut Source<'_>,
) -> Result<(Arc<AgentConfig>, Vec<Arc<AgentConfig>>)> {
    let built_in;
    let mut entries = top.read("agents", Node::entries)?.unwrap_or_default();
    if entries.is_empty() {
        built_in = yaml::parse(BUILT_IN_AGENTS)?;
        entries = built_in.entries()?;
    }

    let mut usable = Vec::new();
    for entry in entries {
        match agent::why_unsupported(entry)? {
            Some(reason) => source
                .warn(entry.problem(format!("{reason}, so {} is left out", quoted(&entry.key)))),
            None => usable.push(entry),
        }
    }

    // The lead comes first, because the others may inherit its model.
    let lead_entry = match (top.get("default_agent"), usable.first()) {
        (Some(choice), _) => find_lead(choice, entries)?,
        (None, Some(first)) => first,
        (None, None) => {
            return Err(Problem {
                line: top.get("agents").map(|agents| agents.line),
                message: "no agent has a type that is supported by this version; add one with `type: native`".to_owned(),
            });
        }
    };
    let lead = Arc::new(agent::read(lead_entry, None, models, source)?);
    let AgentKind::Native(native) = &lead.kind;
    let agents = usable.into_iter().map(|entry| {
        if entry.key == lead.name {
            return Ok(Arc::clone(&lead));
        }
        agent::read(entry, Some(&native.model), models, source).map(Arc::new)
    });
    let agents = agents.collect::<Result<_>>()?;
    Ok((lead, agents))
}

fn find_lead<'a>(choice: &Node, entries: &'a [Node]) -> Result<&'a Node> {
    let name = choice.text()?;
    let entry = spelling::find_agent(name, entries, |entry| &entry.key)
        .map_err(|message| choice.problem(message))?;
    match agent::why_unsupported(entry)? {
        Some(reason) => Err(choice.problem(format!(
            "{reason}, so {} cannot lead; choose an agent with `type: native`",
            quoted(name)
        ))),
        None => Ok(entry),
    }
}
