//! The Model Context Protocol, in both directions.
//!
//! Invariant: whatever a server does, it costs only its own tools, and what it
//! says is shown or stored only once its variables and headers are hidden.

pub(crate) mod bridge;
mod client;
mod names;
mod output;
mod schema;
mod secrets;
mod server;
mod servers;
mod watched;

pub(crate) use self::client::check;
pub(crate) use self::secrets::Secrets;
pub(crate) use self::servers::{McpTool, Servers};
