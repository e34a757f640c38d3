//! Limits the rate of text that is not sent to the editor, and so gets no back-pressure from it.
//!
//! A card shows only the tail of its child's text until the child ends. Without
//! this, a runaway child could fill the memory before the editor's pipe is full.

use std::time::Duration;

use tokio::time::Instant;

/// About 250,000 tokens a second, which no model reaches.
const BYTES_PER_SECOND: f64 = 1024.0 * 1024.0;

/// This many seconds' worth of text may come at once.
const BURST: Duration = Duration::from_secs(3);

/// The longest that one huge message can delay the other agents.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Pacer {
    /// When all the text so far would have been sent, at [`BYTES_PER_SECOND`].
    drained_at: Instant,
}

impl Pacer {
    pub(super) fn new() -> Self {
        Self {
            drained_at: Instant::now(),
        }
    }

    /// Notes that `taken` bytes of text came in, and `sent` bytes went out.
    pub(super) fn record(&mut self, taken: usize, sent: usize) {
        let time = |bytes: usize| Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND);
        let now = Instant::now();
        let remaining = self.drained_at.saturating_duration_since(now) + time(taken);
        self.drained_at = now
            + remaining
                .saturating_sub(time(sent))
                .min(BURST + LONGEST_WAIT);
    }

    /// For how long agents must wait, if they must.
    pub(super) fn wait(&self) -> Option<Duration> {
        let remaining = self.drained_at.saturating_duration_since(Instant::now());
        remaining.checked_sub(BURST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1024 * 1024;

    #[tokio::test(start_paused = true)]
    async fn only_text_that_piles_up_unsent_is_held_back() {
        let mut pacer = Pacer::new();
        pacer.record(100 * MIB, 100 * MIB);
        pacer.record(2 * MIB, 0);
        assert_eq!(pacer.wait(), None);

        pacer.record(3 * MIB / 2, 0);
        assert_eq!(pacer.wait(), Some(Duration::from_millis(500)));
        pacer.record(100 * MIB, 0);
        assert_eq!(pacer.wait(), Some(LONGEST_WAIT));

        tokio::time::advance(2 * LONGEST_WAIT).await;
        assert_eq!(pacer.wait(), None);
    }
}
