//! Repository checks.

#[cfg(test)]
mod layering;

fn main() {}
