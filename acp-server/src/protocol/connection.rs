//! Routes the editor's messages to its sessions.
//!
//! The SDK handles one message at a time, so nothing here waits. What must be
//! in order is done at once, and the rest on a task of its own.

use std::sync::Arc;
use std::time::Duration;

use acp_schema::{
    AgentCapabilities, AuthenticateRequest, CancelNotification, ClientCapabilities,
    CloseSessionRequest, DeleteSessionRequest, Implementation, InitializeRequest,
    InitializeResponse, LoadSessionRequest, PromptCapabilities, PromptRequest, ProtocolVersion,
    ResumeSessionRequest, SessionAdditionalDirectoriesCapabilities, SessionCapabilities,
    SessionCloseCapabilities, SessionDeleteCapabilities, SessionForkCapabilities, SessionId,
    SessionListCapabilities, SessionResumeCapabilities, SetSessionConfigOptionRequest,
    SetSessionModeRequest,
};
use agent_client_protocol::{Client, ConnectionTo, Dispatch, Error, Responder};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

use super::editor::Link;
use super::error::{Refusal, parse_params};
use super::reply::{self, Reply, Response};
use super::session::Session;
use super::sessions::Sessions;
use super::transport::Outbox;
use crate::agents::external::lead::Login;

/// How long requests other than prompts get to finish once the connection is ending.
const LAST_REQUESTS: Duration = Duration::from_secs(3);

pub(super) struct Connection {
    outbox: Arc<Outbox>,
    /// Set by `initialize`.
    capabilities: Mutex<Option<Arc<ClientCapabilities>>>,
    sessions: Arc<Sessions>,
    /// The tasks that owe a response.
    responding: TaskTracker,
}

impl Connection {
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
                let reply = self.answer(&method, params, client.clone(), &responder);
                let outbox = Arc::clone(&self.outbox);
                let fence = move || outbox.fence(&client);
                reply::send(reply, responder, &self.responding, fence);
            }
            Dispatch::Notification(notification) => {
                let (method, params) = notification.into_parts();
                if method == "session/cancel" {
                    match parse_params::<CancelNotification>(params) {
                        Ok(cancel) => self.sessions.cancel(&cancel.session_id),
                        Err(refusal) => tracing::warn!("ignored a cancel: {refusal}"),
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
            let responded = tokio::time::timeout(LAST_REQUESTS, self.responding.wait());
            let ((), _) = tokio::join!(self.sessions.close_all(), responded);
            // Some may have been opening meanwhile.
            self.sessions.close_all().await;
        }
    }

    fn answer(
        &self,
        method: &str,
        params: Value,
        client: ConnectionTo<Client>,
        responder: &Responder,
    ) -> Result<Reply, Refusal> {
        let cancellation = responder.cancellation();
        if method == "initialize" {
            return Ok(self.initialize(parse_params(params)?, client));
        }
        if self.responding.is_closed() {
            return Err(Refusal::Failed("the server is shutting down".to_owned()));
        }
        let capabilities = self.capabilities.lock().clone();
        let link = self.link(client, capabilities.ok_or(Refusal::NotInitialized)?);
        let sessions = Arc::clone(&self.sessions);
        Ok(match method {
            "authenticate" if sessions.login.is_offered() => {
                let (request, id) = (parse_params(params)?, json!(responder.id()));
                Reply::later(async move {
                    tokio::select! {
                    result = authenticate(&sessions.login, request, id, link) => result,
                    () = cancellation.cancelled() => Err(Refusal::Failed("the login was cancelled".to_owned())),
                    }
                })
            }
            "session/new" => Reply::later(sessions.create(parse_params(params)?, link)),
            "session/load" => {
                let request: LoadSessionRequest = parse_params(params)?;
                let queue = sessions.queues.join(&request.session_id);
                Reply::later(sessions.load(request, link, queue))
            }
            "session/resume" => {
                let request: ResumeSessionRequest = parse_params(params)?;
                let queue = sessions.queues.join(&request.session_id);
                Reply::later(sessions.resume(request, link, queue))
            }
            "session/fork" => Reply::later(sessions.fork(parse_params(params)?, link)),
            "session/list" => Reply::later(sessions.list(parse_params(params)?)),
            "session/close" => {
                let request: CloseSessionRequest = parse_params(params)?;
                Reply::later(sessions.close(request.session_id))
            }
            "session/delete" => {
                let request: DeleteSessionRequest = parse_params(params)?;
                Reply::later(sessions.delete(request.session_id))
            }
            "session/prompt" => {
                let request: PromptRequest = parse_params(params)?;
                self.with_session(request.session_id, |session| {
                    Ok(Reply::later(session.prompt(request.prompt, cancellation)?))
                })?
            }
            "session/set_mode" => {
                let request: SetSessionModeRequest = parse_params(params)?;
                self.with_session(request.session_id, |it| it.set_mode(&request.mode_id))?
            }
            "session/set_config_option" => {
                let request: SetSessionConfigOptionRequest = parse_params(params)?;
                self.with_session(request.session_id, |session| {
                    session.set_option(&request.config_id, request.value)
                })?
            }
            _ => return Err(Refusal::UnknownMethod(method.to_owned())),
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
        let response = InitializeResponse::new(ProtocolVersion::V1);
        let mut response = response.agent_capabilities(capabilities).agent_info(server);
        let login = Arc::clone(&self.sessions.login);
        if !login.is_for_a_program() {
            return Reply::now(response);
        }
        Reply::later(async move {
            login.introduce(&mut response, Arc::new(link)).await;
            Ok(Response::new(response))
        })
    }

    fn link(&self, client: ConnectionTo<Client>, capabilities: Arc<ClientCapabilities>) -> Link {
        Link {
            client,
            outbox: Arc::clone(&self.outbox),
            capabilities,
        }
    }

    /// Acts on an open root session.
    fn with_session(
        &self,
        id: SessionId,
        act: impl FnOnce(Arc<Session>) -> Result<Reply, Refusal>,
    ) -> Result<Reply, Refusal> {
        let sessions = Arc::clone(&self.sessions);
        match sessions.get(&id) {
            Some(session) => act(session),
            None => Ok(Reply::later(
                async move { Err(sessions.why_not_open(id).await) },
            )),
        }
    }
}

async fn authenticate(
    login: &Login,
    request: AuthenticateRequest,
    id: Value,
    link: Link,
) -> Result<Response, Refusal> {
    let unknown = || {
        Refusal::InvalidParams(
            "there is no such login method; choose one that `initialize` offered".to_owned(),
        )
    };
    login
        .authenticate(request, id, Arc::new(link))
        .await
        .ok_or_else(unknown)??;
    Ok(Response::new(json!({})))
}
