//! One entry under `agents`.

use super::error::Result;
use super::model_agent::{self, PoolSettings};
use super::names::{self, quoted};
use super::section::{self, Keys};
use super::source::Source;
use super::yaml::{Node, Value};
use super::{AgentConfig, AgentKind, agentpool, external};

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Copy)]
enum AgentType {
    Model,
    External,
}

/// The reason, if this is a kind of agent that only AgentPool can run.
pub(super) fn why_unsupported(node: &Node) -> Result<Option<String>> {
    if let Some(kind) = section::peek(node, "type") {
        let name = kind.text()?;
        if names::contains(agentpool::AGENT_TYPES, name) {
            return Ok(Some(format!(
                "`type: {name}` needs to be `type: acp` with a `command` here"
            )));
        }
    }
    match read_type(node)? {
        AgentType::Model => Ok(None),
        AgentType::External => external::why_unsupported(node),
    }
}

fn read_type(node: &Node) -> Result<AgentType> {
    match (section::peek(node, "type"), section::peek(node, "command")) {
        (Some(kind), _) => kind.choice(
            "a type of agent",
            &[("native", AgentType::Model), ("acp", AgentType::External)],
        ),
        (None, Some(command)) => {
            Err(command
                .diagnostic("`command` is a key of an agent with `type: acp`; add that type"))
        }
        (None, None) => Ok(AgentType::Model),
    }
}

pub(super) fn read(
    node: &Node,
    shared: PoolSettings<'_>,
    source: &mut Source<'_>,
) -> Result<AgentConfig> {
    check_name(node, &model_agent::KEYS)?;
    let kind = match read_type(node)? {
        AgentType::Model => AgentKind::Model(model_agent::read(node, shared, source)?),
        AgentType::External => AgentKind::External(external::read(node, source)?),
    };
    Ok(AgentConfig {
        name: node.key.clone(),
        description: read_description(node)?,
        kind,
    })
}

pub(super) fn read_description(node: &Node) -> Result<Option<String>> {
    let text = section::peek(node, "description")
        .map(Node::text)
        .transpose()?;
    Ok(text.filter(|text| !text.is_empty()).map(str::to_owned))
}

/// Checks the key that names an agent or a team, whose own keys are `keys`.
pub(super) fn check_name(node: &Node, keys: &Keys) -> Result<()> {
    let (name, what) = (node.key.as_str(), keys.of);
    if let Some(message) = why_not_a_name(name, what) {
        return Err(node.diagnostic(message));
    }
    // A key that lost its indentation would otherwise become an agent with every tool.
    let is_key = keys.known.contains(&name) || external::KEYS.known.contains(&name);
    if is_key && !matches!(node.value, Value::Map(_)) {
        return Err(node.diagnostic(format!(
            "`{name}` is a key of {what}; indent it under the name that it belongs to"
        )));
    }
    Ok(())
}

/// The error for an invalid name. Names appear in Markdown, titles and tool calls.
pub(super) fn why_not_a_name(name: &str, what: &str) -> Option<String> {
    let is_allowed = |c: char| !c.is_control() && c != '`';
    let fits = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    (!fits || name != name.trim() || !name.chars().all(is_allowed)).then(|| {
        format!(
            "{} cannot name {what}; use 1 to {MAX_NAME_CHARS} characters on one line, \
             with no backtick and no space at either end",
            quoted(name)
        )
    })
}
