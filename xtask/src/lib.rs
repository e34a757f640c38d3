//! Development commands, run as `cargo xtask COMMAND`.
//!
//! Invariant: they meet the server only as an editor does, as a process on
//! pipes, so what they report holds for the binary that ships.

pub mod bench;
pub mod client;
pub mod interop;
pub mod isolation;
#[cfg(test)]
mod layering;
pub mod model;
pub mod peers;
mod poll;
pub mod scratch;
pub mod server;
pub mod spike;
mod tap;
mod wire;
