//! The Model Context Protocol, in both directions.
//!
//! Invariant: a server that fails or misbehaves affects only its own tools. Its output is
//! shown or stored only after the values of its variables and headers are hidden.

pub(crate) mod bridge;
#[cfg(not(demo_build))]
mod client;
mod names;
#[cfg(not(demo_build))]
mod output;
#[cfg(not(demo_build))]
mod schema;
mod secrets;
#[cfg_attr(demo_build, path = "no_server.rs")]
mod server;
mod servers;
mod tool;
#[cfg(not(demo_build))]
mod watched;
mod workspace_code;

pub(crate) use self::secrets::Secrets;
pub(crate) use self::server::check;
pub(crate) use self::servers::Servers;
pub(crate) use self::tool::McpTool;
pub(crate) use self::workspace_code::risk;
