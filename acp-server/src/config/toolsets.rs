//! An agent's `tools`: toolsets and single tools, in any mix.

use std::collections::BTreeSet;

use super::ToolName::{Bash, Edit, Fetch, Glob, Grep, Plan, Read, Skill, Task, Write};
use super::error::Result;
use super::loader::Loader;
use super::names::{self, quoted};
use super::section::{Ignored, Keys};
use super::yaml::Node;
use super::{ToolName, agentpool};

/// A toolset of several tools includes the harmless `plan`. One of a single tool counts as that tool.
pub(super) const TOOLSETS: &[(&str, &[ToolName])] = &[
    ("subagent", &[Task, Plan]),
    ("file_access", &[Read, Grep, Glob, Write, Edit, Plan, Skill]),
    ("process_management", &[Bash, Plan]),
    ("skills", &[Skill]),
    ("web", &[Fetch]),
];

/// Earlier releases ignored these names and any like them, so a mistake with one is only a warning.
const ONCE_IGNORED: &[&str] = &["fetch", "skill", "skills", "web"];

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

/// The tools that any of `lists` grants, sorted. With no list, those are the usual ones.
pub(super) fn read(lists: &[&Node], loader: &mut Loader) -> Result<Vec<ToolName>> {
    let mut tools = BTreeSet::from_iter(ToolName::usual().filter(|_| lists.is_empty()));
    for list in lists {
        check_not_empty(list)?;
        for item in list.items() {
            if item.is_map() {
                let (name, read) = (item.get("type").map(Node::text), read_toolset(item, loader));
                tools.extend(match name {
                    Some(Ok(name)) if names::contains(ONCE_IGNORED, name) => {
                        loader.or_warn(read, "it is left out").unwrap_or_default()
                    }
                    _ => read?,
                });
                continue;
            }
            let names = item.text()?.split(',').map(str::trim);
            for name in names.filter(|name| !name.is_empty()) {
                tools.extend(named(name, item, loader)?);
            }
        }
    }
    Ok(tools.into_iter().collect())
}

/// `write` refuses to replace a file that was not read, and then advises `read` or `edit`.
pub(super) fn warn_of_lone_write(tools: &[ToolName], node: &Node, loader: &mut Loader) {
    if tools.contains(&Write) && !tools.contains(&Read) && !tools.contains(&Edit) {
        let message = "`write` cannot replace a file that the agent has not read; add `read`";
        loader.warn(node, message);
    }
}

/// Whether the list names a whole toolset, and not just single tools.
pub(super) fn has_toolset(node: &Node) -> bool {
    let is_on = |item: &&Node| {
        item.get("enabled")
            .is_none_or(|on| on.flag().unwrap_or(false))
    };
    (node.items().iter().filter(is_on))
        .filter_map(|item| item.get("type").unwrap_or(item).text().ok())
        .flat_map(|names| names.split(','))
        .any(|name| toolset(name).is_some_and(|tools| tools.len() > 1))
}

/// The tools that a name stands for: none, with a warning, for another program's tool.
fn named(name: &str, node: &Node, loader: &mut Loader) -> Result<Vec<ToolName>> {
    if let Some(tool) = tool(name) {
        return Ok(vec![tool]);
    }
    if let Some(tools) = toolset(name) {
        return Ok(tools.to_vec());
    }
    let known = (TOOLSETS.iter().map(|(name, _)| *name)).chain(tool_names());
    if names::contains(agentpool::TOOLS, name) || !is_typo(name, known.clone()) {
        loader.ignore(node, name);
        return Ok(Vec::new());
    }
    Err(node.diagnostic(names::unknown(name, "a tool or toolset", known)))
}

fn is_typo<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> bool {
    names::nearest(name, known.filter(|it| !ONCE_IGNORED.contains(it))).is_some()
}

fn toolset(name: &str) -> Option<&'static [ToolName]> {
    // AgentPool has used both names.
    let name = if names::same(name, "execution") {
        "process_management"
    } else {
        name
    };
    let found = TOOLSETS.iter().find(|(known, _)| names::same(known, name));
    found.map(|(_, tools)| *tools)
}

pub(super) fn tool(name: &str) -> Option<ToolName> {
    ToolName::all().find(|tool| names::same(tool.name(), name))
}

fn tool_names<'a>() -> impl Iterator<Item = &'a str> + Clone {
    ToolName::all().map(|tool| tool.name())
}

pub(super) fn not_a_tool(name: &str) -> String {
    names::unknown(name, "a tool", tool_names())
}

/// Reads the long form, `{type: file_access, tools: {write: false}}`.
fn read_toolset(node: &Node, loader: &mut Loader) -> Result<Vec<ToolName>> {
    let Some(kind) = node.get("type") else {
        KEYS.check(node, loader)?;
        return Err(node.must_be("a list of names or of `type: name` entries"));
    };
    let name = kind.text()?;
    let mut tools = named(name, kind, loader)?;
    if tools.is_empty() {
        return Ok(tools);
    }
    // Ignoring such an option would move the tools out of their sandbox.
    if let Some(option) = node.get_any(agentpool::TOOLSET_CONFINEMENTS) {
        loader.warn(option, format!(
            "`{}` cannot be honoured, so `{name}` is left out; remove it to use these tools on this machine",
            option.key
        ));
        return Ok(Vec::new());
    }

    let section = KEYS.check(node, loader)?;
    if section.read("enabled", Node::flag)? == Some(false) {
        return Ok(Vec::new());
    }
    let own = tools.clone();
    for switch in section.entries("tools")? {
        let is_on = switch.flag()?;
        match tool(&switch.key) {
            Some(tool) if !own.contains(&tool) => {
                let tool = tool.name();
                let message =
                    format!("`{tool}` is not part of `{name}`, so this switch is ignored");
                loader.warn(switch, message);
            }
            Some(tool) => tools.retain(|kept| is_on || *kept != tool),
            None if is_typo(&switch.key, tool_names()) => {
                return Err(switch.diagnostic(not_a_tool(&switch.key)));
            }
            None => loader.ignore(switch, &switch.key),
        }
    }
    Ok(tools)
}
