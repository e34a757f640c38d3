//! What the agent loop asks of a model, whether a provider serves it or a script.

use futures::stream::BoxStream;

use super::conversation::{AssistantPart, Message};

/// A source of replies.
pub(crate) trait Model: Send + Sync {
    /// Streams one reply, which ends with one `Done` or one `Failed`.
    ///
    /// Dropping the stream cancels the call. Time during which the stream is
    /// not polled counts towards no timeout, so a slow editor cannot cause one.
    fn reply<'a>(&'a self, request: ModelRequest<'a>) -> BoxStream<'a, ModelEvent>;
}

/// The input of one model call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ModelRequest<'a> {
    pub(crate) system: &'a str,
    /// Each tool call is followed by exactly one result, in any order.
    pub(crate) messages: &'a [Message],
    pub(crate) tools: &'a [ToolSpec],
    /// The same for all requests of one conversation.
    pub(crate) cache_key: &'a str,
}

/// A tool's definition, as sent to a model.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ToolSpec {
    pub(crate) name: String,
    pub(crate) description: String,
    /// A JSON Schema of type `object`.
    pub(crate) parameters: serde_json::Value,
}

/// A step in the arrival of a reply.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ModelEvent {
    Text(String),
    Reasoning(String),
    /// Something arrived that is not shown, such as tool arguments.
    Progress,
    /// The call failed and will be made again; one line for the user.
    Retrying(String),
    Done(ModelReply),
    Failed(ModelError),
}

/// A whole reply, the streamed text and reasoning included.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ModelReply {
    pub(crate) parts: Vec<AssistantPart>,
    pub(crate) finish: Finish,
    pub(crate) usage: Option<TokenUsage>,
    /// Why the provider refused, or else empty.
    pub(crate) refusal_reason: String,
}

impl ModelReply {
    pub(crate) fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            AssistantPart::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }
}

/// Why the model stopped. Whether it wants tools shows in the parts alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finish {
    Stop,
    MaxTokens,
    Refusal,
}

/// The tokens of one call, as the provider reports them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct TokenUsage {
    /// The whole prompt, cached or not.
    pub(crate) input: u64,
    pub(crate) output: u64,
    /// The parts of `input` that were read from a cache, and written to one.
    pub(crate) cached: u64,
    pub(crate) cache_write: u64,
    /// In US dollars.
    pub(crate) cost: Option<f64>,
}

/// A call that failed and is not retried. The message is one line, with the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ModelError {
    pub(crate) message: String,
    pub(crate) cause: ErrorCause,
}

/// What would have to change for a failed call to work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorCause {
    /// The provider refuses something that the request holds.
    Content,
    /// The request does not fit in the model's context.
    Length,
    /// The provider does not accept the signatures of earlier reasoning.
    Signature,
    /// A setting, the key, the network, the server: the same request may work later.
    Environment,
}

impl From<String> for ModelError {
    fn from(message: String) -> Self {
        let cause = ErrorCause::Environment;
        Self { message, cause }
    }
}
