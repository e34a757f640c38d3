//! An agent with `type: acp`: another program.

use std::path::PathBuf;

use super::error::Result;
use super::installed::{self, KnownAgent};
use super::names::{self, quoted};
use super::section::{self, Ignored, Keys, Section};
use super::source::Source;
use super::yaml::Node;
use super::{AcpPermission, ExternalAgentConfig, Variables, agentpool, command, model_agent};

pub(super) const KEYS: Keys = Keys {
    of: "an `acp` agent",
    known: &[
        "type",
        "description",
        "command",
        "args",
        "env",
        "cwd",
        "permission",
        "display_name",
        // AgentPool's spellings.
        "provider",
        "registry_id",
        "extra_args",
        "env_vars",
        "auto_approve",
    ],
    ignored: Ignored::Only(&[agentpool::AGENT_KEYS, agentpool::ACP_KEYS]),
};

pub(super) const PERMISSIONS: &[(&str, AcpPermission)] = &[
    ("ask", AcpPermission::Ask),
    ("allow", AcpPermission::Allow),
    ("reject", AcpPermission::Reject),
];

const CUSTOM: &str = "custom";

/// Why the agent cannot be started, if AgentPool would have to install it.
pub(super) fn why_unsupported(node: &Node) -> Result<Option<String>> {
    Ok(match preset_name(node)? {
        Some(name) if installed::known(name).is_none() => {
            Some(format!("{} needs a `command` here", quoted(name)))
        }
        _ => None,
    })
}

/// The name by which AgentPool would find the program, where there is no `command`.
fn preset_name(node: &Node) -> Result<Option<&str>> {
    if section::peek(node, "command").is_some() {
        return Ok(None);
    }
    let name = section::peek(node, "registry_id").or(section::peek(node, "provider"));
    let name = name.map(Node::text).transpose()?;
    Ok(name.filter(|name| !names::same(name, CUSTOM)))
}

pub(super) fn read(node: &Node, source: &mut Source<'_>) -> Result<ExternalAgentConfig> {
    (node.entries()?.iter()).try_for_each(check_enforceable)?;
    let section = KEYS.check(node, source)?;
    let args = section.either("args", "extra_args")?;
    let (command, args) = match (
        section.get("command"),
        preset_name(node)?.and_then(installed::known),
    ) {
        (Some(command), _) => command::read(command, args, source)?,
        (None, Some(known)) => preset(known, command::read_args(args, source)?),
        (None, None) => {
            return Err(node.diagnostic(format!(
                "{} needs a `command`, such as claude-agent-acp",
                quoted(&node.key)
            )));
        }
    };
    Ok(ExternalAgentConfig {
        command,
        args,
        env: Variables::read_env(section.either("env", "env_vars")?, source)?,
        cwd: section.read("cwd", |cwd| read_cwd(cwd, source))?,
        permission: read_permission(&section)?,
    })
}

fn preset(known: &KnownAgent, extra: Vec<String>) -> (String, Vec<String>) {
    let mut args = known.args();
    args.retain(|arg| !extra.contains(arg));
    args.extend(extra);
    (known.program.to_owned(), args)
}

/// Refuses a setting that the user would rely on, and the program would never see.
fn check_enforceable(entry: &Node) -> Result<()> {
    let key = entry.key.as_str();
    let is_refused = match key {
        _ if entry.is_null() => false,
        // In AgentPool this adds delegation, which a lead always has here.
        "tools" | "toolsets" => {
            entry.items().is_empty() || !entry.items().iter().all(is_subagent_toolset)
        }
        "allow_file_operations" | "allow_terminal" => !entry.flag()?,
        _ if agentpool::ACP_CONFINEMENTS.contains(&key) => !agentpool::is_local(entry),
        _ => model_agent::KEYS.known.contains(&key) && !KEYS.known.contains(&key),
    };
    if is_refused {
        return Err(entry.diagnostic(format!(
            "`{key}` cannot be enforced in another program; remove it, and set it through \
             that program's `args`, `env` or own settings"
        )));
    }
    Ok(())
}

fn is_subagent_toolset(item: &Node) -> bool {
    matches!(item.entries(), Ok([only]) if only.key == "type" && only.text().ok() == Some("subagent"))
}

fn read_cwd(node: &Node, source: &Source<'_>) -> Result<PathBuf> {
    let path = (source.resolve(node.text()?)).map_err(|error| node.diagnostic(error))?;
    // Looking up `.` in a folder needs the same permission as entering the folder.
    match path.join(".").metadata() {
        Ok(found) if found.is_dir() => Ok(path),
        _ => Err(node.diagnostic(format!(
            "{} is not a folder that can be entered; correct `cwd`, or remove it to use the workspace",
            path.display()
        ))),
    }
}

fn read_permission(section: &Section<'_>) -> Result<AcpPermission> {
    match section.either("permission", "auto_approve")? {
        Some(node) if node.key == "permission" => node.choice("a permission policy", PERMISSIONS),
        Some(node) if node.flag()? => Ok(AcpPermission::Allow),
        _ => Ok(AcpPermission::Ask),
    }
}
