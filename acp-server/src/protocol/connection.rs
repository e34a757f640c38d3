//! Routes the editor's messages to its sessions.
//!
//! The SDK handles one message at a time, so nothing here waits. What must be
//! in order is done at once, and the rest on a task of its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use acp_schema::{
    AgentCapabilities, CancelNotification, ClientCapabilities, CloseSessionRequest,
    CloseSessionResponse, Implementation, InitializeRequest, InitializeResponse, NewSessionRequest,
    NewSessionResponse, PromptCapabilities, PromptRequest, ProtocolVersion,
    SessionAdditionalDirectoriesCapabilities, SessionCapabilities, SessionCloseCapabilities,
    SessionId, SetSessionModeRequest, SetSessionModeResponse,
};
use agent_client_protocol::{
    Client, ConnectionTo, Dispatch, Error, RequestCancellation, Responder,
};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

use super::editor::Link;
use super::error::{Refusal, parse_params};
use super::session::Session;
use super::transport::Outbox;
use crate::config::{Config, ConfigError};
use crate::tools::Workspace;

pub(super) struct Connection {
    config: Result<Config, ConfigError>,
    outbox: Arc<Outbox>,
    /// Set by `initialize`.
    capabilities: Mutex<Option<Arc<ClientCapabilities>>>,
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
    /// The tasks that owe a response.
    responding: TaskTracker,
}

enum Reply {
    Now(Value),
    Later(BoxFuture<'static, Result<Value, Refusal>>),
}

impl Reply {
    fn now(response: impl Serialize) -> Self {
        Self::Now(json!(response))
    }

    fn later<T: Serialize>(
        work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
    ) -> Self {
        Self::Later(work.map(|result| Ok(json!(result?))).boxed())
    }
}

impl Connection {
    pub(super) fn new(config: Result<Config, ConfigError>, outbox: Arc<Outbox>) -> Self {
        Self {
            config,
            outbox,
            capabilities: Mutex::default(),
            sessions: Mutex::default(),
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
                let reply = self.answer(&method, params, client, responder.cancellation());
                self.respond(responder, reply)
            }
            Dispatch::Notification(notification) => {
                let (method, params) = notification.into_parts();
                if method == "session/cancel" {
                    self.cancel(params);
                }
                Ok(())
            }
            Dispatch::Response(result, router) => router.route_with_result(result),
        }
    }

    /// Ends every session, and waits until every request has its response.
    pub(super) async fn close(&self) {
        self.responding.close();
        let sessions: Vec<_> = self.sessions.lock().drain().collect();
        join_all(sessions.into_iter().map(|(_, session)| session.close())).await;
        self.responding.wait().await;
    }

    fn respond(&self, responder: Responder, reply: Result<Reply, Refusal>) -> Result<(), Error> {
        match reply {
            Ok(Reply::Now(response)) => responder.respond(response),
            Ok(Reply::Later(work)) => {
                self.responding.spawn(async move {
                    // This fails only when the editor is gone.
                    let _ = responder.respond_with_result(work.await.map_err(Error::from));
                });
                Ok(())
            }
            Err(refusal) => responder.respond_with_error(refusal.into()),
        }
    }

    fn answer(
        &self,
        method: &str,
        params: Value,
        client: ConnectionTo<Client>,
        cancellation: RequestCancellation,
    ) -> Result<Reply, Refusal> {
        if method == "initialize" {
            return Ok(self.initialize(parse_params(params)?));
        }
        if self.responding.is_closed() {
            return Err(Refusal::Failed("the server is shutting down".to_owned()));
        }
        let link = Link {
            client,
            outbox: Arc::clone(&self.outbox),
            capabilities: self
                .capabilities
                .lock()
                .clone()
                .ok_or(Refusal::NotInitialized)?,
        };
        match method {
            "session/new" => self.new_session(parse_params(params)?, link),
            "session/prompt" => {
                let request: PromptRequest = parse_params(params)?;
                let session = self.session(&request.session_id)?;
                Ok(Reply::later(session.prompt(request.prompt, cancellation)?))
            }
            "session/set_mode" => {
                let request: SetSessionModeRequest = parse_params(params)?;
                self.session(&request.session_id)?
                    .set_mode(&request.mode_id)?;
                Ok(Reply::now(SetSessionModeResponse::new()))
            }
            "session/close" => self.close_session(&parse_params(params)?),
            _ => Err(Refusal::UnknownMethod(method.to_owned())),
        }
    }

    /// Answers with version 1 whatever was asked for, as that is the only one spoken here.
    fn initialize(&self, request: InitializeRequest) -> Reply {
        *self.capabilities.lock() = Some(Arc::new(request.client_capabilities));
        let sessions = SessionCapabilities::new()
            .close(SessionCloseCapabilities::new())
            .additional_directories(SessionAdditionalDirectoriesCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .session_capabilities(sessions);
        let server = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let response = InitializeResponse::new(ProtocolVersion::V1);
        Reply::now(response.agent_capabilities(capabilities).agent_info(server))
    }

    fn new_session(&self, request: NewSessionRequest, link: Link) -> Result<Reply, Refusal> {
        let workspace = workspace(request.cwd, request.additional_directories)?;
        if !request.mcp_servers.is_empty() {
            tracing::warn!("the editor's MCP servers are not started: this version has no MCP");
        }
        let session = Arc::new(Session::new(&self.config, workspace, link));
        let response = NewSessionResponse::new(session.id().clone()).modes(session.modes());
        self.sessions.lock().insert(session.id().clone(), session);
        Ok(Reply::now(response))
    }

    fn close_session(&self, request: &CloseSessionRequest) -> Result<Reply, Refusal> {
        let session = match self.session(&request.session_id) {
            Ok(session) => session,
            Err(Refusal::UnknownSession(_)) => return Ok(Reply::now(CloseSessionResponse::new())),
            Err(refusal) => return Err(refusal),
        };
        self.sessions.lock().remove(session.id());
        Ok(Reply::later(
            session.close().map(|()| Ok(CloseSessionResponse::new())),
        ))
    }

    fn cancel(&self, params: Value) {
        match parse_params::<CancelNotification>(params) {
            Ok(CancelNotification { session_id, .. }) => {
                if !self
                    .sessions
                    .lock()
                    .values()
                    .any(|session| session.cancel(&session_id))
                {
                    tracing::debug!(%session_id, "a cancel names no open session");
                }
            }
            Err(refusal) => tracing::warn!("ignored a cancel: {refusal}"),
        }
    }

    /// The open root session with this id.
    fn session(&self, id: &SessionId) -> Result<Arc<Session>, Refusal> {
        let sessions = self.sessions.lock();
        match sessions.get(id) {
            Some(session) => Ok(Arc::clone(session)),
            None if sessions.values().any(|session| session.has_child(id)) => {
                Err(Refusal::ChildSession(id.clone()))
            }
            None => Err(Refusal::UnknownSession(id.clone())),
        }
    }
}

fn workspace(cwd: PathBuf, additional: Vec<PathBuf>) -> Result<Workspace, Refusal> {
    let mut folders = std::iter::once(&cwd).chain(&additional);
    if let Some(relative) = folders.find(|folder| !Path::is_absolute(folder)) {
        return Err(Refusal::RelativePath(relative.clone()));
    }
    if !cwd.is_dir() {
        return Err(Refusal::NoFolder(cwd));
    }
    Ok(Workspace::new(cwd, additional))
}
