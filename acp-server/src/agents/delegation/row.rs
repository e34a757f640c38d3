//! The row of a call that has no card.

use acp_schema::{ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields};
use session_manager::Scope;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// A row that ends even if it is dropped. A separate task emits it, so a slow editor delays no caller.
pub(crate) struct CallRow {
    refusal: oneshot::Sender<Option<String>>,
    drawing: JoinHandle<()>,
}

impl CallRow {
    pub(crate) fn open(id: ToolCallId, title: String, scope: Scope) -> Self {
        let (refusal, closed) = oneshot::channel();
        let drawing = tokio::spawn(async move {
            let start = ToolCall::new(id.clone(), title).status(ToolCallStatus::InProgress);
            scope.emit(start.into()).await;
            let abandoned = |_| Some("The agent stopped waiting.".to_owned());
            let end = ToolCallUpdateFields::new();
            let end = match closed.await.unwrap_or_else(abandoned) {
                // The cards show the results.
                None => end.status(ToolCallStatus::Completed),
                Some(why) => end.status(ToolCallStatus::Failed).content(vec![why.into()]),
            };
            scope.emit(ToolCallUpdate::new(id, end).into()).await;
        });
        Self { refusal, drawing }
    }

    /// The result ends once the row is drawn, and may be dropped.
    pub(crate) fn close(self, refusal: Option<String>) -> JoinHandle<()> {
        // This fails only while the runtime shuts down.
        let _ = self.refusal.send(refusal);
        self.drawing
    }
}
