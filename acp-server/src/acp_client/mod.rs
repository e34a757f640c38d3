//! The client side of ACP, toward another process.

pub(crate) mod error;
pub(crate) mod peer;
pub(crate) mod program;
pub(crate) mod wire;

pub(crate) use self::error::AgentError;
pub(crate) use self::program::NESTING_VARIABLE;
