//! A program that runs in a far folder, with that folder's path turned into the copy's.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::io::{BufReader, DuplexStream, duplex};

use super::backend::Result;
use super::channel::Channel;
use super::relay::relay;
use super::slot::{Host, Taken};
use crate::os::process::PipedProcess;

const BUFFER_BYTES: usize = 64 * 1024;

/// Resolves after the end of a far program's output: to its exit code, or to why it was lost.
pub(crate) type FarEnd = Shared<BoxFuture<'static, Result<i32>>>;

/// A far program. Dropping `input` ends it and all that it has started.
pub(crate) struct FarProcess {
    /// The program on this machine that carries it.
    pub(crate) carrier: PipedProcess,
    pub(crate) input: DuplexStream,
    pub(crate) output: DuplexStream,
    pub(crate) end: FarEnd,
    /// Counts toward the host's `max_concurrent`.
    pub(crate) slot: Taken,
}

/// Tells whether a far folder may have changes that the copy lacks.
#[derive(Default)]
pub(super) struct Activity {
    pub(super) running: usize,
    /// Whether a program has ended, and may have left changes, since the last pull began.
    pub(super) has_changes: bool,
    /// How many programs could not start, or were lost.
    pub(super) cut_offs: u32,
}

impl Activity {
    /// Says whether there may be anything to pull.
    pub(super) fn begin_pull(&mut self) -> bool {
        std::mem::take(&mut self.has_changes) || self.running > 0
    }
}

impl FarProcess {
    /// `paths` are the copy's folder here and there, as the program spells them.
    pub(super) fn new(
        channel: Channel,
        paths: [String; 2],
        activity: &Arc<Mutex<Activity>>,
        (host, slot): (Arc<Host>, Taken),
    ) -> Self {
        let Channel {
            process,
            mut stdin,
            mut replies,
        } = channel;
        let ((input, given), (output, mut shown)) = (duplex(BUFFER_BYTES), duplex(BUFFER_BYTES));
        let [here, there] = paths.clone().map(String::into_bytes);
        tokio::spawn(async move {
            relay(
                &mut BufReader::new(given),
                &mut stdin,
                Some((&here, &there)),
                None,
            )
            .await
        });

        let ([here, there], activity) = (paths.map(String::into_bytes), Arc::clone(activity));
        let (link, counted) = (replies.link.clone(), Arc::clone(&activity));
        activity.lock().running += 1;
        let reading = tokio::spawn(async move {
            let mark = Some(replies.mark.as_bytes());
            let report =
                match relay(&mut replies.stdout, &mut shown, Some((&there, &here)), mark).await {
                    Some(()) => replies.fields().await,
                    None => None,
                };
            let mut activity = activity.lock();
            activity.running -= 1;
            activity.has_changes |= report.as_ref().is_none_or(|[_, state]| state != "same");
            report.and_then(|[code, _]| code.parse().ok())
        });
        let end = async move {
            match reading.await {
                Ok(Some(code)) => Ok(code),
                _ => {
                    // Nobody waits for the end of a program that we have stopped.
                    counted.lock().cut_offs += 1;
                    Err(host.blame(link.failure().await))
                }
            }
        };
        Self {
            carrier: process,
            input,
            output,
            end: end.boxed().shared(),
            slot,
        }
    }
}
