//! The session tree.

mod limits;

pub use limits::Limits;
