//! The lead's text, released in whole lines so that other output can come between them.

#[derive(Debug, Default)]
pub(super) struct AnswerBuffer {
    text: String,
    /// The bytes of `text` already taken, and the bytes that form whole lines.
    taken: usize,
    whole: usize,
    paragraph_ended: bool,
}

impl AnswerBuffer {
    pub(super) fn push(&mut self, chunk: &str) {
        let mut chunk = chunk;
        if self.text.is_empty() || self.paragraph_ended {
            chunk = chunk.trim_start_matches(['\r', '\n']);
        }
        if chunk.is_empty() {
            return;
        }
        if std::mem::take(&mut self.paragraph_ended) && !self.text.ends_with("\n\n") {
            self.text.push('\n');
            self.whole = self.text.len();
        }
        if let Some(newline) = chunk.rfind('\n') {
            self.whole = self.text.len() + newline + 1;
        }
        self.text.push_str(chunk);
    }

    /// Keeps what the lead said before a tool call apart from what it says after.
    pub(super) fn end_paragraph(&mut self) {
        if !self.open_line().is_empty() {
            self.push("\n");
        }
        self.paragraph_ended = !self.text.is_empty();
    }

    /// The lines that were completed since the last call.
    pub(super) fn take_lines(&mut self) -> &str {
        let from = std::mem::replace(&mut self.taken, self.whole);
        &self.text[from..self.whole]
    }

    /// The line that is still being written.
    pub(super) fn open_line(&self) -> &str {
        &self.text[self.whole..]
    }

    pub(super) fn text(&self) -> &str {
        self.text.trim_end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_handed_out_whole_and_once() {
        let mut answer = AnswerBuffer::default();
        answer.push("one\ntw");
        assert_eq!(answer.take_lines(), "one\n");
        answer.push("o");
        assert_eq!(answer.take_lines(), "");
        assert_eq!(answer.open_line(), "two");
        answer.end_paragraph();
        assert_eq!(answer.take_lines(), "two\n");
    }

    #[test]
    fn one_blank_line_stands_for_any_number_of_tool_calls() {
        for before in ["Looking.", "Looking.\n", "Looking.\n\n"] {
            let mut answer = AnswerBuffer::default();
            answer.end_paragraph();
            answer.push(before);
            answer.end_paragraph();
            answer.end_paragraph();
            answer.push("\nFound it.\n");
            assert_eq!(answer.text(), "Looking.\n\nFound it.");
        }
    }
}
