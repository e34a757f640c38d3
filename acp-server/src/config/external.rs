//! An agent with `type: acp`: another program.

use std::path::PathBuf;

use super::error::Result;
use super::installed::{self, KnownAgent};
use super::loader::Loader;
use super::names::{self, quoted};
use super::section::{Ignored, Keys, Section};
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
        "isolation",
        "host",
        "mode",
        // AgentPool's spellings.
        "provider",
        "registry_id",
        "extra_args",
        "env_vars",
        "auto_approve",
    ],
    ignored: Ignored::Only(&[agentpool::AGENT_KEYS, agentpool::ACP_KEYS]),
};

const CUSTOM: &str = "custom";

/// Why the agent cannot be started, if AgentPool would have to install it.
pub(super) fn why_unsupported(node: &Node) -> Result<Option<String>> {
    let unknown = preset_name(node)?.filter(|name| installed::known(name).is_none());
    Ok(unknown.map(|name| format!("{} needs a `command` here", quoted(name))))
}

/// The name by which AgentPool would find the program, where there is no `command`.
fn preset_name(node: &Node) -> Result<Option<&str>> {
    if node.get("command").is_some() {
        return Ok(None);
    }
    let name = node.get_any(&["registry_id", "provider"]);
    let name = name.map(Node::text).transpose()?;
    Ok(name.filter(|name| !names::same(name, CUSTOM)))
}

pub(super) fn read(node: &Node, loader: &mut Loader) -> Result<ExternalAgentConfig> {
    (node.entries()?.iter()).try_for_each(check_enforceable)?;
    let section = KEYS.check(node, loader)?;
    let args = section.either("args", "extra_args")?;
    let known = preset_name(node)?.and_then(installed::known);
    let is_far = section.get("host").is_some();
    let (command, args) = match (section.get("command"), known) {
        (Some(command), _) if is_far => command::read_as_written(command, args)?,
        (Some(command), _) => command::read(command, args, loader)?,
        (None, Some(known)) if is_far => preset(known, command::words_of(args)?),
        (None, Some(known)) => preset(known, command::read_args(args, loader)?),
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
        env: Variables::read_env(section.either("env", "env_vars")?, loader)?,
        cwd: section.read("cwd", |cwd| read_cwd(cwd, loader))?,
        permission: read_permission(&section)?,
        mode: section.read("mode", Node::text)?.map(str::to_owned),
    })
}

fn preset(known: &KnownAgent, extra: Vec<String>) -> (String, Vec<String>) {
    let own = known.args.iter().map(|&arg| arg.to_owned());
    let own: Vec<_> = own.filter(|arg| !extra.contains(arg)).collect();
    (known.program.to_owned(), [own, extra].concat())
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

fn read_cwd(node: &Node, loader: &Loader) -> Result<PathBuf> {
    let path = (loader.resolve(node.text()?)).map_err(|error| node.diagnostic(error))?;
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
        Some(node) if node.key == "permission" => node.choice("a permission policy"),
        Some(node) if node.flag()? => Ok(AcpPermission::Allow),
        _ => Ok(AcpPermission::Ask),
    }
}
