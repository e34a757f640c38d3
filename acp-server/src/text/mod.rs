//! Cutting, decoding and quoting text.

pub(crate) mod command_output;
pub(crate) mod cut;
pub(crate) mod display;
pub(crate) mod encoding;
pub(crate) mod keys;
pub(crate) mod line_endings;
pub(crate) mod lines;
