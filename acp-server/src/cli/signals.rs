//! The signals that ask the process to stop.

use futures::StreamExt;
use futures::stream::{self, BoxStream};

/// Catches Ctrl-C, SIGTERM and SIGHUP from its creation on.
pub(super) struct StopSignals(BoxStream<'static, u8>);

impl StopSignals {
    #[cfg(unix)]
    pub(super) fn listen() -> Self {
        use tokio::signal::unix::{SignalKind, signal};

        let kinds = [
            (SignalKind::hangup(), 129),
            (SignalKind::interrupt(), 130),
            (SignalKind::terminate(), 143),
        ];
        // A signal that cannot be caught keeps its default, which also stops the process.
        let streams = kinds.into_iter().filter_map(|(kind, code)| {
            let mut signal = signal(kind).ok()?;
            Some(stream::poll_fn(move |cx| signal.poll_recv(cx)).map(move |()| code))
        });
        Self(stream::select_all(streams).boxed())
    }

    #[cfg(not(unix))]
    pub(super) fn listen() -> Self {
        let presses = stream::unfold((), |()| async {
            tokio::signal::ctrl_c().await.ok().map(|()| (130, ()))
        });
        Self(presses.boxed())
    }

    /// Waits for a signal, and returns its conventional exit code.
    pub(super) async fn next(&mut self) -> u8 {
        match self.0.next().await {
            Some(code) => code,
            None => std::future::pending().await,
        }
    }
}
