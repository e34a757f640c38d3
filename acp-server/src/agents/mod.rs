//! The agents of the pool.

pub(crate) mod conversation;
pub(crate) mod model;
pub(crate) mod provider;
pub(crate) mod script;
