//! The row of a call that has no card.

use std::sync::atomic::{AtomicU64, Ordering};

use acp_schema::{ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields};
use session_manager::Scope;
use tokio::sync::oneshot;

/// A row that ends even if it is dropped.
///
/// A task of its own draws it. So a slow editor never holds a call past the
/// lead's time-out, and no wait lies between taking a result and returning it.
pub(super) struct Row(oneshot::Sender<Option<String>>);

impl Row {
    pub(super) fn open(title: String, scope: Scope) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let id = format!("pool-call-{}", OPENED.fetch_add(1, Ordering::Relaxed));
        let (sender, refusal) = oneshot::channel();
        tokio::spawn(async move {
            let start = ToolCall::new(id.clone(), title).status(ToolCallStatus::InProgress);
            scope.emit(start.into()).await;
            let abandoned = |_| Some("The agent stopped waiting.".to_owned());
            let end = ToolCallUpdateFields::new();
            let end = match refusal.await.unwrap_or_else(abandoned) {
                None => end.status(ToolCallStatus::Completed),
                Some(why) => end.status(ToolCallStatus::Failed).content(vec![why.into()]),
            };
            scope.emit(ToolCallUpdate::new(id, end).into()).await;
        });
        Self(sender)
    }

    pub(super) fn close(self, refusal: Option<String>) {
        // Nobody listens only once the runtime shuts down.
        let _ = self.0.send(refusal);
    }
}
