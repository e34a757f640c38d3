//! Events to updates.

mod mode;

pub use mode::{DisplayMode, UnknownDisplayMode};
