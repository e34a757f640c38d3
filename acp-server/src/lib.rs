//! A pool of coding agents behind the Agent Client Protocol, with every subagent in view.
//!
//! The modules are layers, which `docs/architecture.md` lists.
//!
//! Invariant: data flows one way. Agents and tools emit events and know nothing
//! of display modes; only the `protocol` module speaks to the editor. While the
//! editor is not reading, agents wait, and a cancel still stops them.
//!
//! ```
//! use acp_server::config::Config;
//! use acp_server::protocol::Server;
//! use session_manager::Store;
//! use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! let config = Config::from_yaml("agents: {lead: {model: 'ollama:qwen3'}}");
//! let (editor, server) = tokio::io::duplex(4096);
//! let (input, output) = tokio::io::split(server);
//! let server = Server::new(config, Store::in_memory());
//! tokio::spawn(server.serve(input, output, std::future::pending()));
//!
//! let request = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}"#;
//! let mut editor = BufReader::new(editor);
//! editor.write_all(format!("{request}\n").as_bytes()).await?;
//!
//! let mut reply = String::new();
//! editor.read_line(&mut reply).await?;
//! assert!(reply.contains(r#""name":"acp-server""#));
//! # Ok(())
//! # }
//! ```

#![cfg_attr(
    demo_build,
    allow(dead_code, unused_imports, reason = "its users are left out")
)]

mod acp_client;
mod agents;
mod changes;
pub mod cli;
pub mod config;
mod editor;
mod hosts;
mod mcp;
mod models;
mod os;
mod permissions;
pub mod protocol;
mod session;
mod text;
mod tools;
mod workspace;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
