//! A Markdown agent's tools, from Claude Code's names to ours.

use std::collections::BTreeSet;

use super::MarkdownContext;
use crate::config::error::Result;
use crate::config::loader::Loader;
use crate::config::names::{self, quoted};
use crate::config::section::Section;
use crate::config::yaml::Node;
use crate::config::{AcpPermission, AgentConfig, AgentKind, ToolName, toolsets};

/// Claude Code's names where they differ from ours by more than letter case.
const RENAMED: &[(&str, ToolName)] = &[
    ("Agent", ToolName::Task),
    ("LS", ToolName::Glob),
    ("MultiEdit", ToolName::Edit),
    ("TodoWrite", ToolName::Plan),
    ("WebFetch", ToolName::Fetch),
];

/// Claude Code's tools that have no counterpart, or that come with `bash`. Most files list some, so they get no warning.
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
    "SlashCommand",
    "TodoRead",
    "WebSearch",
];

const READ_ONLY: &[ToolName] = &[ToolName::Read, ToolName::Grep, ToolName::Glob];

/// The agent's tools, and whether it also gets the shared MCP servers.
pub(super) fn read(
    section: &Section<'_>,
    context: MarkdownContext<'_>,
    loader: &mut Loader,
) -> Result<(Vec<ToolName>, bool)> {
    let (mut tools, mut is_limited) = (Vec::from_iter(ToolName::all()), false);
    // Claude Code's commands and flags use the last two spellings.
    for key in ["tools", "allowed-tools", "allowedTools"] {
        if let Some(list) = section.written(key)
            && let Some(listed) = allowed(list, loader)?
        {
            is_limited = true;
            tools.retain(|tool| listed.contains(tool));
        }
    }

    if !is_limited {
        tools = ToolName::usual().collect();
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
            loader.warn(
                mode,
                "`permissionMode` is ignored; the session's mode applies",
            );
        }
    }
    if context.workspace.is_some() {
        let pool = context.pool;
        tools.retain(|&tool| pool.agents.iter().any(|agent| has_tool(agent, tool)));
        is_limited |= !pool.model_agents().any(|agent| agent.uses_shared_mcp);
    }
    Ok((tools, !is_limited))
}

/// The tools in a list, or nothing for `*`.
fn allowed(list: &Node, loader: &mut Loader) -> Result<Option<BTreeSet<ToolName>>> {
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
            Err(message) => loader.warn(list, format!("{message} (it is left out)")),
        }
    }
    if !unavailable.is_empty() {
        loader.warn(
            list,
            format!(
                "part of a tool, or one MCP tool, cannot be granted, so this is left out: {}",
                quoted(&unavailable.join(", "))
            ),
        );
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
        return Ok(ToolName::all().collect());
    }
    if let Some((_, ours)) = RENAMED.iter().find(|(theirs, _)| names::same(theirs, name)) {
        return Ok(vec![*ours]);
    }
    let is_unsupported = name.starts_with("mcp__") || names::contains(UNSUPPORTED, name);
    match toolsets::tool(name) {
        None if !is_unsupported => Err(toolsets::not_a_tool(name)),
        tool => Ok(tool.into_iter().collect()),
    }
}

fn has_tool(agent: &AgentConfig, tool: ToolName) -> bool {
    match &agent.kind {
        AgentKind::Model(agent) => agent.tools.contains(&tool),
        AgentKind::External(agent) => {
            agent.permission != AcpPermission::Reject || READ_ONLY.contains(&tool)
        }
    }
}
