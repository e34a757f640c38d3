//! A Markdown agent's tools, from Claude Code's names to ours.

use std::collections::BTreeSet;

use super::{FolderOwner, MarkdownContext};
use crate::config::error::Result;
use crate::config::names::{self, quoted};
use crate::config::section::Section;
use crate::config::source::Source;
use crate::config::yaml::Node;
use crate::config::{AcpPermission, AgentKind, Config, ToolName, toolsets};

/// Claude Code's names where they differ from ours by more than letter case.
const RENAMED: &[(&str, ToolName)] = &[
    ("Agent", ToolName::Task),
    ("LS", ToolName::Glob),
    ("MultiEdit", ToolName::Edit),
    ("TodoWrite", ToolName::Plan),
];

/// Claude Code's tools that have no counterpart. Most files list some, so they get no warning.
const UNSUPPORTED: &[&str] = &[
    "AskUserQuestion",
    "BashOutput",
    "ExitPlanMode",
    "KillBash",
    "KillShell",
    "LSP",
    "ListMcpResourcesTool",
    "NotebookEdit",
    "NotebookRead",
    "ReadMcpResourceTool",
    "Skill",
    "SlashCommand",
    "TodoRead",
    "WebFetch",
    "WebSearch",
];

const READ_ONLY: &[ToolName] = &[ToolName::Read, ToolName::Grep, ToolName::Glob];

/// What an agent may use.
pub(super) struct ToolAccess {
    pub(super) tools: Vec<ToolName>,
    pub(super) uses_shared_mcp: bool,
}

pub(super) fn read(
    section: &Section<'_>,
    context: MarkdownContext<'_>,
    source: &mut Source<'_>,
) -> Result<ToolAccess> {
    let (mut tools, mut is_limited) = (BTreeSet::from(ToolName::ALL), false);
    // Claude Code's commands and flags use the last two spellings.
    for list in ["tools", "allowed-tools", "allowedTools"]
        .iter()
        .filter_map(|key| section.written(key))
    {
        if let Some(listed) = allowed(list, source)? {
            is_limited = true;
            tools.retain(|tool| listed.contains(tool));
        }
    }

    if let Some(list) = section.get("disallowedTools") {
        is_limited = true;
        for name in names(list)? {
            // Forbidding `Bash(rm:*)` can only be honoured by forbidding `Bash`.
            let name = name.split('(').next().unwrap_or(name);
            let denied = named(name).map_err(|message| list.diagnostic(message))?;
            tools.retain(|tool| !denied.contains(tool));
        }
    }
    if let Some(mode) = section.get("permissionMode") {
        if names::same(mode.text()?, "plan") {
            is_limited = true;
            tools.retain(|tool| READ_ONLY.contains(tool));
        } else if !names::same(mode.text()?, "default") {
            source.warn(mode.diagnostic("`permissionMode` is ignored; the session's mode applies"));
        }
    }
    if context.owner == FolderOwner::Workspace {
        let pool_access = pool_access(context.pool);
        tools.retain(|tool| pool_access.tools.contains(tool));
        is_limited |= !pool_access.uses_shared_mcp;
    }
    Ok(ToolAccess {
        tools: tools.into_iter().collect(),
        uses_shared_mcp: !is_limited,
    })
}

/// The tools in a list, or nothing for `*`.
fn allowed(list: &Node, source: &mut Source<'_>) -> Result<Option<BTreeSet<ToolName>>> {
    toolsets::check_not_empty(list)?;
    let names = names(list)?;
    if names.contains(&"*") {
        return Ok(None);
    }
    let (mut tools, mut unavailable) = (BTreeSet::new(), Vec::new());
    for name in names {
        match named(name) {
            _ if name.contains('(') || name.starts_with("mcp__") => unavailable.push(name),
            Ok(found) => tools.extend(found),
            Err(message) => source.warn(list.diagnostic(format!("{message} (it is left out)"))),
        }
    }
    if !unavailable.is_empty() {
        source.warn(list.diagnostic(format!(
            "part of a tool, or one MCP tool, cannot be granted, so this is left out: {}",
            quoted(&unavailable.join(", "))
        )));
    }
    Ok(Some(tools))
}

/// Splits at commas and spaces, except inside `Bash(git diff, git log)`.
fn names(list: &Node) -> Result<Vec<&str>> {
    let mut names = Vec::new();
    for item in list.items() {
        let mut depth = 0_usize;
        names.extend(item.text()?.split(|c: char| {
            depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
            depth == 0 && (c == ',' || c.is_whitespace())
        }));
    }
    names.retain(|name| !name.is_empty());
    Ok(names)
}

fn named(name: &str) -> Result<Vec<ToolName>, String> {
    if name == "*" {
        return Ok(ToolName::ALL.into());
    }
    if let Some((_, ours)) = RENAMED.iter().find(|(theirs, _)| names::same(theirs, name)) {
        return Ok(vec![*ours]);
    }
    let is_unsupported = name.starts_with("mcp__") || names::contains(UNSUPPORTED, name);
    match toolsets::tool(name) {
        None if !is_unsupported => Err(names::unknown(
            name,
            "a tool",
            ToolName::ALL.map(ToolName::name),
        )),
        tool => Ok(tool.into_iter().collect()),
    }
}

/// The union of what the user's own agents may use.
fn pool_access(pool: &Config) -> ToolAccess {
    let (mut tools, mut uses_shared_mcp) = (Vec::new(), false);
    for agent in &pool.agents {
        match &agent.kind {
            AgentKind::Model(agent) => {
                tools.extend(&agent.tools);
                uses_shared_mcp |= agent.uses_shared_mcp;
            }
            AgentKind::External(acp) if acp.permission == AcpPermission::Reject => {
                tools.extend(READ_ONLY)
            }
            AgentKind::External(_) => tools.extend(ToolName::ALL),
        }
    }
    ToolAccess {
        tools,
        uses_shared_mcp,
    }
}
