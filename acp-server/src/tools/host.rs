//! What a running tool needs from the outside.

use std::path::Path;

use acp_schema::{TerminalExitStatus, TerminalId, TerminalOutputResponse, ToolCallUpdateFields};
use async_trait::async_trait;
use futures::future::BoxFuture;

/// The user's side of one tool call.
#[async_trait]
pub(crate) trait Host: Send + Sync {
    /// Changes the call's row. Waits while the editor is behind.
    async fn show(&self, fields: ToolCallUpdateFields);

    /// Asks the user whether the call, as last shown, may go ahead.
    async fn ask(&self, question: Question<'_>) -> Answer;
}

/// A permission prompt, which also offers "Allow" and "Reject".
pub(crate) struct Question<'a> {
    /// The label of the choice that also allows similar calls in this session.
    pub(crate) always: String,
    /// Resolves when the mode or another prompt's answer has made this one pointless.
    pub(crate) settled: BoxFuture<'a, ()>,
}

/// The user's answer to a [`Question`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    Once,
    Always,
    Rejected,
    /// The question was settled before the user answered.
    Withdrawn,
    /// The work was stopped, or the editor gave no usable answer.
    Cancelled,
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
