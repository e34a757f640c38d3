//! The pool's configuration.

mod resolved;

pub use resolved::Config;
pub(crate) use resolved::*;
