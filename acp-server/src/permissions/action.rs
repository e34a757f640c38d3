//! The things that need permission.

use crate::workspace::Target;

/// What an agent wants to do.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Action<'a> {
    Read(&'a Target),
    Change(&'a Target),
    Run(&'a str),
    /// Call the MCP tool that this key identifies within the session.
    CallMcpTool(&'a str),
    /// Start the process of the external subagent with this name.
    Start(&'a str),
    /// A read by an external agent, of files that are not known.
    ReadUnknown,
    /// Anything else by an external agent.
    Unknown,
}
