//! Calls a model over HTTP, in any API. Only `transport` touches the network.

mod call;
mod check;
mod describe;
mod endpoint;
mod framing;
mod reader;
mod retry;
#[cfg(test)]
pub(super) mod tests;
mod transport;

use futures::StreamExt;
use futures::stream::{self, BoxStream};

pub(crate) use self::check::check;
use self::endpoint::Endpoint;
use self::transport::Network;
use super::{Model, ModelEvent, ModelRequest};
use crate::config::HttpModelConfig;

/// Holds no state: each call reads the key and connects.
pub(super) struct HttpModel(pub(super) HttpModelConfig);

impl Model for HttpModel {
    fn reply<'a>(&'a self, request: ModelRequest<'a>) -> BoxStream<'a, ModelEvent> {
        match Endpoint::new(&self.0, self.0.provider.key().as_deref()) {
            Ok(endpoint) => call::stream(&Network, endpoint, request),
            Err(error) => stream::iter([ModelEvent::Failed(error.into())]).boxed(),
        }
    }
}
