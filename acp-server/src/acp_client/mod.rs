//! The client side of ACP, toward another vendor's agent in a child process.
//!
//! Invariant: the agent's output is untrusted input. Whatever it writes, or
//! fails to read, costs bounded memory and can fail only its own work.

pub(crate) mod error;
pub(crate) mod incoming;
pub(crate) mod peer;
pub(crate) mod process;
pub(crate) mod tool_call;
pub(crate) mod vendors;
pub(crate) mod wire;

pub(crate) use self::error::AgentError;
pub(crate) use self::process::NESTING_VARIABLE;
