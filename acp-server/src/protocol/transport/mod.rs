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
use tokio::task::JoinHandle;

pub(super) use self::outbox::Outbox;
use self::screening::Verdict;
use crate::lines::LineReader;

const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;

/// The transport for the SDK, the account of unwritten updates, and the writer.
/// The writer ends once the transport has been dropped and all is written.
pub(super) fn open(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> (impl ConnectTo<Agent>, Arc<Outbox>, JoinHandle<()>) {
    let (outbox, lines, writer) = Outbox::start(output);
    let refusals = lines.downgrade();
    let outgoing = futures::sink::unfold(lines, async |lines, line| {
        // If the writer is gone, `Outbox::closed` is already ending the connection.
        let _ = lines.send(line);
        io::Result::Ok(lines)
    });
    let reader = LineReader::new(input, MAX_LINE_BYTES);
    let incoming = futures::stream::unfold((reader, refusals), async |(mut reader, refusals)| {
        loop {
            let line = reader
                .next()
                .await
                .inspect_err(|error| tracing::warn!("input ended: {error}"));
            match screening::screen(line.ok()??, MAX_LINE_BYTES) {
                Verdict::Pass(line) => return Some((Ok(line), (reader, refusals))),
                Verdict::Refuse(reply) => drop(refusals.upgrade().map(|lines| lines.send(reply))),
                Verdict::Skip => {}
            }
        }
    });
    (Lines::new(outgoing, incoming), outbox, writer)
}
