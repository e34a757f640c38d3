//! The `agents` section, or the built-in agents in its place, and the choice of a lead.

use std::sync::Arc;

use super::AgentConfig;
use super::agent::{self, Shared};
use super::error::{Problem, Result};
use super::section::{self, Section};
use super::source::Source;
use super::spelling::{self, quoted};
use super::yaml::{self, Node};

/// The value of `agents` when the user gives none.
const BUILT_IN_AGENTS: &str = include_str!("built_in.yml");

pub(super) struct Roster {
    pub(super) lead: Arc<AgentConfig>,
    /// In the file's order.
    pub(super) agents: Vec<Arc<AgentConfig>>,
    /// The names of AgentPool's agents that cannot run here.
    pub(super) left_out: Vec<String>,
}

pub(super) fn read(
    top: &Section<'_>,
    shared: Shared<'_>,
    source: &mut Source<'_>,
) -> Result<Roster> {
    let built_in;
    let mut entries = top.read("agents", Node::entries)?.unwrap_or_default();
    if entries.is_empty() {
        built_in = yaml::parse(BUILT_IN_AGENTS)?;
        entries = built_in.entries()?;
    }

    let (mut usable, mut left_out) = (Vec::new(), Vec::new());
    for entry in entries {
        if let Some(reason) = agent::why_unsupported(entry)? {
            source.warn(entry.problem(format!("{reason}, so {} is left out", quoted(&entry.key))));
            left_out.push(entry.key.clone());
        } else {
            usable.push(entry);
        }
    }

    // The lead comes first, because the others may inherit its model.
    let lead_entry = match (top.get("default_agent"), usable.first(), entries.first()) {
        (Some(choice), ..) => find_lead(choice, entries, top.get("teams"))?,
        (None, Some(first), _) => first,
        (None, None, first) => {
            let reason = first.map(agent::why_unsupported).transpose()?.flatten();
            return Err(Problem {
                line: first.map(|first| first.line),
                message: format!("no agent can run: {}", reason.unwrap_or_default()),
            });
        }
    };
    let lead = Arc::new(agent::read(lead_entry, shared, source)?);
    let shared = Shared {
        inherited: lead.as_native().map(|native| &native.model),
        ..shared
    };
    let agents = usable.into_iter().map(|entry| {
        if entry.key == lead.name {
            return Ok(Arc::clone(&lead));
        }
        agent::read(entry, shared, source).map(Arc::new)
    });
    Ok(Roster {
        agents: agents.collect::<Result<_>>()?,
        lead,
        left_out,
    })
}

fn find_lead<'a>(choice: &Node, entries: &'a [Node], teams: Option<&Node>) -> Result<&'a Node> {
    let name = choice.text()?;
    let entry = spelling::find_agent(name, entries, |entry| &entry.key).map_err(|message| {
        match teams.and_then(|teams| section::peek(teams, name)) {
            Some(_) => choice.problem(format!(
                "{} is a team, which cannot lead; name an agent, and it can call the team",
                quoted(name)
            )),
            None => choice.problem(message),
        }
    })?;
    match agent::why_unsupported(entry)? {
        Some(reason) => Err(choice.problem(format!("{reason}, so {} cannot lead", quoted(name)))),
        None => Ok(entry),
    }
}
