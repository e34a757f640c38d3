//! What every tool runs with, and the ways to wait that a stop can end.

use std::fs::File;
use std::io;

use acp_schema::{ToolCallStatus, ToolCallUpdateFields};
use tokio_util::sync::CancellationToken;

use super::{Host, Permissions, TerminalLease};
use crate::editor::Editor;
use crate::workspace::Workspace;

/// The surroundings of one call.
#[derive(Clone, Copy)]
pub(crate) struct ToolContext<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) permissions: &'a Permissions,
    pub(crate) host: &'a dyn Host,
    pub(crate) editor: &'a dyn Editor,
    pub(crate) terminal: &'a TerminalLease<'a>,
    /// Fires on a cancel or a time-out.
    pub(crate) stop: &'a CancellationToken,
}

/// Why a call did not do its work, in words for the model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("Stopped before it finished.")]
    Stopped,
    #[error("The user rejected this call. Do not try to get the same effect another way.")]
    Rejected,
    #[error("The request for permission was cancelled, so nothing was done.")]
    Unanswered,
    #[error("The session is read-only, so edits and commands are refused.")]
    ReadOnly,
    #[error("`{name}`: {error}")]
    Io { name: String, error: io::Error },
    #[error("{0}")]
    Other(String),
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Other(format!("The tool failed unexpectedly: {error}"))
    }
}

impl ToolContext<'_> {
    /// Awaits `work`, which is never polled once the call is stopped.
    pub(crate) async fn until_stopped<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = self.stop.cancelled() => Err(Failure::Stopped),
            output = work => Ok(output),
        }
    }

    /// Runs `work` off the async thread. Its token fires when nobody waits for it any more.
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&CancellationToken) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let abandoned = CancellationToken::new();
        let _guard = abandoned.clone().drop_guard();
        let task = async { tokio::task::spawn_blocking(move || work(&abandoned)).await };
        self.until_stopped(task).await??
    }

    pub(crate) async fn show(&self, fields: ToolCallUpdateFields) -> Result<(), Failure> {
        self.until_stopped(self.host.show(fields)).await
    }

    /// Shows that the call is allowed and under way.
    pub(crate) async fn show_started(&self) -> Result<(), Failure> {
        self.show(ToolCallUpdateFields::new().status(ToolCallStatus::InProgress))
            .await
    }
}

/// A file whose reads fail once `stop` fires, so that no scan outlasts its call.
pub(crate) struct Interruptible<'a> {
    pub(crate) file: File,
    pub(crate) stop: &'a CancellationToken,
}

impl io::Read for Interruptible<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stop.is_cancelled() {
            return Err(io::Error::other(Failure::Stopped));
        }
        self.file.read(buffer)
    }
}
