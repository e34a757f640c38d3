//! The SDK's transport, with the bounds that the SDK lacks.
//!
//! The SDK's own stdio transport has no limit on a line or on its queues, dies
//! of invalid UTF-8, and echoes a bad line back. This one refuses a bad line
//! and goes on, writes in batches, and tells producers when to wait.

mod outbox;
mod screening;

use std::io;
use std::sync::Arc;

use agent_client_protocol::{Agent, ConnectTo, Lines};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::AbortOnDropHandle;

pub(super) use self::outbox::Outbox;
use self::screening::Screened;
use crate::text::lines::LineReader;

const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;

/// The transport for the SDK, the outbox that it fills, and that outbox's writer.
pub(super) fn open(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> (impl ConnectTo<Agent>, Arc<Outbox>, AbortOnDropHandle<()>) {
    let (outbox, writer) = Outbox::start(output);
    let outgoing = futures::sink::unfold(Arc::clone(&outbox), async |outbox, line: String| {
        outbox.send_line(&line);
        io::Result::Ok(outbox)
    });
    let reader = (LineReader::new(input, MAX_LINE_BYTES), Arc::clone(&outbox));
    let incoming = futures::stream::unfold(reader, async |(mut reader, outbox)| {
        loop {
            outbox.room_for_request().await;
            let line = reader
                .next()
                .await
                .inspect_err(|error| tracing::warn!("input ended: {error}"));
            match screening::screen(line.ok()??, MAX_LINE_BYTES) {
                Screened::Pass(line) => return Some((Ok(line), (reader, outbox))),
                Screened::Refuse(reply) => outbox.send_line(&reply),
                Screened::Skip => {}
            }
        }
    });
    (Lines::new(outgoing, incoming), outbox, writer)
}
