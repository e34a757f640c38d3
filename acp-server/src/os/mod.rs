//! Child processes, HTTP clients and blocking work.

pub(crate) mod http;
pub(crate) mod process;
pub(crate) mod stoppable;
