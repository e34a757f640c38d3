//! The rows of tool calls.

use std::sync::atomic::{AtomicU64, Ordering};

use acp_schema::{ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields};
use event_converter::{AgentEvent, SERVER_CALL_PREFIX};
use session_manager::Scope;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// The id for a row of what the server does on an agent's behalf.
pub(super) fn new_id() -> ToolCallId {
    static ROWS: AtomicU64 = AtomicU64::new(0);
    let number = ROWS.fetch_add(1, Ordering::Relaxed);
    format!("{SERVER_CALL_PREFIX}{number}").into()
}

/// The update that ends a row.
pub(super) fn row_end(id: ToolCallId, row: ToolCallUpdateFields, has_failed: bool) -> AgentEvent {
    use ToolCallStatus::{Completed, Failed};
    ToolCallUpdate::new(id, row.status(if has_failed { Failed } else { Completed })).into()
}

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
            let refusal = closed.await.unwrap_or_else(abandoned);
            let has_failed = refusal.is_some();
            // After a success, the cards show the results.
            let row = ToolCallUpdateFields::new().content(refusal.map(|why| vec![why.into()]));
            scope.emit(row_end(id, row, has_failed)).await;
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
