//! Dispatches the editor's messages, and answers those that concern no session.
//!
//! The SDK handles one message at a time, so nothing here waits. What must be
//! in order is done at once, and the rest on a task of its own.

use std::sync::Arc;
use std::time::Duration;

use acp_schema::{
    AgentCapabilities, AuthenticateRequest, CancelNotification, ClientCapabilities, Implementation,
    InitializeRequest, InitializeResponse, PromptCapabilities, ProtocolVersion,
    SessionAdditionalDirectoriesCapabilities, SessionCapabilities, SessionCloseCapabilities,
    SessionDeleteCapabilities, SessionForkCapabilities, SessionListCapabilities,
    SessionResumeCapabilities,
};
use agent_client_protocol::{Client, ConnectionTo, Dispatch, Error, Responder};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

use super::editor_link::EditorLink;
use super::error::parse_params;
use super::reply::{self, Reply, Response};
use super::transport::Outbox;
use super::{session_methods, steering};
use crate::agents::external::lead::Login;
use crate::session::{RequestError, Sessions, key_login};

/// How long requests other than prompts get to finish once the connection is ending.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct EditorConnection {
    outbox: Arc<Outbox>,
    /// Set by `initialize`.
    capabilities: Mutex<Option<Arc<ClientCapabilities>>>,
    sessions: Arc<Sessions>,
    /// The tasks that will each send a response.
    responding: TaskTracker,
}

impl EditorConnection {
    pub(super) fn new(sessions: Sessions, outbox: Arc<Outbox>) -> Self {
        Self {
            outbox,
            capabilities: Mutex::default(),
            sessions: Arc::new(sessions),
            responding: TaskTracker::new(),
        }
    }

    pub(super) fn dispatch(
        &self,
        message: Dispatch,
        client: ConnectionTo<Client>,
    ) -> Result<(), Error> {
        match message {
            Dispatch::Request(request, responder) => {
                let (method, params) = request.into_parts();
                let reply = match self.answer(&method, params, client.clone(), &responder) {
                    // A prompt needs further input to end, such as an answer or a cancel.
                    Ok(Reply::Later(work)) if method != "session/prompt" => {
                        Ok(Reply::later(Arc::clone(&self.outbox).count_request(work)))
                    }
                    reply => reply,
                };
                let outbox = Arc::clone(&self.outbox);
                let fence = move || outbox.fence(&client);
                reply::send(reply, responder, &self.responding, fence);
            }
            Dispatch::Notification(notification) => {
                let (method, params) = notification.into_parts();
                if method == "session/cancel" {
                    match parse_params::<CancelNotification>(params) {
                        Ok(cancel) => self.sessions.cancel(&cancel.session_id),
                        Err(error) => tracing::warn!("ignored a cancel: {error}"),
                    }
                }
            }
            Dispatch::Response(result, router) => return router.route_with_result(result),
        }
        Ok(())
    }

    /// Ends every session, and lets every request have its response.
    pub(super) async fn close(&self) {
        if self.responding.close() {
            // A load waits for an editor that may never read again.
            let responded = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.responding.wait());
            let ((), _) = tokio::join!(self.sessions.close_all(), responded);
            // A session may have opened in the meantime.
            self.sessions.close_all().await;
        }
    }

    fn answer(
        &self,
        method: &str,
        params: Value,
        client: ConnectionTo<Client>,
        responder: &Responder,
    ) -> Result<Reply, RequestError> {
        let cancellation = responder.cancellation();
        if method == "initialize" {
            return Ok(self.initialize(parse_params(params)?, client));
        }
        if self.responding.is_closed() {
            return Err(RequestError::Failed(
                "the server is shutting down".to_owned(),
            ));
        }
        let capabilities = self.capabilities.lock().clone();
        let link = self.link(client, capabilities.ok_or(RequestError::NotInitialized)?);
        let sessions = Arc::clone(&self.sessions);
        Ok(match method {
            "authenticate"
                if let Some(login) = sessions.login.clone().filter(|it| it.is_offered()) =>
            {
                let (request, id) = (parse_params(params)?, json!(responder.id()));
                Reply::later(async move {
                    tokio::select! {
                    result = authenticate(&login, request, id, link) => result,
                    () = cancellation.cancelled() => Err(RequestError::Failed("the login was cancelled".to_owned())),
                    }
                })
            }
            "authenticate" if params["methodId"] == key_login::METHOD_ID => {
                Reply::later(async move {
                    sessions.check_key().await?;
                    Ok(Response::new(json!({})))
                })
            }
            _ => session_methods::answer(method, params, sessions, link, cancellation)?,
        })
    }

    /// Answers with version 1 whatever was asked for, as that is the only one spoken here.
    fn initialize(&self, request: InitializeRequest, client: ConnectionTo<Client>) -> Reply {
        let link = self.link(client, Arc::new(request.client_capabilities));
        *self.capabilities.lock() = Some(Arc::clone(&link.capabilities));
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .resume(SessionResumeCapabilities::new())
            .fork(SessionForkCapabilities::new())
            .close(SessionCloseCapabilities::new())
            .delete(SessionDeleteCapabilities::new())
            .additional_directories(SessionAdditionalDirectoriesCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .mcp_capabilities(acp_schema::McpCapabilities::new().http(true))
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .session_capabilities(sessions);
        let server = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let response = InitializeResponse::new(ProtocolVersion::V1).meta(steering::capability());
        let mut response = response.agent_capabilities(capabilities).agent_info(server);
        if key_login::is_supported(&link.capabilities) && self.sessions.lacked_key() {
            response.auth_methods.push(key_login::method());
        }
        let Some(login) = self.sessions.login.clone() else {
            return Reply::now(response);
        };
        Reply::later(async move {
            login.add_to_response(&mut response, link).await;
            Ok(Response::new(response))
        })
    }

    fn link(
        &self,
        client: ConnectionTo<Client>,
        capabilities: Arc<ClientCapabilities>,
    ) -> Arc<EditorLink> {
        Arc::new(EditorLink {
            client,
            outbox: Arc::clone(&self.outbox),
            capabilities,
        })
    }
}

async fn authenticate(
    login: &Login,
    request: AuthenticateRequest,
    id: Value,
    link: Arc<EditorLink>,
) -> Result<Response, RequestError> {
    let unknown = || {
        RequestError::InvalidParams(
            "there is no such login method; choose one that `initialize` offered".to_owned(),
        )
    };
    login
        .authenticate(request, id, link)
        .await
        .ok_or_else(unknown)??;
    Ok(Response::new(json!({})))
}
