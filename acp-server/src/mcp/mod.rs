//! The Model Context Protocol, in both directions.
//!
//! Invariant: a server that fails or misbehaves affects only its own tools. Its output is
//! shown or stored only after the values of its variables and headers are hidden.

pub(crate) mod bridge;
mod client;
mod names;
mod output;
mod schema;
mod secrets;
mod server;
mod servers;
mod tool;
mod watched;

pub(crate) use self::client::check;
pub(crate) use self::secrets::Secrets;
pub(crate) use self::servers::Servers;
pub(crate) use self::tool::McpTool;
