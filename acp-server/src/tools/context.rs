//! What a running tool call works with.

use std::sync::Arc;

use acp_schema::{SessionId, ToolCallStatus, ToolCallUpdateFields};
use async_trait::async_trait;
use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{SessionCommands, ToolError};
use crate::config::Skills;
use crate::editor::{Editor, TerminalLease};
use crate::hosts::Remote;
use crate::os::stoppable;
use crate::permissions::sandbox::Sandbox;
use crate::permissions::{Decision, Offer, Permissions};
use crate::workspace::seen::SeenFiles;
use crate::workspace::{FileEdit, Target, Workspace};

/// The session's services, as one call sees them.
pub(crate) struct ToolContext<'a> {
    /// The calling agent's session, and its name.
    pub(crate) agent: (&'a SessionId, &'a str),
    pub(crate) workspace: &'a Workspace,
    pub(crate) commands: &'a Arc<SessionCommands>,
    pub(crate) skills: &'a Skills,
    pub(crate) permissions: &'a Arc<Permissions>,
    /// The calling agent's.
    pub(crate) sandbox: &'a Sandbox,
    /// The host on which the calling agent's commands run.
    pub(crate) remote: Option<&'a Arc<Remote>>,
    /// What the calling agent has seen of each file.
    pub(crate) seen: &'a Arc<SeenFiles>,
    pub(crate) reporter: &'a dyn Reporter,
    pub(crate) editor: &'a dyn Editor,
    pub(crate) terminal: &'a TerminalLease<'a>,
    /// Fires on a cancel or a timeout.
    pub(crate) stop: &'a CancellationToken,
}

/// How one call reaches the user. A call's "row" is its entry in the editor's thread.
#[async_trait]
pub(crate) trait Reporter: Send + Sync {
    /// Updates the call's row. Waits while the editor is not reading.
    async fn show(&self, fields: ToolCallUpdateFields);

    /// Shows more output of the call's command. Waits while the editor is not reading.
    async fn show_output(&self, text: String);

    /// Records what the call has done to a file, so that it can be undone.
    async fn record_edit(&self, target: &Target, edit: FileEdit);

    /// Asks the user whether the call, as last shown, may go ahead.
    async fn ask(&self, prompt: PermissionPrompt<'_>) -> PermissionAnswer;
}

/// A permission request, which also offers "Allow" and "Reject".
pub(crate) struct PermissionPrompt<'a> {
    pub(crate) offer: &'a Offer,
    /// Resolves when a new mode or grant decides the request without the user.
    pub(crate) settled: BoxFuture<'a, Decision>,
}

/// How a [`PermissionPrompt`] ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PermissionAnswer {
    Once,
    Always,
    InProject,
    Rejected,
    /// The request was settled before the user answered.
    Withdrawn,
    /// The work was stopped, or the editor gave no usable answer.
    Cancelled,
}

impl ToolContext<'_> {
    /// Awaits `work`, which is never polled once the call is stopped.
    pub(crate) async fn until_stopped<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, ToolError> {
        Ok(stoppable::until_stopped(self.stop, work).await?)
    }

    /// Runs `work` on a blocking thread. The token that `work` gets fires when this wait ends.
    pub(super) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&CancellationToken) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        stoppable::blocking(self.stop, work).await?
    }

    pub(super) async fn show(&self, fields: ToolCallUpdateFields) -> Result<(), ToolError> {
        self.until_stopped(self.reporter.show(fields)).await
    }

    /// Shows that the call is allowed and in progress.
    pub(super) async fn show_started(&self) -> Result<(), ToolError> {
        self.show(ToolCallUpdateFields::new().status(ToolCallStatus::InProgress))
            .await
    }

    pub(super) async fn resolve(&self, path: &str) -> Result<Target, ToolError> {
        let (workspace, path) = (self.workspace.clone(), path.to_owned());
        let permissions = Arc::clone(self.permissions);
        self.blocking(move |_| {
            let mut target = workspace.resolve(&path)?;
            permissions.add_hard_links(&mut target, &workspace, &mut None);
            Ok(target)
        })
        .await
    }
}
