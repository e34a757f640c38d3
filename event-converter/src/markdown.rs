//! Cutting and joining Markdown without breaking it.

use acp_schema::{Plan, PlanEntryStatus};

/// The most that is sent of content that is still growing.
pub(crate) const TAIL_BYTES: usize = 8 * 1024;

const TITLE_CHARS: usize = 120;

/// No language tag is longer; the rest of a line is not kept.
const FENCE_LINE_BYTES: usize = 128;

/// The text as one line of about 120 characters at most, with no control characters.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control() || reorders(c));
    let mut chars = words
        .filter(|word| !word.is_empty())
        .flat_map(|word| std::iter::once(' ').chain(word.chars()))
        .skip(1);
    let mut line: String = chars.by_ref().take(TITLE_CHARS).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    line
}

/// Whether this changes the direction of the text that follows it.
fn reorders(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A plan as a list, for where the protocol's own plan cannot be shown.
pub(crate) fn checklist(plan: &Plan) -> String {
    let items = plan.entries.iter().map(|entry| {
        let mark = match entry.status {
            PlanEntryStatus::Completed => '☑',
            PlanEntryStatus::InProgress => '▶',
            _ => '☐',
        };
        format!("- {mark} {}", one_line(&entry.content))
    });
    items.collect::<Vec<_>>().join("\n")
}

/// Follows streamed Markdown to tell whether it is inside a code fence.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fences {
    /// The line that opened the fence that the text is in.
    opening: Option<String>,
    /// The start of the line that has not ended yet.
    line: String,
    /// Whether that line has more than spaces and fence marks, which are kept at any length.
    has_text: bool,
}

impl Fences {
    fn after(text: &str) -> Self {
        let mut fences = Self::default();
        fences.feed(text);
        fences
    }

    pub(crate) fn feed(&mut self, text: &str) {
        for piece in text.split_inclusive(['\n', '\r']) {
            let room = FENCE_LINE_BYTES.saturating_sub(self.line.len());
            let mut kept = piece.floor_char_boundary(room);
            if !self.has_text {
                let text = piece.trim_start_matches([' ', '`', '~']);
                kept = kept.max(piece.len() - text.len());
                self.has_text = !text.is_empty();
            }
            self.line.push_str(&piece[..kept]);
            if piece.ends_with(['\n', '\r']) {
                self.end_line();
            }
        }
    }

    /// Takes the current line as complete, because other text is about to follow.
    pub(crate) fn end_line(&mut self) {
        let line = self.line.trim();
        let marker = fence_marker(line);
        let indent = &self.line[..self.line.len() - self.line.trim_start().len()];
        match self.opening.as_deref().map(fence_marker) {
            _ if indent.len() > 3 || indent.contains(|c| c != ' ') => {}
            Some(open) if marker == line && marker.starts_with(open) => self.opening = None,
            None if marker.len() >= 3
                && (line.starts_with('~') || !line[marker.len()..].contains('`')) =>
            {
                self.opening = Some(line.to_owned());
            }
            _ => {}
        }
        self.line.clear();
        self.has_text = false;
    }

    /// What leaves the open fence, if there is one.
    pub(crate) fn closing(&self) -> String {
        let marker = self.opening.as_deref().map(fence_marker);
        marker.map_or_else(String::new, |marker| format!("\n{marker}"))
    }

    /// What enters the open fence again, if there is one.
    pub(crate) fn reopening(&self) -> String {
        let opening = self.opening.as_deref();
        opening.map_or_else(String::new, |line| format!("{line}\n"))
    }

    /// The length of the whole paragraphs at the start of `text`, were it fed next.
    pub(crate) fn whole_paragraphs(&self, text: &str) -> usize {
        let mut fences = self.clone();
        let (mut read, mut whole) = (0, 0);
        for line in text.split_inclusive('\n') {
            let is_blank = fences.line.is_empty() && line.ends_with('\n') && line.trim().is_empty();
            fences.feed(line);
            read += line.len();
            if is_blank && fences.opening.is_none() {
                whole = read;
            }
        }
        whole
    }
}

/// The run of backticks or tildes that starts the line.
fn fence_marker(line: &str) -> &str {
    let symbol = if line.starts_with('~') { '~' } else { '`' };
    &line[..line.len() - line.trim_start_matches(symbol).len()]
}

/// The text, with any fence that it leaves open closed.
pub(crate) fn closed(mut text: String) -> String {
    let mut fences = Fences::after(&text);
    fences.end_line();
    text.push_str(&fences.closing());
    text
}

/// The end of `text` in at most `limit` bytes. A cut is marked, falls between
/// lines where it can, and opens again a fence that it falls in.
pub(crate) fn tail(text: &str, limit: usize) -> String {
    tail_after(Fences::default(), text, limit)
}

/// As [`tail`], for text that follows what `fences` has been fed.
pub(crate) fn tail_after(mut fences: Fences, text: &str, limit: usize) -> String {
    const MARK: &str = "…\n\n";
    if text.len() <= limit {
        return text.to_owned();
    }
    let Some(room) = limit.checked_sub(MARK.len() + FENCE_LINE_BYTES + 1) else {
        return String::new();
    };
    let mut cut = text.ceil_char_boundary(text.len() - room);
    if let Some(line_end) = text[cut..].find('\n').filter(|&at| at < room / 4) {
        cut += line_end + 1;
    }
    fences.feed(&text[..cut]);
    let reopening = Some(fences.reopening()).filter(|line| line.len() <= FENCE_LINE_BYTES + 1);
    format!("{MARK}{}{}", reopening.unwrap_or_default(), &text[cut..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_one_short_line() {
        assert_eq!(one_line("  a\r\n\n# b\u{1b}[2J\tc "), "a # b [2J c");
        assert_eq!(one_line("a\u{202e}b\u{2066}c"), "a b c");
        assert_eq!(one_line(&"é".repeat(500)), "é".repeat(120) + "…");
    }

    #[test]
    fn only_an_open_fence_is_closed() {
        for (text, closing) in [
            ("```rust\nfn a() {}", "\n```"),
            ("````\n```\ninner\n```\n", "\n````"),
            ("~~~\n```\n", "\n~~~"),
            ("```\ncode\n```", ""),
            ("```inline``` code\n", ""),
            ("a\r```\rx", "\n```"),
            ("```\r\nx\r\n```\r\n", ""),
            ("```\nx\n    ```", "\n```"),
            ("a\n\n    ```\nx", ""),
            ("~~~ a`b\nx", "\n~~~"),
        ] {
            assert_eq!(closed(text.to_owned()), format!("{text}{closing}"));
        }
        let long = "`".repeat(2 * FENCE_LINE_BYTES);
        assert_eq!(closed(format!("{long}\nx")), format!("{long}\nx\n{long}"));
    }

    #[test]
    fn a_blank_line_in_a_fence_ends_no_paragraph() {
        let fences = Fences::default();
        assert_eq!(fences.whole_paragraphs("one\n\ntwo"), 5);
        assert_eq!(fences.whole_paragraphs("```\na\n\nb"), 0);
        assert_eq!(Fences::after("one").whole_paragraphs("\ntwo"), 0);
    }

    #[test]
    fn a_tail_keeps_to_its_limit_and_to_the_fence_it_starts_in() {
        let text = format!("```rust\n{}end", "let é = 1;\n".repeat(1000));
        let cut = tail(&text, 500);
        assert!(cut.len() <= 500, "{}", cut.len());
        assert!(cut.starts_with("…\n\n```rust\nlet é"), "{cut}");
        assert!(cut.ends_with("1;\nend"), "{cut}");
    }
}
