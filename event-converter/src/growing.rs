//! Streamed text that is kept whole, and whose end is shown again and again.

use crate::markdown::{Fences, TAIL_BYTES, tail_after};

/// Past this, the first half is dropped. The event log still has it.
const MAX_BYTES: usize = 32 * 1024 * 1024;

#[derive(Debug, Clone, Default)]
pub(crate) struct GrowingText {
    text: String,
    /// Where the part that can still be shown starts, so that no refresh reads the rest again.
    window: usize,
    /// Of the text before the window.
    fences: Fences,
}

impl GrowingText {
    pub(crate) fn new(text: &str) -> Self {
        let mut growing = Self::default();
        growing.push(text);
        growing
    }

    pub(crate) fn push(&mut self, more: &str) {
        self.text.push_str(more);
        let window = self.text.len().saturating_sub(2 * TAIL_BYTES);
        let window = self.text.floor_char_boundary(window);
        self.fences.feed(&self.text[self.window..window]);
        self.window = window;
        if self.text.len() > MAX_BYTES {
            let kept = tail_after(Fences::default(), &self.text, MAX_BYTES / 2);
            *self = Self::new(&kept);
        }
    }

    /// The end, in at most [`TAIL_BYTES`].
    pub(crate) fn tail(&self) -> String {
        tail_after(self.fences.clone(), &self.text[self.window..], TAIL_BYTES)
    }

    pub(crate) fn into_string(self) -> String {
        self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markdown::tail;

    #[test]
    fn the_tail_is_that_of_the_whole_text() {
        let (mut growing, mut whole) = (GrowingText::default(), String::new());
        let lines = "é line\n".repeat(700);
        for piece in [
            "``", "`rust\n", &lines, &lines, &lines, &lines, "```\n", &lines, &lines,
        ] {
            growing.push(piece);
            whole.push_str(piece);
            assert_eq!(growing.tail(), tail(&whole, TAIL_BYTES));
        }
        assert_eq!(growing.into_string(), whole);
    }

    #[test]
    fn endless_text_keeps_only_its_end() {
        let mut growing = GrowingText::new(&"a".repeat(MAX_BYTES));
        growing.push("end");
        let kept = growing.into_string();
        assert!(kept.starts_with('…') && kept.ends_with("aend") && kept.len() <= MAX_BYTES / 2);
    }
}
