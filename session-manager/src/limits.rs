//! The bounds on delegation.

use std::time::Duration;

/// How much work one session may start, and how long that work may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How many levels of children the root may have. At 0 it cannot delegate.
    pub max_depth: u32,
    /// How many children of one parent run at once. Further ones queue.
    pub max_concurrent: u32,
    /// How many tasks the whole tree may start in one turn.
    pub max_per_turn: u32,
    /// How many model calls one task or turn may make.
    pub max_steps: u32,
    /// How long a child may be silent, not counting the time that it waits
    /// for the user, the editor, a tool or its own child.
    pub idle_timeout: Duration,
    /// How long a tool may run, not counting the time that it waits for the
    /// user or the editor. Delegation is exempt.
    pub tool_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_depth: 1,
            max_concurrent: 8,
            max_per_turn: 64,
            max_steps: 100,
            idle_timeout: Duration::from_mins(5),
            tool_timeout: Duration::from_mins(20),
        }
    }
}
