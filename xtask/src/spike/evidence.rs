//! What a client leaves for the judge.

use serde::{Deserialize, Serialize};

use crate::wire::Wire;

/// How many updates a client says that it threw away.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Dropped {
    /// During the first turn.
    pub(super) live: usize,
    /// While it reopened the thread.
    pub(super) reopening: usize,
}

/// All that is observed of one client.
#[derive(Debug, Clone)]
pub(super) struct Evidence {
    /// A new thread and its first turn.
    pub(super) live: Wire,
    /// That thread in a second server process, and its second turn.
    pub(super) reopened: Wire,
    pub(super) dropped: Dropped,
}
