//! What a running tool needs from the outside.

use acp_schema::ToolCallUpdateFields;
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
