//! An agent's `tools`: toolsets and single tools, in any mix.

use std::collections::BTreeSet;

use super::error::Result;
use super::names::{self, quoted};
use super::section::{self, Ignored, Keys};
use super::source::Source;
use super::yaml::{Node, Value};
use super::{ToolName, agentpool};

/// Every toolset includes the harmless `plan`, so only an agent limited to single tools lacks it.
pub(super) const TOOLSETS: &[(&str, &[ToolName])] = &[
    ("subagent", &[ToolName::Task, ToolName::Plan]),
    (
        "file_access",
        &[
            ToolName::Read,
            ToolName::Grep,
            ToolName::Glob,
            ToolName::Write,
            ToolName::Edit,
            ToolName::Plan,
        ],
    ),
    ("process_management", &[ToolName::Bash, ToolName::Plan]),
];

pub(super) const KEYS: Keys = Keys {
    of: "a toolset",
    known: &["type", "tools", "enabled"],
    ignored: Ignored::AllButTypos,
};

/// Omitting the key grants every tool; commenting out its last item must not.
pub(super) fn check_not_empty(node: &Node) -> Result<()> {
    if node.is_null() {
        return Err(node.diagnostic(format!(
            "{} is empty; write `[]` for no tools, or remove it for all of them",
            quoted(&node.key)
        )));
    }
    Ok(())
}

pub(super) fn read(node: &Node, source: &mut Source<'_>) -> Result<BTreeSet<ToolName>> {
    check_not_empty(node)?;
    let mut tools = BTreeSet::new();
    for item in node.items() {
        if let Value::Map(_) = item.value {
            tools.extend(read_toolset(item, source)?);
            continue;
        }
        for name in item
            .text()?
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
        {
            tools.extend(named(name, item, source)?);
        }
    }
    Ok(tools)
}

/// Whether the list names a whole toolset, and not just single tools.
pub(super) fn has_toolset(node: &Node) -> bool {
    let is_on =
        |item: &&Node| section::peek(item, "enabled").is_none_or(|on| on.flag().unwrap_or(false));
    (node.items().iter().filter(is_on))
        .filter_map(|item| section::peek(item, "type").unwrap_or(item).text().ok())
        .flat_map(|names| names.split(','))
        .any(|name| toolset(name).is_some())
}

/// The tools that a name stands for: none, with a warning, for a tool of AgentPool.
fn named(name: &str, node: &Node, source: &mut Source<'_>) -> Result<Vec<ToolName>> {
    if let Some(tool) = tool(name) {
        return Ok(vec![tool]);
    }
    if let Some(tools) = toolset(name) {
        return Ok(tools.to_vec());
    }
    let known = (TOOLSETS.iter().map(|(name, _)| *name)).chain(ToolName::ALL.map(ToolName::name));
    let is_python_path = name.contains([':', '.']) && names::nearest(name, known.clone()).is_none();
    if is_python_path || names::contains(agentpool::TOOLS, name) {
        source.warn(section::ignored(node, name));
        return Ok(Vec::new());
    }
    Err(node.diagnostic(names::unknown(name, "a tool or toolset", known)))
}

fn toolset(name: &str) -> Option<&'static [ToolName]> {
    let found = TOOLSETS.iter().find(|(known, _)| names::same(known, name));
    found.map(|(_, tools)| *tools)
}

pub(super) fn tool(name: &str) -> Option<ToolName> {
    ToolName::ALL
        .into_iter()
        .find(|tool| names::same(tool.name(), name))
}

/// Reads the long form, `{type: file_access, tools: {write: false}}`.
fn read_toolset(node: &Node, source: &mut Source<'_>) -> Result<Vec<ToolName>> {
    let Some(kind) = section::peek(node, "type") else {
        KEYS.check(node, source)?;
        return Err(node.must_be("a list of names or of `type: name` entries"));
    };
    let name = kind.text()?;
    let mut tools = named(name, kind, source)?;
    if tools.is_empty() {
        return Ok(tools);
    }
    // Ignoring such an option would move the tools out of their sandbox.
    if let Some(option) = agentpool::TOOLSET_CONFINEMENTS
        .iter()
        .find_map(|key| section::peek(node, key))
    {
        source.warn(option.diagnostic(format!(
            "`{}` cannot be honoured, so `{name}` is left out; remove it to use these tools on this machine",
            option.key
        )));
        return Ok(Vec::new());
    }

    let section = KEYS.check(node, source)?;
    if section.read("enabled", Node::flag)? == Some(false) {
        return Ok(Vec::new());
    }
    let own = tools.clone();
    for switch in section.entries("tools")? {
        let is_on = switch.flag()?;
        let known = ToolName::ALL.map(ToolName::name);
        match tool(&switch.key) {
            Some(tool) if !own.contains(&tool) => source.warn(switch.diagnostic(format!(
                "`{}` is not part of `{name}`, so this switch is ignored",
                tool.name()
            ))),
            Some(tool) => tools.retain(|kept| is_on || *kept != tool),
            None if names::nearest(&switch.key, known).is_some() => {
                return Err(switch.diagnostic(names::unknown(&switch.key, "a tool", known)));
            }
            None => source.warn(section::ignored(switch, &switch.key)),
        }
    }
    Ok(tools)
}
