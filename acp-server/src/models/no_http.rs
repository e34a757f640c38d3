//! Stands in for `http` in the build for `cargo demo`, which leaves out the HTTP library.

use futures::StreamExt;
use futures::stream::{self, BoxStream};

use super::{Model, ModelEvent, ModelRequest};
use crate::config::HttpModelConfig;

const NO_HTTP: &str = "this build runs only scripts; install acp-server with `cargo install`";

pub(super) struct HttpModel(pub(super) HttpModelConfig);

impl Model for HttpModel {
    fn reply<'a>(&'a self, _: ModelRequest<'a>) -> BoxStream<'a, ModelEvent> {
        stream::iter([ModelEvent::Failed(NO_HTTP.to_owned().into())]).boxed()
    }
}

pub(crate) async fn check(_: &HttpModelConfig) -> Result<(), String> {
    Err(NO_HTTP.to_owned())
}
