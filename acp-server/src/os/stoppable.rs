//! Waits and blocking work that end when a cancellation token fires.

use std::fs::File;
use std::io;

use tokio::task::{JoinError, spawn_blocking};
use tokio_util::sync::CancellationToken;

/// Why work has no result, in words for a model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Interrupted {
    #[error("Stopped before it finished.")]
    Stopped,
    #[error("The tool failed unexpectedly: {0}")]
    Panicked(#[from] JoinError),
}

/// Awaits `work`. Unlike `run_until_cancelled`, this never polls it after `stop` has fired.
pub(crate) async fn until_stopped<T>(
    stop: &CancellationToken,
    work: impl Future<Output = T>,
) -> Result<T, Interrupted> {
    tokio::select! {
        biased;
        () = stop.cancelled() => Err(Interrupted::Stopped),
        output = work => Ok(output),
    }
}

/// Runs `work` on a blocking thread. The token that `work` gets fires when this wait ends.
pub(crate) async fn blocking<T: Send + 'static>(
    stop: &CancellationToken,
    work: impl FnOnce(&CancellationToken) -> T + Send + 'static,
) -> Result<T, Interrupted> {
    let abandoned = CancellationToken::new();
    let _guard = abandoned.clone().drop_guard();
    let task = async { spawn_blocking(move || work(&abandoned)).await };
    Ok(until_stopped(stop, task).await??)
}

/// A file whose reads fail once `stop` fires, so that a long scan ends early.
pub(crate) struct StoppableFile<'a> {
    pub(crate) file: File,
    pub(crate) stop: &'a CancellationToken,
}

impl io::Read for StoppableFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stop.is_cancelled() {
            return Err(io::Error::other(Interrupted::Stopped));
        }
        self.file.read(buffer)
    }
}
