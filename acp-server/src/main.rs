//! The `acp-server` binary.

fn main() {}
