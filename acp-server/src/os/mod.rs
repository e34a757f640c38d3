//! Child processes, HTTP clients and blocking work.

#[cfg(not(demo_build))]
pub(crate) mod http;
pub(crate) mod open_files;
pub(crate) mod process;
pub(crate) mod repository;
pub(crate) mod sandbox;
pub(crate) mod stoppable;
