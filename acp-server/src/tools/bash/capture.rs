//! Keeps the start and the end of a command's output, in bounded memory.

use std::collections::VecDeque;

use crate::text::display::MAX_OUTPUT_BYTES;

/// The end gets more room, as that is where programs summarise failures.
const HEAD_BYTES: usize = MAX_OUTPUT_BYTES / 4;
const TAIL_BYTES: usize = MAX_OUTPUT_BYTES - HEAD_BYTES;

#[derive(Debug, Default)]
pub(super) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Capture {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    pub(super) fn is_cut(&self) -> bool {
        self.omitted > 0
    }

    pub(super) fn into_text(self) -> String {
        let mut bytes = self.head;
        if self.omitted > 0 {
            bytes.extend(format!("\n[… {} bytes left out …]\n", self.omitted).bytes());
        }
        bytes.extend(self.tail);
        // One byte for each bad sequence, so that binary output cannot outgrow the cap.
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
}
