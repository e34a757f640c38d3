//! The `agents` section, or the built-in agents in its place, and the choice of a lead.

use std::sync::Arc;

use super::error::Result;
use super::loader::Loader;
use super::model_agent::{self, PoolSettings};
use super::names::{self, quoted};
use super::section::Section;
use super::yaml::Node;
use super::{AgentConfig, ModelChoice, agent, built_in, installed};

pub(super) struct AgentList {
    pub(super) lead: Arc<AgentConfig>,
    /// In the file's order.
    pub(super) agents: Vec<Arc<AgentConfig>>,
    /// The names of the agents that are wrong, or that only AgentPool can run.
    pub(super) left_out: Vec<String>,
}

pub(super) fn read(
    top: &Section<'_>,
    shared: PoolSettings<'_>,
    loader: &mut Loader,
) -> Result<AgentList> {
    match top.entries("agents")? {
        [] => built_in(top, shared, loader),
        entries => from_file(entries, top, shared, loader),
    }
}

/// The built-in model agents, and the external agents on `PATH`.
fn built_in(top: &Section<'_>, shared: PoolSettings<'_>, loader: &mut Loader) -> Result<AgentList> {
    let mut agents = Vec::new();
    for entry in built_in::entries()? {
        agents.push(Arc::new(agent::read(entry, shared, loader)?));
    }
    agents.extend(installed::agents(&loader.env).into_iter().map(Arc::new));

    let can_run = |agent: &AgentConfig| {
        (agent.as_model_agent()).is_none_or(|agent| !matches!(agent.model, ModelChoice::Missing(_)))
    };
    let lead = Arc::clone(match top.get("default_agent") {
        Some(choice) => find_lead(choice, top, &agents, |agent| &agent.name)?,
        None => (agents.iter().find(|agent| can_run(agent))).unwrap_or(&agents[0]),
    });
    // An external lead is not offered agents that could only fail.
    let (agents, left_out): (Vec<_>, Vec<_>) =
        (agents.into_iter()).partition(|agent| can_run(agent) || !can_run(&lead));
    Ok(AgentList {
        lead,
        agents,
        left_out: left_out.iter().map(|agent| agent.name.clone()).collect(),
    })
}

fn from_file(
    entries: &[Node],
    top: &Section<'_>,
    shared: PoolSettings<'_>,
    loader: &mut Loader,
) -> Result<AgentList> {
    let (mut usable, mut left_out) = (Vec::new(), Vec::new());
    for entry in entries {
        // This finds a key that has lost its indentation, without which the agent before it is wrong.
        agent::check_name(entry, &model_agent::KEYS)?;
        if let Ok(Some(reason)) = agent::why_unsupported(entry) {
            let name = quoted(&entry.key);
            loader.warn(entry, format!("{reason}, so {name} is left out"));
            left_out.push(entry.key.clone());
        } else {
            usable.push(entry);
        }
    }

    // The lead is read first, because the others may inherit its model.
    let lead_entry = match top.get("default_agent") {
        Some(choice) => find_lead(choice, top, entries, |entry| &entry.key)?,
        None => usable.first().copied().unwrap_or(&entries[0]),
    };
    if let Some(reason) = agent::why_unsupported(lead_entry)? {
        let name = quoted(&lead_entry.key);
        return Err(lead_entry.diagnostic(format!("{reason}, so {name} cannot lead")));
    }
    let lead = Arc::new(agent::read(lead_entry, shared, loader)?);
    if let Some(host) = lead_entry.get("host") {
        let name = quoted(&lead.name);
        let message = format!(
            "{name} leads, and a lead works on this machine; only its tasks use its `host`. \
             To change that, let another agent lead with `default_agent`"
        );
        loader.warn(host, message);
    }
    let shared = PoolSettings {
        inherited: lead.as_model_agent().map(|agent| &agent.model),
        ..shared
    };
    let mut agents = Vec::new();
    for entry in usable {
        let agent = match entry.key == lead.name {
            true => Ok(Arc::clone(&lead)),
            false => agent::read(entry, shared, loader).map(Arc::new),
        };
        match loader.or_leave_out(agent, &quoted(&entry.key)) {
            Some(agent) => agents.push(agent),
            None => left_out.push(entry.key.clone()),
        }
    }
    Ok(AgentList {
        agents,
        lead,
        left_out,
    })
}

fn find_lead<'a, T>(
    choice: &Node,
    top: &Section<'_>,
    agents: &'a [T],
    name_of: impl Fn(&'a T) -> &'a str,
) -> Result<&'a T> {
    let name = choice.text()?;
    names::find_agent(name, agents, name_of).map_err(|mut message| {
        if top.get("teams").and_then(|it| it.get(name)).is_some() {
            let name = quoted(name);
            message = format!(
                "{name} is a team, which cannot lead; name an agent, and it can call the team"
            );
        }
        choice.diagnostic(message)
    })
}
