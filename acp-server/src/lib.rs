//! A pool of coding agents behind the Agent Client Protocol.

mod agents;
pub mod config;
mod process;
mod tools;
