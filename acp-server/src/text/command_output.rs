//! A command's output as plain text, whole or in pieces while the command runs.

use std::time::Duration;

use tokio::time::Instant;

/// The least time between two pieces.
pub(crate) const INTERVAL: Duration = Duration::from_millis(250);
/// Of more output within one interval, only the end is shown.
const MAX_PIECE_BYTES: usize = 4096;

/// The text without escape codes and control characters.
pub(crate) fn plain_text(bytes: &[u8]) -> String {
    // One byte for each bad sequence, so that binary output cannot outgrow a cap.
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        if !chunk.invalid().is_empty() {
            text.push('?');
        }
    }
    console::strip_ansi_codes(&text)
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(
            |c: char| c.is_ascii_control() && c != '\n' && c != '\t',
            "?",
        )
}

/// Output that has not been shown yet, in bounded memory.
#[derive(Debug)]
pub(crate) struct LiveOutput {
    unsent: Vec<u8>,
    is_cut: bool,
    not_before: Instant,
}

impl LiveOutput {
    pub(crate) fn starting_in(delay: Duration) -> Self {
        Self {
            unsent: Vec::new(),
            is_cut: false,
            not_before: Instant::now() + delay,
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
        let excess = self.unsent.len().saturating_sub(MAX_PIECE_BYTES);
        self.is_cut |= self.unsent.drain(..excess).len() > 0;
    }

    /// When the next piece is to be shown, if there is one.
    pub(crate) fn due(&self) -> Option<Instant> {
        (self.ready() > 0).then_some(self.not_before)
    }

    pub(crate) fn take(&mut self) -> String {
        self.not_before = Instant::now() + INTERVAL;
        let piece: Vec<_> = self.unsent.drain(..self.ready()).collect();
        match std::mem::take(&mut self.is_cut) {
            true => format!("\n[…]\n{}", plain_text(&piece)),
            false => plain_text(&piece),
        }
    }

    /// A piece ends where no character, escape code or key that is to be hidden is split.
    fn ready(&self) -> usize {
        let last = self
            .unsent
            .iter()
            .rposition(|byte| b"\n\r. ".contains(byte));
        last.map_or(0, |index| index + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn pieces_are_whole_spaced_out_and_bounded() {
        let mut live = LiveOutput::starting_in(Duration::ZERO);
        live.push(b"\x1b[1mok\x1b[0m\n\xC3");
        assert_eq!(
            (live.due(), live.take()),
            (Some(Instant::now()), "ok\n".into())
        );
        assert_eq!(live.due(), None);

        live.push(b"\xA9\n");
        assert_eq!(live.due(), Some(Instant::now() + INTERVAL));
        assert_eq!(live.take(), "é\n");

        live.push("line\n".repeat(MAX_PIECE_BYTES).as_bytes());
        assert_eq!(live.take().len(), MAX_PIECE_BYTES + "\n[…]\n".len());
    }
}
