//! Development commands, run as `cargo xtask COMMAND`, and the mock model and
//! the test editor that they share with the end-to-end tests.
//!
//! Invariant: they meet the server only as an editor does, as a process on
//! pipes, so what they report holds for the binary that ships.

#![cfg(unix)]

pub mod bench;
pub mod cli;
pub mod editor;
mod hosts;
pub mod interop;
pub mod isolation;
mod json;
#[cfg(test)]
mod layering;
pub mod leftovers;
pub mod model;
pub mod monitor;
pub mod peers;
mod poll;
pub mod process;
pub mod scratch;
pub mod server;
pub mod spike;
mod start_order;
mod tap;
mod wire;
