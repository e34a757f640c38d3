//! Giving stored events to a sink, also while more are coming.

use acp_schema::SessionId;
use event_converter::AgentEvent;
use tokio_util::sync::CancellationToken;

use crate::batch::Record;
use crate::store::Seq;
use crate::{SessionTree, Sink, StoreError};

impl SessionTree {
    /// Gives `sink` the [history](crate::Store::history) of the root or of a
    /// child, while the agents go on.
    ///
    /// `joined` is called when `sink` has had all events so far, and before the
    /// tree's own sink gets another. It is told whether a turn that is unfinished
    /// is this tree's, and so will send more. It must not call back into the tree.
    ///
    /// A replay of the root takes in what other processes have added, so those
    /// events no longer count as [missed](Sink::accept_missed). A child's goes
    /// only as far as the tree's own sink has come.
    pub async fn replay(
        &self,
        session: &SessionId,
        sink: &dyn Sink,
        joined: impl FnOnce(bool) + Send,
    ) -> Result<(), StoreError> {
        let recorder = &self.0.recorder;
        let is_root = session == self.id();
        // This is also a chance to save a turn that failed to; if not, it is replayed from memory.
        let _ = recorder.read(|_| Ok(())).await;
        recorder.store.find(session).await?;
        let mut history = recorder.store.history(session);
        loop {
            wait_for_room(sink).await;
            let mut position = recorder.position.lock().await;
            history.until = if is_root { Seq::END } else { position.seen };
            let page = history.next_page().await?.unwrap_or_default();
            if !history.is_at_end {
                drop(position);
                for stored in page {
                    wait_for_room(sink).await;
                    sink.accept(stored.event);
                }
                continue;
            }
            page.into_iter()
                .for_each(|stored| sink.accept(stored.event));
            if is_root {
                position.seen = history.after;
            }
            recorder.with_pending(|pending| {
                for entry in pending.entries() {
                    if let Record::Event(event) = &entry.record {
                        sink.accept(self.attribute(&entry.session, event.clone()));
                    }
                }
                joined(position.lock.is_some());
            });
            return Ok(());
        }
    }

    /// Gives the tree's sink what others have added to the log. Returns `false` if `stop`
    /// cuts that short, which it does only between turns, so that no row is left open.
    pub(crate) async fn catch_up(&self, stop: &CancellationToken) -> Result<bool, StoreError> {
        let recorder = &self.0.recorder;
        let mut position = recorder.position.lock().await;
        let mut history = recorder.store.history(self.id());
        history.after = position.seen;
        let mut is_between_turns = true;
        while let Some(page) = history.next_page().await? {
            for stored in page {
                let room = stop.run_until_cancelled(wait_for_room(&*self.0.sink));
                if room.await.is_none() && is_between_turns {
                    return Ok(false);
                }
                is_between_turns = matches!(stored.event, AgentEvent::StreamComplete(_));
                position.seen = stored.seq;
                self.0.sink.accept_missed(stored.event);
            }
        }
        Ok(true)
    }

    /// Makes a bare event of `session` into one of the tree.
    pub(crate) fn attribute(&self, session: &SessionId, event: AgentEvent) -> AgentEvent {
        if session == self.id() {
            event
        } else {
            event.from_child(session.clone())
        }
    }
}

async fn wait_for_room(sink: &dyn Sink) {
    if let Some(backlog) = sink.backlog() {
        backlog.await;
    }
}
