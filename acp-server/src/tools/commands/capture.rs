//! Keeps the start and the end of a command's output in bounded memory, and all of it in a file.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use super::saved_output::{OutputFolder, SavedOutput};
use crate::text::command_output::plain_text;
use crate::text::display::MAX_OUTPUT_BYTES;

/// The end gets more room, as that is where programs summarise failures.
const HEAD_BYTES: usize = MAX_OUTPUT_BYTES / 4;
const TAIL_BYTES: usize = MAX_OUTPUT_BYTES - HEAD_BYTES;

pub(in crate::tools) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
    folder: Arc<OutputFolder>,
    /// Opened when the first byte is omitted. It lacks `tail` until the end.
    saved: Option<io::Result<SavedOutput>>,
}

impl Capture {
    pub(super) fn new(folder: Arc<OutputFolder>) -> Self {
        Self {
            head: Vec::new(),
            tail: VecDeque::new(),
            omitted: 0,
            folder,
            saved: None,
        }
    }

    pub(in crate::tools) fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    pub(in crate::tools) fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        if excess == 0 {
            return;
        }
        let saved = (self.saved).get_or_insert_with(|| self.folder.create(&self.head));
        let omitted = self.tail.drain(..excess);
        if let Ok(saved) = saved {
            saved.extend(omitted);
        }
        self.omitted += excess as u64;
    }

    /// Takes the output so far: its text, and if that is cut, a note on where the rest is.
    pub(in crate::tools) fn take(&mut self) -> (String, Option<String>) {
        let taken = std::mem::replace(self, Self::new(Arc::clone(&self.folder)));
        let note = taken.saved.map(|saved| {
            let finished = saved.and_then(|mut saved| {
                saved.extend(taken.tail.iter().copied());
                saved.finish()
            });
            finished.unwrap_or_else(|error| format!("The rest could not be saved: {error}."))
        });
        let mut bytes = taken.head;
        if taken.omitted > 0 {
            bytes.extend(format!("\n[… {} bytes left out …]\n", taken.omitted).bytes());
        }
        bytes.extend(taken.tail);
        (plain_text(&bytes), note)
    }
}
