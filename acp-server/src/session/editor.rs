//! The editor as agents reach it: each request names the session in which the editor shows its agent.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use acp_schema::{
    CreateTerminalRequest, CreateTerminalResponse, EnvVariable, ErrorCode, KillTerminalRequest,
    ReadTextFileRequest, ReadTextFileResponse, ReleaseTerminalRequest, SessionId,
    TerminalExitStatus, TerminalId, TerminalOutputRequest, TerminalOutputResponse,
    WaitForTerminalExitRequest, WaitForTerminalExitResponse, WriteTextFileRequest,
};
use async_trait::async_trait;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use tokio::sync::oneshot;

use super::presenter::Presenter;
use crate::editor::{Editor, EditorError, RawEditorRpc};

/// Dropping the future withdraws the request.
pub(super) async fn request<T: DeserializeOwned>(
    rpc: &dyn RawEditorRpc,
    method: &str,
    params: impl Serialize,
) -> Result<T, EditorError> {
    let params = serde_json::to_value(params).map_err(other_error)?;
    let response = rpc
        .request(method, params)
        .await
        .map_err(|error| EditorError {
            not_found: error.code == ErrorCode::ResourceNotFound,
            message: match error.data.as_ref().and_then(|data| data.as_str()) {
                Some(detail) => format!("{}: {detail}", error.message),
                None => error.message,
            },
        })?;
    serde_json::from_value(response)
        .map_err(|error| other_error(format!("its answer to `{method}` is malformed ({error})")))
}

fn other_error(message: impl ToString) -> EditorError {
    EditorError {
        not_found: false,
        message: message.to_string(),
    }
}

/// The editor as one tool call uses it.
pub(super) struct SessionEditor {
    rpc: Arc<dyn RawEditorRpc>,
    presenter: Arc<Presenter>,
    agent: SessionId,
    /// A terminal stays in the session that it was created in.
    terminal_session: OnceLock<SessionId>,
}

impl SessionEditor {
    pub(super) fn new(
        rpc: Arc<dyn RawEditorRpc>,
        presenter: Arc<Presenter>,
        agent: SessionId,
    ) -> Self {
        Self {
            rpc,
            presenter,
            agent,
            terminal_session: OnceLock::new(),
        }
    }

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
        self.rpc.capabilities().fs.read_text_file
    }

    fn writes_files(&self) -> bool {
        self.rpc.capabilities().fs.write_text_file
    }

    fn runs_commands(&self) -> bool {
        self.rpc.capabilities().terminal
    }

    async fn read_file(&self, path: &Path) -> Result<String, EditorError> {
        let params = ReadTextFileRequest::new(self.session(), path);
        let response: ReadTextFileResponse =
            request(&*self.rpc, "fs/read_text_file", params).await?;
        Ok(response.content)
    }

    async fn write_file(&self, path: &Path, text: String) -> Result<(), EditorError> {
        let params = WriteTextFileRequest::new(self.session(), path, text);
        request::<IgnoredAny>(&*self.rpc, "fs/write_text_file", params)
            .await
            .map(drop)
    }

    async fn create_terminal(
        &self,
        program: String,
        args: Vec<String>,
        env: &[(&str, &str)],
        cwd: &Path,
        output_byte_limit: u64,
    ) -> Result<TerminalId, EditorError> {
        let (rpc, session) = (self.rpc.clone(), self.terminal_session());
        let params = CreateTerminalRequest::new(session.clone(), program)
            .args(args)
            .env(
                env.iter()
                    .map(|&(name, value)| EnvVariable::new(name, value))
                    .collect(),
            )
            .cwd(cwd.to_owned())
            .output_byte_limit(output_byte_limit);
        // The request outlives its caller, so that a command that starts after a cancel is ended.
        let (created, creation) = oneshot::channel();
        tokio::spawn(async move {
            let response =
                request::<CreateTerminalResponse>(&*rpc, "terminal/create", params).await;
            let terminal = |id| UnclaimedTerminal {
                rpc,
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
        terminal.ok_or_else(|| other_error("the connection to the editor ended"))
    }

    async fn wait_for_exit(&self, id: &TerminalId) -> Result<TerminalExitStatus, EditorError> {
        let params = WaitForTerminalExitRequest::new(self.terminal_session(), id.clone());
        let response: WaitForTerminalExitResponse =
            request(&*self.rpc, "terminal/wait_for_exit", params).await?;
        Ok(response.exit_status)
    }

    async fn terminal_output(
        &self,
        id: &TerminalId,
    ) -> Result<TerminalOutputResponse, EditorError> {
        let params = TerminalOutputRequest::new(self.terminal_session(), id.clone());
        request(&*self.rpc, "terminal/output", params).await
    }

    fn kill_terminal(&self, id: &TerminalId) {
        let params = KillTerminalRequest::new(self.terminal_session(), id.clone());
        self.rpc.request_detached("terminal/kill", json!(params));
    }

    fn release_terminal(&self, id: &TerminalId) {
        release(&*self.rpc, self.terminal_session(), id.clone());
    }
}

/// A new terminal, which is released unless its id is taken.
struct UnclaimedTerminal {
    rpc: Arc<dyn RawEditorRpc>,
    session: SessionId,
    id: Option<TerminalId>,
}

impl Drop for UnclaimedTerminal {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            release(&*self.rpc, self.session.clone(), id);
        }
    }
}

fn release(rpc: &dyn RawEditorRpc, session: SessionId, id: TerminalId) {
    rpc.request_detached(
        "terminal/release",
        json!(ReleaseTerminalRequest::new(session, id)),
    );
}
