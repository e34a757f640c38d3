//! The built-in agents, and the key `extends`, which starts an agent from one of them.

use std::sync::LazyLock;

use super::error::Result;
use super::names;
use super::yaml::{self, Node};

static AGENTS: LazyLock<Result<Node>> = LazyLock::new(|| yaml::parse(include_str!("built_in.yml")));

pub(super) fn entries() -> Result<&'static [Node]> {
    AGENTS.as_ref().map_err(Clone::clone)?.entries()
}

/// The entry of the built-in agent that `agent` extends.
pub(super) fn extended_by(agent: &Node) -> Result<Option<&'static Node>> {
    let Some(name) = agent.get("extends") else {
        return Ok(None);
    };
    let found = names::find(name.text()?, "a built-in agent", entries()?, |it| &it.key);
    found.map(Some).map_err(|message| name.diagnostic(message))
}
