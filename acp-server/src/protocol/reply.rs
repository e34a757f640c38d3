//! A response, which may take time, and an action to run right after it.

use agent_client_protocol::{Error, Responder};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

use crate::session::RequestError;

pub(super) enum Reply {
    Now(Response),
    Later(BoxFuture<'static, Result<Response, RequestError>>),
}

pub(super) struct Response {
    result: Value,
    then: Option<Box<dyn FnOnce() + Send>>,
}

impl Response {
    pub(super) fn new(result: impl Serialize) -> Self {
        Self {
            result: json!(result),
            then: None,
        }
    }

    /// Runs `then` as soon as the response is queued for the editor.
    pub(super) fn then(mut self, then: impl FnOnce() + Send + 'static) -> Self {
        self.then = Some(Box::new(then));
        self
    }
}

impl Reply {
    pub(super) fn now(result: impl Serialize) -> Self {
        Self::Now(Response::new(result))
    }

    pub(super) fn later(
        work: impl Future<Output = Result<Response, RequestError>> + Send + 'static,
    ) -> Self {
        Self::Later(work.boxed())
    }
}

/// Responds at once, or on a task of `tasks`. `fence` is called right behind the response.
pub(super) fn send(
    reply: Result<Reply, RequestError>,
    responder: Responder,
    tasks: &TaskTracker,
    fence: impl FnOnce() + Send + 'static,
) {
    let respond = move |response: Result<Response, RequestError>| {
        let (result, then) = match response {
            Ok(response) => (Ok(response.result), response.then),
            Err(error) => (Err(Error::from(error)), None),
        };
        // This fails only when the editor is gone, and then the connection closes anyway.
        let _ = responder.respond_with_result(result);
        fence();
        if let Some(then) = then {
            then();
        }
    };
    match reply {
        Ok(Reply::Later(work)) => drop(tasks.spawn(work.map(respond))),
        Ok(Reply::Now(response)) => respond(Ok(response)),
        Err(error) => respond(Err(error)),
    }
}
