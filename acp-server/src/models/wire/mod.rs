//! What a model API implements, and the parts that the APIs share. Nothing here does I/O.

pub(super) mod builder;
pub(super) mod error;
pub(super) mod json;
pub(super) mod reasoning;
mod rejection_kind;
pub(super) mod settings;
mod think_tags;
pub(super) mod turns;

use serde_json::Value;

use self::builder::ReplyBuilder;
use self::error::AttemptError;
use super::{ModelRequest, ToolSpec};
use crate::config::HttpModelConfig;

/// All that is particular to one model API.
pub(super) struct ApiSpec {
    /// The path under `base_url` that serves the named model, and any `?query`.
    pub(super) route: fn(model: &str) -> String,
    /// Sent with every request.
    pub(super) headers: &'static [(&'static str, &'static str)],
    /// The header that carries the API key, and the text before the key.
    pub(super) key_header: (&'static str, &'static str),
    /// Builds a request's body.
    pub(super) encode: fn(&HttpModelConfig, ModelRequest<'_>) -> Value,
    pub(super) decoder: fn(&[ToolSpec]) -> Box<dyn Decoder + '_>,
}

/// Reads the frames of one reply.
pub(super) trait Decoder: Send {
    /// Adds one JSON frame, or a whole unstreamed reply.
    fn frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), AttemptError>;

    /// Handles a `[DONE]` frame. Gateways append one to any format, even to a broken stream.
    fn done(&mut self, reply: &mut ReplyBuilder) {
        reply.closed = true;
    }

    /// Adds what is known only after the last frame.
    fn end(&mut self, _reply: &mut ReplyBuilder) -> Result<(), AttemptError> {
        Ok(())
    }
}
