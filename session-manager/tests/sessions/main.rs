//! The session tree through its public API.

#![cfg(test)]

mod catalog;
mod forks;
mod memory;
mod mirrors;
mod phase_2;
mod replay;
mod runs;
mod saving;
mod support;
