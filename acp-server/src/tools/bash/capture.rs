//! Keeps the start and the end of a command's output, in bounded memory.

use std::collections::VecDeque;

use crate::text::command_output::plain_text;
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
        plain_text(&bytes)
    }
}
