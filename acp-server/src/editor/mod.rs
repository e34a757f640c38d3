//! What the server asks of the editor: files, terminals and permission requests.

pub(crate) mod files;
mod rpc;

use std::path::Path;

use acp_schema::{
    PermissionOption, PermissionOptionId, SessionId, TerminalExitStatus, TerminalId,
    TerminalOutputResponse, ToolCallId,
};
use async_trait::async_trait;

pub(crate) use self::rpc::RawEditorRpc;

/// The editor and the person at it, as agents reach them.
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

/// The editor's files and terminals, as far as it offers them.
///
/// Every method is safe to drop, and none ends by itself on a cancel.
#[async_trait]
pub(crate) trait Editor: Send + Sync {
    fn reads_files(&self) -> bool;
    fn writes_files(&self) -> bool;
    fn runs_commands(&self) -> bool;

    /// The file's text, unsaved changes included.
    async fn read_file(&self, path: &Path) -> Result<String, EditorError>;
    async fn write_file(&self, path: &Path, text: String) -> Result<(), EditorError>;

    /// Starts a command. If this is dropped, a terminal that still opens is released.
    async fn create_terminal(
        &self,
        program: String,
        args: Vec<String>,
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

/// The editor refused a request or failed at it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct EditorError {
    /// Whether the editor said that the file does not exist.
    pub(crate) not_found: bool,
    pub(crate) message: String,
}
