//! What we ask of the editor: permissions, files and terminals.

use std::path::Path;
use std::sync::Arc;

use acp_schema::{
    ClientCapabilities, CreateTerminalRequest, Error, KillTerminalRequest, PermissionOption,
    PermissionOptionId, ReadTextFileRequest, ReleaseTerminalRequest, RequestPermissionOutcome,
    RequestPermissionRequest, SessionId, TerminalExitStatus, TerminalId, TerminalOutputRequest,
    TerminalOutputResponse, ToolCallId, WaitForTerminalExitRequest, WriteTextFileRequest,
};
use agent_client_protocol::{Client, ConnectionTo, ErrorCode, JsonRpcRequest, UntypedMessage};
use async_trait::async_trait;
use futures::TryFutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::oneshot;

use super::presenter::Presenter;
use super::transport::Outbox;
use crate::editor::{Editor, EditorError, RawEditorRpc, User};

/// The way to an editor that has introduced itself.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) client: ConnectionTo<Client>,
    pub(super) outbox: Arc<Outbox>,
    pub(super) capabilities: Arc<ClientCapabilities>,
}

impl Link {
    /// Gives the SDK a message, which no later update then overtakes.
    fn send<T>(&self, send: impl FnOnce(&ConnectionTo<Client>) -> T) -> T {
        let sent = send(&self.client);
        self.outbox.fence(&self.client);
        sent
    }

    /// If this is dropped, the SDK tells the editor that the request is withdrawn.
    async fn request<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response, EditorError> {
        let response = self.send(|it| it.send_request(request)).block_task().await;
        response.map_err(|error| EditorError {
            not_found: error.code == ErrorCode::RESOURCE_NOT_FOUND,
            message: match error.data.as_ref().and_then(|data| data.as_str()) {
                Some(detail) => format!("{}: {detail}", error.message),
                None => error.message,
            },
        })
    }
}

impl RawEditorRpc for Link {
    fn capabilities(&self) -> &ClientCapabilities {
        &self.capabilities
    }

    fn request(&self, method: &str, params: Value) -> BoxFuture<'static, Result<Value, Error>> {
        let request = self.send(|it| it.send_request(untyped(method, params)));
        let as_it_came = |error: agent_client_protocol::Error| {
            Error::new(error.code.value(), error.message).data(error.data)
        };
        Box::pin(request.block_task().map_err(as_it_came))
    }

    fn tell(&self, method: &str, params: Value) {
        self.send(|it| it.send_request(untyped(method, params)).detach());
    }

    fn notify(&self, method: &str, params: Value) {
        // This fails only when the editor is gone, which ends the session by another way.
        let _ = self.send(|it| it.send_notification(untyped(method, params)));
    }
}

fn untyped(method: &str, params: Value) -> UntypedMessage {
    UntypedMessage {
        method: method.to_owned(),
        params,
    }
}

pub(super) struct EditorUser {
    link: Link,
    presenter: Arc<Presenter>,
}

impl EditorUser {
    pub(super) fn new(link: Link, presenter: Arc<Presenter>) -> Self {
        Self { link, presenter }
    }
}

#[async_trait]
impl User for EditorUser {
    async fn choose(
        &self,
        agent: &SessionId,
        call: &ToolCallId,
        options: Vec<PermissionOption>,
    ) -> Option<PermissionOptionId> {
        self.presenter.settled().await;
        let row = self
            .presenter
            .read(|shown| shown.permission_row(agent, call));
        let (session, row) = row?;
        let request = RequestPermissionRequest::new(session, row, options.clone());
        let response = self.link.request(request).await;
        let response =
            response.inspect_err(|error| tracing::warn!("a permission request failed: {error}"));
        let RequestPermissionOutcome::Selected(selected) = response.ok()?.outcome else {
            return None;
        };
        let mut offered = options.into_iter().map(|option| option.option_id);
        offered.find(|id| *id == selected.option_id)
    }

