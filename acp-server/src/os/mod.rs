//! Child processes and HTTP clients.

pub(crate) mod http;
pub(crate) mod process;
