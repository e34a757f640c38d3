//! Checks that dependencies point one way: between the crates, and inside `acp-server`.

mod crates;
mod imports;
mod modules;