    fn editor(&self, agent: &SessionId) -> Box<dyn Editor> {
        Box::new(SessionEditor {
            link: self.link.clone(),
            presenter: Arc::clone(&self.presenter),
            agent: agent.clone(),
            terminal_session: std::sync::OnceLock::new(),
        })
    }
}

/// The editor as one tool call uses it.
struct SessionEditor {
    link: Link,
    presenter: Arc<Presenter>,
    agent: SessionId,
    /// A terminal stays in the session that it was created in.
    terminal_session: std::sync::OnceLock<SessionId>,
}

impl SessionEditor {
    fn session(&self) -> SessionId {
        self.presenter
            .read(|shown| shown.request_session(&self.agent).clone())
    }

    fn terminal_session(&self) -> SessionId {
        self.terminal_session.get_or_init(|| self.session()).clone()
    }
}

#[async_trait]
impl Editor for SessionEditor {
    fn reads_files(&self) -> bool {
        self.link.capabilities.fs.read_text_file
    }

    fn writes_files(&self) -> bool {
        self.link.capabilities.fs.write_text_file
    }

    fn runs_commands(&self) -> bool {
        self.link.capabilities.terminal
    }

    async fn read_file(&self, path: &Path) -> Result<String, EditorError> {
        let request = ReadTextFileRequest::new(self.session(), path);
        Ok(self.link.request(request).await?.content)
    }

    async fn write_file(&self, path: &Path, text: String) -> Result<(), EditorError> {
        let request = WriteTextFileRequest::new(self.session(), path, text);
        self.link.request(request).await.map(drop)
    }

    async fn create_terminal(
        &self,
        program: String,
        args: Vec<String>,
        cwd: &Path,
        output_byte_limit: u64,
    ) -> Result<TerminalId, EditorError> {
        let (link, session) = (self.link.clone(), self.terminal_session());
        let request = CreateTerminalRequest::new(session.clone(), program)
            .args(args)
            .cwd(cwd.to_owned())
            .output_byte_limit(output_byte_limit);
        // The request outlives its caller, so that a command that starts after a cancel is ended.
        let (created, creation) = oneshot::channel();
        tokio::spawn(async move {
            let response = link.request(request).await;
            let terminal = |id| Unclaimed {
                link,
                session,
                id: Some(id),
            };
            let _ = created.send(response.map(|response| terminal(response.terminal_id)));
        });
        let terminal = creation
            .await
            .ok()
            .transpose()?
            .and_then(|mut terminal| terminal.id.take());
        terminal.ok_or_else(|| EditorError {
            not_found: false,
            message: "the connection to the editor ended".to_owned(),
        })
    }

    async fn wait_for_exit(&self, id: &TerminalId) -> Result<TerminalExitStatus, EditorError> {
        let request = WaitForTerminalExitRequest::new(self.terminal_session(), id.clone());
        Ok(self.link.request(request).await?.exit_status)
    }

    async fn terminal_output(
        &self,
        id: &TerminalId,
    ) -> Result<TerminalOutputResponse, EditorError> {
        let request = TerminalOutputRequest::new(self.terminal_session(), id.clone());
        self.link.request(request).await
    }

    fn kill_terminal(&self, id: &TerminalId) {
        let request = KillTerminalRequest::new(self.terminal_session(), id.clone());
        self.link.client.send_request(request).detach();
    }

    fn release_terminal(&self, id: &TerminalId) {
        release(&self.link, self.terminal_session(), id.clone());
    }
}

/// A new terminal, which is released unless its id is taken.
struct Unclaimed {
    link: Link,
    session: SessionId,
    id: Option<TerminalId>,
}

impl Drop for Unclaimed {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            release(&self.link, self.session.clone(), id);
        }
    }
}

fn release(link: &Link, session: SessionId, id: TerminalId) {
    link.client
        .send_request(ReleaseTerminalRequest::new(session, id))
        .detach();
}
