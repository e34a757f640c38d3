//! The session tree through its public API.

#![cfg(test)]

mod phase_2;
mod support;
