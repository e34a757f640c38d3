//! The `teams` section.

use std::sync::Arc;

use super::agent_list::AgentList;
use super::error::Result;
use super::loader::Loader;
use super::names::{self, quoted};
use super::section::{Ignored, Keys};
use super::yaml::Node;
use super::{TeamConfig, TeamMode, agent, agentpool};

pub(super) const KEYS: Keys = Keys {
    of: "a team",
    known: &["members", "mode", "description", "display_name"],
    ignored: Ignored::Only(&[agentpool::AGENT_KEYS, agentpool::TEAM_KEYS]),
};

/// Bounds the recursion through nested teams, here and when they run.
const MAX_TEAMS: usize = 256;

/// A team as written, with each member's line.
struct ParsedTeam<'a> {
    config: Arc<TeamConfig>,
    members: Vec<(&'a str, &'a Node)>,
}

/// Reads the teams, without those that need an agent that is left out.
pub(super) fn read<'a>(
    entries: &'a [Node],
    list: &'a AgentList,
    loader: &mut Loader,
) -> Result<Vec<Arc<TeamConfig>>> {
    if let Some(extra) = entries.get(MAX_TEAMS) {
        return Err(extra.diagnostic(format!("there are over {MAX_TEAMS} teams; remove some")));
    }
    let mut left_out: Vec<_> = list.left_out.iter().map(String::as_str).collect();
    let mut names: Vec<_> = list.agents.iter().map(|agent| &*agent.name).collect();
    names.extend(&left_out);
    if let Some(duplicate) = entries.iter().find(|it| names.contains(&&*it.key)) {
        return Err(duplicate.diagnostic(format!(
            "{} names both an agent and a team; rename the team, say to {}",
            quoted(&duplicate.key),
            quoted(&format!("{}-team", duplicate.key))
        )));
    }
    names.extend(entries.iter().map(|team| team.key.as_str()));
    let mut teams = Vec::new();
    for entry in entries {
        agent::check_name(entry, &KEYS)?;
        let team = read_team(
            entry,
            &names,
            |name| entries.iter().any(|it| it.key == name),
            loader,
        );
        match loader.or_leave_out(team, &quoted(&entry.key)) {
            Some(team) => teams.push(team),
            None => left_out.push(&entry.key),
        }
    }

    let mut check = TeamCheck {
        teams: &teams,
        path: Vec::new(),
        usable: Vec::new(),
        left_out,
    };
    for team in &teams {
        let visited = check.visit(team, loader);
        if loader
            .or_leave_out(visited, &quoted(&team.config.name))
            .is_none()
        {
            check.left_out.append(&mut check.path);
        }
    }
    let usable = (teams.iter()).filter(|team| check.usable.contains(&&*team.config.name));
    Ok(usable.map(|team| Arc::clone(&team.config)).collect())
}

fn read_team<'a>(
    node: &'a Node,
    names: &[&'a str],
    is_team: impl Fn(&str) -> bool,
    loader: &mut Loader,
) -> Result<ParsedTeam<'a>> {
    let section = KEYS.check(node, loader)?;
    let mut members = Vec::new();
    for item in section.get("members").map_or(&[][..], Node::items) {
        let text = item.text()?;
        // `members: a, b` is a list without its brackets.
        let written = if names.contains(&text) {
            vec![text]
        } else {
            text.split(',').map(str::trim).collect()
        };
        for name in written {
            let name = names::find(name, "an agent or team of this pool", names, |name| name)
                .map_err(|message| item.diagnostic(message))?;
            members.push((*name, item));
        }
    }
    if members.is_empty() {
        return Err(node.diagnostic(format!(
            "the team {} is empty; list its agents, as in `members: [{}]`",
            quoted(&node.key),
            names.first().unwrap_or(&"")
        )));
    }
    let mode = section.read("mode", |mode| mode.choice("a team's mode"))?;
    if mode == Some(TeamMode::Race)
        && let Some((name, item)) = members.iter().find(|(name, _)| is_team(name))
    {
        let message = format!("`{name}` is a team, and only agents can race; list its agents here");
        return Err(item.diagnostic(message));
    }
    let config = Arc::new(TeamConfig {
        name: node.key.clone(),
        description: agent::read_description(node)?,
        mode: mode.unwrap_or(TeamMode::Parallel),
        members: members.iter().map(|&(name, _)| name.to_owned()).collect(),
    });
    Ok(ParsedTeam { config, members })
}

/// A depth-first search for cycles, and for teams with a member that is left out.
struct TeamCheck<'a> {
    teams: &'a [ParsedTeam<'a>],
    path: Vec<&'a str>,
    usable: Vec<&'a str>,
    left_out: Vec<&'a str>,
}

impl<'a> TeamCheck<'a> {
    fn visit(&mut self, team: &'a ParsedTeam<'a>, loader: &mut Loader) -> Result<()> {
        let name = team.config.name.as_str();
        if self.usable.contains(&name) || self.left_out.contains(&name) {
            return Ok(());
        }
        self.path.push(name);
        for &(member, node) in &team.members {
            if let Some(start) = self.path.iter().position(|outer| *outer == member) {
                return Err(node.diagnostic(format!(
                    "the team `{member}` contains itself ({} → {member}); remove `{member}` from `{name}`",
                    self.path[start..].join(" → ")
                )));
            }
            if let Some(inner) = self.teams.iter().find(|inner| inner.config.name == member) {
                self.visit(inner, loader)?;
            }
        }
        self.path.pop();

        // A chain that skipped a step would give a wrong answer that looks right.
        match (team.members.iter()).find(|(member, _)| self.left_out.contains(member)) {
            Some((member, node)) => {
                let message = format!("`{member}` is left out, and so is its team `{name}`");
                loader.warn(node, message);
                self.left_out.push(name);
            }
            None => self.usable.push(name),
        }
        Ok(())
    }
}
