//! All outgoing lines, in order: written in batches, and counted so that producers can wait.
//!
//! Updates come in floods, so they are written here directly, which is several
//! times faster than through the SDK's queues. That could let an update overtake
//! a request or a response that is still in those queues. So each of these is
//! followed by a fence, and later updates are held until the fence comes out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{io, mem};

use acp_schema::SessionNotification;
use agent_client_protocol::{Client, ConnectionTo, UntypedMessage};
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// With more than this unwritten, producers wait. The reply to a cancel has to
/// get past it, so it is small.
const BUDGET_BYTES: usize = 256 * 1024;

/// No further input is read while this many requests are at work, prompts aside, or while this
/// many messages have been sent to an editor that is behind. Short of that, a cancel is still read.
const MAX_BUSY_REQUESTS: usize = 64;
const MAX_LINES_WHILE_BEHIND: usize = 256;

const FENCE_METHOD: &str = "_acp-server/fence";
/// A fence as the SDK writes it. It goes no further than this module.
const FENCE_LINE: &str = r#"{"jsonrpc":"2.0","method":"_acp-server/fence","params":{}}"#;

#[derive(Debug, Default)]
pub(in crate::protocol) struct Outbox {
    queue: Mutex<Queue>,
    filled: Notify,
    drained: Notify,
    closed: CancellationToken,
}

#[derive(Debug, Default)]
struct Queue {
    ready: Vec<u8>,
    /// For each fence that is in the SDK, the updates behind it.
    held: VecDeque<Vec<u8>>,
    /// The bytes that are ready, held or being written.
    unwritten: usize,
    /// What [`Outbox::count_unsent`] has added during the present write.
    unsent: usize,
    /// The requests and responses that were sent since the editor fell behind.
    lines_while_behind: usize,
    busy_requests: usize,
    is_finished: bool,
}

impl Queue {
    fn is_behind(&self) -> bool {
        self.unwritten + self.unsent > BUDGET_BYTES
    }
}

