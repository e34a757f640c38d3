//! Stores a session's mode and grants whenever they change.

use std::sync::Arc;

use acp_schema::SessionId;
use session_manager::{Store, StoreError};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::permissions::{Permissions, StoredPermissions};

const TOPIC: &str = "permissions";

/// What the session had when it was last open. A note that cannot be read grants nothing.
pub(super) async fn load(store: &Store, session: &SessionId) -> StoredPermissions {
    let mut notes = store.notes(Some(session), TOPIC).await.unwrap_or_default();
    notes.pop().map(|(_, kept)| kept).unwrap_or_default()
}

/// A fork starts as a new session does, and not with its source's grants.
pub(super) async fn forget(store: &Store, session: &SessionId) -> Result<(), StoreError> {
    (store.set_note(session, TOPIC, &StoredPermissions::default())).await
}

/// Its task ends with the [`Permissions`].
pub(super) struct Saver {
    closing: CancellationToken,
    task: TaskTracker,
}

impl Saver {
    pub(super) fn start(permissions: &Arc<Permissions>, store: Store, session: SessionId) -> Self {
        let (closing, task) = (CancellationToken::new(), TaskTracker::new());
        let (mut changes, stop) = (permissions.watch_stored(), closing.clone());
        let permissions = Arc::downgrade(permissions);
        task.spawn(async move {
            loop {
                let changed = tokio::select! {
                    biased;
                    changed = changes.changed() => changed.ok(),
                    () = stop.cancelled() => None,
                };
                let Some(stored) = changed.and_then(|()| Some(permissions.upgrade()?.stored()))
                else {
                    return;
                };
                if let Err(error) = store.set_note(&session, TOPIC, &stored).await {
                    tracing::debug!("the session's mode and grants are not saved: {error}");
                }
            }
        });
        task.close();
        Self { closing, task }
    }

    /// Waits until the last change is stored.
    pub(super) async fn finish(&self) {
        self.closing.cancel();
        self.task.wait().await;
    }
}
