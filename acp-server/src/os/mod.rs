//! Child processes, the sandbox, private files, locks, HTTP clients and blocking work.

pub(crate) mod files;
pub(crate) mod heap;
#[cfg(not(demo_build))]
pub(crate) mod http;
pub(crate) mod keyed_locks;
pub(crate) mod open_files;
pub(crate) mod process;
pub(crate) mod repository;
pub(crate) mod sandbox;
pub(crate) mod stoppable;