impl Outbox {
    /// The writer ends after [`finish`](Self::finish), once all is written.
    pub(super) fn start(
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> (Arc<Self>, AbortOnDropHandle<()>) {
        let outbox = Arc::new(Self::default());
        let this = Arc::clone(&outbox);
        let writer = tokio::spawn(async move {
            let _closed = this.closed.drop_guard_ref();
            if let Err(error) = this.write_all(output).await {
                tracing::debug!("the editor stopped taking output: {error}");
            }
        });
        (outbox, AbortOnDropHandle::new(writer))
    }

    /// Sends a `session/update`, and returns its size.
    pub(in crate::protocol) fn notify(&self, update: &SessionNotification) -> usize {
        self.change(|queue| {
            let lines = queue.held.back_mut().unwrap_or(&mut queue.ready);
            let start = lines.len();
            lines.extend(br#"{"jsonrpc":"2.0","method":"session/update","params":"#);
            match serde_json::to_writer(&mut *lines, update) {
                Ok(()) => lines.extend(b"}\n"),
                Err(error) => {
                    tracing::warn!("left out an update that is not JSON: {error}");
                    lines.truncate(start);
                }
            }
            let size = lines.len() - start;
            queue.unwritten += size;
            size
        })
    }

    /// Keeps later updates behind what has just been given to the SDK.
    pub(in crate::protocol) fn fence(&self, client: &ConnectionTo<Client>) {
        let mut queue = self.queue.lock();
        let fence = UntypedMessage {
            method: FENCE_METHOD.to_owned(),
            params: json!({}),
        };
        if client.send_notification(fence).is_ok() {
            queue.held.push_back(Vec::new());
        }
    }

    /// Sends a whole message, ahead of any updates that are held.
    pub(super) fn send_line(&self, line: &str) {
        self.change(|queue| {
            if line == FENCE_LINE {
                let released = queue.held.pop_front().unwrap_or_default();
                return queue.ready.extend(released);
            }
            queue.ready.extend(line.as_bytes());
            queue.ready.push(b'\n');
            queue.unwritten += line.len() + 1;
            queue.lines_while_behind += usize::from(queue.is_behind());
        });
    }

    /// Counts output that is not sent, so that an editor that has stopped reading stops that too.
    pub(in crate::protocol) fn count_unsent(&self, bytes: usize) {
        let mut queue = self.queue.lock();
        if queue.unwritten > 0 {
            queue.unsent += bytes;
        }
    }

    /// While the editor is behind, a future that ends when it has caught up.
    pub(in crate::protocol) fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        let is_behind = self.queue.lock().is_behind();
        is_behind.then(|| self.wait_while(Queue::is_behind).boxed())
    }

    /// Counts a request as at work until `work` ends.
    pub(in crate::protocol) fn count_request<T>(
        self: Arc<Self>,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = T> {
        self.queue.lock().busy_requests += 1;
        work.inspect(move |_| {
            self.queue.lock().busy_requests -= 1;
            self.drained.notify_waiters();
        })
    }

    /// Waits until the response to another request would not pile up.
    pub(super) async fn room_for_request(&self) {
        self.wait_while(|queue| {
            queue.busy_requests >= MAX_BUSY_REQUESTS
                || queue.lines_while_behind >= MAX_LINES_WHILE_BEHIND
        })
        .await;
        // Lets the lines that were read so far be dispatched, and so be counted.
        tokio::task::coop::consume_budget().await;
    }

    async fn wait_while(&self, holds: fn(&Queue) -> bool) {
        let ended = async {
            loop {
                let drained = self.drained.notified();
                if !holds(&self.queue.lock()) {
                    break;
                }
                drained.await;
            }
        };
        self.closed.run_until_cancelled(ended).await;
    }

    /// Says that the SDK has ended.
    pub(in crate::protocol) fn finish(&self) {
        self.change(|queue| {
            queue.ready.extend(queue.held.drain(..).flatten());
            queue.is_finished = true;
        });
    }

    /// Ends when nothing more can be written.
    pub(in crate::protocol) async fn closed(&self) {
        self.closed.cancelled().await;
    }

    fn change<T>(&self, change: impl FnOnce(&mut Queue) -> T) -> T {
        let result = change(&mut self.queue.lock());
        self.filled.notify_one();
        result
    }

    /// Takes whatever lines are there, so that a lone one is never held back.
    async fn write_all(&self, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
        loop {
            self.filled.notified().await;
            let (batch, is_finished) = {
                let mut queue = self.queue.lock();
                (mem::take(&mut queue.ready), queue.is_finished)
            };
            output.write_all(&batch).await?;
            output.flush().await?;
            if is_finished {
                return output.shutdown().await;
            }
            let mut queue = self.queue.lock();
            queue.unwritten -= batch.len();
            queue.unsent = 0;
            if !queue.is_behind() {
                queue.lines_while_behind = 0;
            }
            self.drained.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use acp_schema::{ContentChunk, SessionUpdate};
    use tokio::io::AsyncReadExt;
    use tokio::time::timeout;

    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    fn saying(text: &str) -> SessionNotification {
        let chunk = ContentChunk::new(text.into());
        SessionNotification::new("s", SessionUpdate::AgentMessageChunk(chunk))
    }

    #[tokio::test(start_paused = true)]
    async fn producers_wait_until_the_editor_has_read() {
        for (sent, unsent) in [(BUDGET_BYTES, 0), (2000, BUDGET_BYTES)] {
            let (mut editor, output) = tokio::io::duplex(1024);
            let (outbox, _writer) = Outbox::start(output);
            outbox.count_unsent(2 * BUDGET_BYTES);
            assert!(outbox.backlog().is_none(), "the editor has read all");

            outbox.notify(&saying(&"x".repeat(sent)));
            outbox.count_unsent(unsent);
            assert!(timeout(HOUR, outbox.backlog().unwrap()).await.is_err());

            let backlog = outbox.backlog().unwrap();
            tokio::spawn(async move { tokio::io::copy(&mut editor, &mut tokio::io::sink()).await });
            timeout(HOUR, backlog).await.unwrap();
            assert!(outbox.backlog().is_none());
        }
    }

    #[tokio::test(start_paused = true)]
    async fn no_more_requests_are_read_while_responses_pile_up() {
        let (mut editor, output) = tokio::io::duplex(1024);
        let (outbox, _writer) = Outbox::start(output);
        let has_room = async || timeout(HOUR, outbox.room_for_request()).await.is_ok();
        outbox.notify(&saying(&"x".repeat(BUDGET_BYTES)));
        assert!(has_room().await, "a cancel must still be read");

        (0..MAX_LINES_WHILE_BEHIND).for_each(|_| outbox.send_line("{}"));
        assert!(!has_room().await);
        tokio::spawn(async move { tokio::io::copy(&mut editor, &mut tokio::io::sink()).await });
        assert!(has_room().await);

        let busy = (0..MAX_BUSY_REQUESTS).map(|_| Arc::clone(&outbox).count_request(async {}));
        let mut busy: Vec<_> = busy.collect();
        assert!(!has_room().await);
        busy.remove(0).await;
        assert!(has_room().await);
    }

    #[tokio::test(start_paused = true)]
    async fn an_update_does_not_overtake_what_is_in_the_sdk() {
        let (mut editor, output) = tokio::io::duplex(4096);
        let (outbox, _writer) = Outbox::start(output);
        for text in ["one", "three"] {
            outbox.notify(&saying(text));
            outbox.queue.lock().held.push_back(Vec::new());
        }
        outbox.notify(&saying("five"));
        for line in ["two", FENCE_LINE, "four", FENCE_LINE] {
            outbox.send_line(line);
        }
        outbox.finish();

        let mut written = String::new();
        let read = editor.read_to_string(&mut written);
        timeout(HOUR, read).await.unwrap().unwrap();
        let order = ["one", "two", "three", "four", "five"];
        assert_eq!(written.lines().count(), order.len());
        for (line, word) in written.lines().zip(order) {
            assert!(line.contains(word));
        }
    }
}
