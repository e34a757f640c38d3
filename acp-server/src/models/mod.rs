//! Models served over HTTP.
//!
//! Invariant: a reply is `Done` only if its server said it was finished, and
//! then it holds every tool call the server sent, each apart from the others.
//!
//! Each wire format has a module with a `request` and a `stream` half. Both are
//! free of I/O; `call` alone waits, and `transport` alone touches the network.
//! `docs/models.md` says why no client library does this work.

mod anthropic;
mod call;
mod chat;
mod check;
pub(crate) mod conversation;
mod draft;
mod endpoint;
mod failure;
mod framing;
mod gemini;
mod history;
pub(crate) mod model;
mod reader;
mod responses;
mod retry;
pub(crate) mod script;
#[cfg(test)]
mod tests;
mod transport;
mod wire;

use futures::StreamExt;
use futures::stream::{self, BoxStream};

use self::call::Call;
pub(crate) use self::check::check;
use self::endpoint::Endpoint;
pub(crate) use self::model::ToolSpec;
use self::model::{Model, ModelEvent, ModelRequest};
use self::transport::Network;
use crate::config::HttpModelConfig;

/// A model behind an HTTP endpoint, in any of the wire formats.
#[derive(Debug)]
pub(crate) struct HttpModel {
    config: HttpModelConfig,
}

impl HttpModel {
    /// Does no work: the key is read, and the connection made, by each call.
    pub(crate) fn new(config: HttpModelConfig) -> Self {
        Self { config }
    }
}

impl Model for HttpModel {
    fn reply<'a>(&'a self, request: ModelRequest<'a>) -> BoxStream<'a, ModelEvent> {
        match Endpoint::new(&self.config, key_of(&self.config).as_deref()) {
            Ok(endpoint) => Call::new(&Network, endpoint, request).into_stream(),
            Err(error) => stream::iter([ModelEvent::Failed(error)]).boxed(),
        }
    }
}

fn key_of(config: &HttpModelConfig) -> Option<String> {
    std::env::var(config.provider.api_key_env.as_ref()?).ok()
}
