//! One entry under `agents`.

use strum::{AsRefStr, VariantArray};

use super::error::Result;
use super::loader::Loader;
use super::model_agent::{self, PoolSettings};
use super::names;
use super::section::Keys;
use super::yaml::Node;
use super::{AgentConfig, AgentKind, agentpool, built_in, external};

#[derive(Clone, Copy, AsRefStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
enum AgentType {
    Native,
    Acp,
}

#[derive(Clone, Copy, AsRefStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
enum Isolation {
    None,
    Worktree,
}

/// The reason, if this is a kind of agent that only AgentPool can run.
pub(super) fn why_unsupported(node: &Node) -> Result<Option<String>> {
    if let Some(kind) = node.get("type") {
        let name = kind.text()?;
        if names::contains(agentpool::AGENT_TYPES, name) {
            return Ok(Some(format!(
                "`type: {name}` needs to be `type: acp` with a `command` here"
            )));
        }
    }
    match read_type(node)? {
        AgentType::Native => Ok(None),
        AgentType::Acp => external::why_unsupported(node),
    }
}

fn read_type(node: &Node) -> Result<AgentType> {
    match (node.get("type"), node.get("command")) {
        (Some(kind), _) => kind.choice("a type of agent"),
        (None, Some(command)) => {
            Err(command
                .diagnostic("`command` is a key of an agent with `type: acp`; add that type"))
        }
        (None, None) => Ok(AgentType::Native),
    }
}

pub(super) fn read(
    node: &Node,
    shared: PoolSettings<'_>,
    loader: &mut Loader,
) -> Result<AgentConfig> {
    let host = node
        .get("host")
        .map(|it| shared.hosts.find(it))
        .transpose()?;
    let is_isolated = read_isolation(node)?;
    let unisolated = node.get("isolation").filter(|_| !is_isolated);
    if let Some(key) = unisolated.or(node.get("cwd")).filter(|_| host.is_some()) {
        return Err(key.diagnostic(format!(
            "an agent with a `host` works in a copy of the workspace; remove `{}`",
            key.key
        )));
    }
    let kind = match read_type(node)? {
        AgentType::Native => AgentKind::Model(model_agent::read(node, shared, loader)?),
        AgentType::Acp => AgentKind::External(external::read(node, loader)?),
    };
    let base = built_in::extended_by(node)?.map(read_description);
    Ok(AgentConfig {
        name: node.key.clone(),
        description: read_description(node)?.or(base.transpose()?.flatten()),
        is_isolated: is_isolated || host.is_some(),
        host,
        kind,
    })
}

pub(super) fn read_isolation(node: &Node) -> Result<bool> {
    let isolation = node
        .get("isolation")
        .map(|it| it.choice("a kind of isolation"));
    Ok(matches!(isolation.transpose()?, Some(Isolation::Worktree)))
}

pub(super) fn read_description(node: &Node) -> Result<Option<String>> {
    let text = node.get("description").map(Node::text).transpose()?;
    Ok(text.filter(|text| !text.is_empty()).map(str::to_owned))
}

/// Checks the key that names an agent or a team, whose own keys are `keys`.
pub(super) fn check_name(node: &Node, keys: &Keys) -> Result<()> {
    let (name, what) = (node.key.as_str(), keys.of);
    if let Some(message) = names::why_not_a_name(name, what) {
        return Err(node.diagnostic(message));
    }
    // A key that lost its indentation would otherwise become an agent with every tool.
    let is_key = keys.owns(name) || name != "mode" && external::KEYS.owns(name);
    if is_key && !node.is_map() {
        return Err(node.diagnostic(format!(
            "`{name}` is a key of {what}; indent it under the name that it belongs to"
        )));
    }
    Ok(())
}
