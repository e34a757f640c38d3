//! Keeps the requests that open, close and delete one session in the order in which they came.

use std::collections::HashMap;

use acp_schema::SessionId;
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

/// For each session, a token that fires when its latest request is done.
#[derive(Default)]
pub(super) struct RequestOrder(Mutex<HashMap<SessionId, CancellationToken>>);

impl RequestOrder {
    /// Joins the queue at once. The future waits for the earlier requests; dropping its guard lets the next one run.
    pub(super) fn join(&self, id: &SessionId) -> impl Future<Output = DropGuard> + use<> {
        let mut latest = self.0.lock();
        latest.retain(|_, done| !done.is_cancelled());
        let done = CancellationToken::new();
        let ahead = latest.insert(id.clone(), done.clone());
        let guard = done.drop_guard();
        async move {
            if let Some(ahead) = ahead {
                ahead.cancelled().await;
            }
            guard
        }
    }
}
