//! What the server asks of the editor: files, terminals and permission requests.

pub(crate) mod files;
mod rpc;

use std::path::Path;
use std::sync::OnceLock;

use acp_schema::{
    PermissionOption, PermissionOptionId, SessionId, TerminalExitStatus, TerminalId,
    TerminalOutputResponse, ToolCallId,
};
use async_trait::async_trait;

pub(crate) use self::rpc::RawEditorRpc;

/// How agents reach the user and the editor.
#[async_trait]
pub(crate) trait User: Send + Sync {
    /// Asks about a call for which `agent` has emitted `PermissionAsked`.
    /// `None` unless one of `options` was chosen.
    async fn choose(
        &self,
        agent: &SessionId,
        call: &ToolCallId,
        options: Vec<PermissionOption>,
    ) -> Option<PermissionOptionId>;

    /// The editor's files and terminals, for use by `agent`.
    fn editor(&self, agent: &SessionId) -> Box<dyn Editor>;
}

/// The editor's files and terminals, where the editor offers them.
///
/// Every method's future is safe to drop, and none ends by itself when the turn is cancelled.
#[async_trait]
pub(crate) trait Editor: Send + Sync {
    fn reads_files(&self) -> bool;
    fn writes_files(&self) -> bool;
    fn runs_commands(&self) -> bool;

    /// The file's text, unsaved changes included.
    async fn read_file(&self, path: &Path) -> Result<String, EditorError>;
    async fn write_file(&self, path: &Path, text: String) -> Result<(), EditorError>;

    /// Starts a command. If the future is dropped, a terminal that opens later is released.
    async fn create_terminal(
        &self,
        program: String,
        args: Vec<String>,
        env: &[(&str, &str)],
        cwd: &Path,
        output_byte_limit: u64,
    ) -> Result<TerminalId, EditorError>;
    async fn wait_for_exit(&self, id: &TerminalId) -> Result<TerminalExitStatus, EditorError>;
    async fn terminal_output(&self, id: &TerminalId)
    -> Result<TerminalOutputResponse, EditorError>;

    /// Ends the command, without waiting for the editor's reply.
    fn kill_terminal(&self, id: &TerminalId);
    /// Ends the command and frees the terminal, without waiting for the editor's reply.
    fn release_terminal(&self, id: &TerminalId);
}

/// The editor answered a request with an error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct EditorError {
    /// Whether the editor said that the file does not exist.
    pub(crate) not_found: bool,
    pub(crate) message: String,
}

/// Holds the terminal of one tool call, if the call opens one. Dropping this releases
/// the terminal, after which an editor rejects any update that names it.
pub(crate) struct TerminalLease<'a> {
    editor: &'a dyn Editor,
    id: OnceLock<TerminalId>,
}

impl<'a> TerminalLease<'a> {
    pub(crate) fn new(editor: &'a dyn Editor) -> Self {
        let id = OnceLock::new();
        Self { editor, id }
    }

    /// Takes over the release of the terminal `id`.
    pub(crate) fn hold(&self, id: TerminalId) -> &TerminalId {
        self.id.get_or_init(|| id)
    }
}

impl Drop for TerminalLease<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.get() {
            self.editor.release_terminal(id);
        }
    }
}
