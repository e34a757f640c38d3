//! Carries out what other processes ask of a running turn.

use std::time::Duration;

use event_converter::{Message, Sender};

use crate::{Scope, SessionTree, StoreError};

const POLL: Duration = Duration::from_millis(200);

impl Scope {
    /// Until this run is stopped or ends, carries out [`Store::cancel`](crate::Store::cancel)
    /// and [`Store::tell`](crate::Store::tell) for its whole tree.
    pub fn serve_requests(&self) {
        let (tree, stop) = (self.tree().clone(), self.stop().clone());
        // Tracked, so that a process that exits after a cancel has answered it.
        self.tree().0.turns.spawn(async move {
            while (stop.run_until_cancelled(tokio::time::sleep(POLL)).await).is_some() {
                // The turn's own writes report a broken store.
                if let Err(error) = tree.serve_open_requests().await {
                    tracing::debug!("requests of other processes were not read: {error}");
                }
            }
        });
    }
}

impl SessionTree {
    async fn serve_open_requests(&self) -> Result<(), StoreError> {
        let store = &self.0.recorder.store;
        for request in store.take_requests(self.id().clone()).await? {
            let refusal = match request.message {
                Some(text) => {
                    let message = Message::new(Sender::OtherProcess, vec![text.into()]);
                    self.tell(&request.session, message).await.err()
                }
                None => self.stop(&request.session).err(),
            };
            let refusal = refusal.map(|error| error.to_string());
            store.answer(request.key, refusal).await?;
        }
        Ok(())
    }
}
