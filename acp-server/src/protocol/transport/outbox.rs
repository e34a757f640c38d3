//! Writes outgoing lines in batches, and counts the bytes of the updates that are still on their way.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use acp_schema::SessionNotification;
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// With more than this unwritten, producers wait. The reply to a cancel has to
/// get past it, so it is small.
const BUDGET_BYTES: usize = 256 * 1024;

const BATCH_LINES: usize = 256;

/// How the SDK starts a `session/update`, the only message that comes in floods.
const UPDATE_PREFIX: &str = r#"{"jsonrpc":"2.0","method":"session/update""#;

#[derive(Debug, Default)]
pub(in crate::protocol) struct Outbox {
    unwritten: Mutex<Unwritten>,
    drained: Notify,
    closed: CancellationToken,
}

/// The updates that are in the SDK's queues or in ours.
#[derive(Debug, Default)]
struct Unwritten {
    sizes: VecDeque<usize>,
    total: usize,
}

impl Outbox {
    pub(super) fn start(
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> (Arc<Self>, mpsc::UnboundedSender<String>, JoinHandle<()>) {
        let outbox = Arc::new(Self::default());
        let (sender, lines) = mpsc::unbounded_channel();
        let this = Arc::clone(&outbox);
        let writer = tokio::spawn(async move {
            let _closed = this.closed.drop_guard_ref();
            if let Err(error) = this.write_all(lines, output).await {
                tracing::debug!("the editor stopped taking output: {error}");
            }
        });
        (outbox, sender, writer)
    }

    /// Counts an update that is about to be given to the SDK.
    pub(in crate::protocol) fn charge(&self, update: &SessionNotification) {
        let mut size = ByteCount(UPDATE_PREFIX.len());
        let _ = serde_json::to_writer(&mut size, update);
        let mut unwritten = self.unwritten.lock();
        unwritten.sizes.push_back(size.0);
        unwritten.total += size.0;
    }

    /// While the editor is behind, a future that ends when it has caught up.
    pub(in crate::protocol) fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        let is_behind = || self.unwritten.lock().total > BUDGET_BYTES;
        let caught_up = async move {
            loop {
                let drained = self.drained.notified();
                if !is_behind() {
                    break;
                }
                drained.await;
            }
        };
        is_behind().then(|| self.closed.run_until_cancelled(caught_up).map(drop).boxed())
    }

    /// Ends when nothing more can be written.
    pub(in crate::protocol) async fn closed(&self) {
        self.closed.cancelled().await;
    }

    /// Takes whatever lines are there, so that a lone one is never held back.
    async fn write_all(
        &self,
        mut lines: mpsc::UnboundedReceiver<String>,
        mut output: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let mut batch = Vec::new();
        while lines.recv_many(&mut batch, BATCH_LINES).await > 0 {
            let updates = batch
                .iter()
                .filter(|line| line.starts_with(UPDATE_PREFIX))
                .count();
            let mut text = String::with_capacity(batch.iter().map(|line| line.len() + 1).sum());
            for line in batch.drain(..) {
                text.push_str(&line);
                text.push('\n');
            }
            output.write_all(text.as_bytes()).await?;
            output.flush().await?;
            self.refund(updates);
        }
        output.shutdown().await
    }

    fn refund(&self, updates: usize) {
        let mut unwritten = self.unwritten.lock();
        let updates = updates.min(unwritten.sizes.len());
        let bytes: usize = unwritten.sizes.drain(..updates).sum();
        unwritten.total -= bytes;
        self.drained.notify_waiters();
    }
}

struct ByteCount(usize);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use acp_schema::{ContentChunk, SessionUpdate};
    use agent_client_protocol::{RawJsonRpcMessage, TransportFrame};
    use serde_json::json;
    use tokio::time::timeout;

    use super::*;

    /// The line comes from the SDK, so this also fails if the SDK changes how an update starts.
    #[tokio::test(start_paused = true)]
    async fn producers_wait_until_the_editor_has_read() {
        let (mut editor, output) = tokio::io::duplex(1024);
        let (outbox, lines, _writer) = Outbox::start(output);
        assert!(outbox.backlog().is_none());

        let chunk = ContentChunk::new("x".repeat(BUDGET_BYTES).into());
        let update = SessionNotification::new("s", SessionUpdate::AgentMessageChunk(chunk));
        let message = RawJsonRpcMessage::notification("session/update".into(), json!(update));
        outbox.charge(&update);
        lines
            .send(TransportFrame::Single(message.unwrap()).to_json().unwrap())
            .unwrap();
        let hour = Duration::from_hours(1);
        assert!(timeout(hour, outbox.backlog().unwrap()).await.is_err());

        let backlog = outbox.backlog().unwrap();
        tokio::spawn(async move { tokio::io::copy(&mut editor, &mut tokio::io::sink()).await });
        timeout(hour, backlog).await.unwrap();
        assert!(outbox.backlog().is_none());
    }
}
