//! Takes the reasoning out of a reply that starts with `<think>`, as local models write it.

const TAGS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
];

/// How much white space may come before the opening tag.
const MAX_LEADING_BYTES: usize = 64;

#[derive(Debug, Default)]
pub(super) struct ThinkTags {
    state: TagState,
    /// Text that may be the start of a tag.
    held: String,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum TagState {
    #[default]
    Start,
    /// Holds the closing tag.
    Inside(&'static str),
    /// White space is dropped until the answer begins.
    Closed,
    Answer,
}

impl ThinkTags {
    /// Whether all further text belongs to the answer.
    pub(super) fn is_done(&self) -> bool {
        self.state == TagState::Answer
    }

    /// The reasoning and the answer that are certain after `delta`.
    pub(super) fn push(&mut self, delta: &str) -> (String, String) {
        let mut text = std::mem::take(&mut self.held) + delta;
        let mut reasoning = String::new();
        if self.state == TagState::Start {
            let rest = text.trim_start();
            let may_open = text.len() - rest.len() <= MAX_LEADING_BYTES;
            let mut tags = TAGS.iter().filter(|_| may_open);
            if let Some((open, close)) = tags.clone().find(|tag| rest.starts_with(tag.0)) {
                (text, self.state) = (rest[open.len()..].to_owned(), TagState::Inside(close));
            } else if tags.any(|tag| tag.0.starts_with(rest)) {
                self.held = std::mem::take(&mut text);
            } else {
                self.state = TagState::Answer;
            }
        }
        if let TagState::Inside(close) = self.state {
            if let Some((inside, rest)) = text.split_once(close) {
                (reasoning, text) = (inside.to_owned(), rest.to_owned());
                self.state = TagState::Closed;
            } else {
                let partial = (1..close.len()).rfind(|&length| text.ends_with(&close[..length]));
                self.held = text.split_off(text.len() - partial.unwrap_or(0));
                reasoning = std::mem::take(&mut text);
            }
        }
        if self.state == TagState::Closed {
            text = text.trim_start().to_owned();
            if !text.is_empty() {
                self.state = TagState::Answer;
            }
        }
        (reasoning, text)
    }

    /// What is still held, since no tag will complete it.
    pub(super) fn flush(&mut self) -> (String, String) {
        let held = std::mem::take(&mut self.held);
        match self.state {
            TagState::Inside(_) => (held, String::new()),
            _ => (String::new(), held),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_leading_block_is_reasoning_however_it_is_split() {
        for (text, reasoning, answer) in [
            (
                "\n<think>a < é</think>\n\nb <think>c</think>",
                "a < é",
                "b <think>c</think>",
            ),
            ("[THINK]a[/THINK]b", "a", "b"),
            ("<think>cut off </thi", "cut off </thi", ""),
            ("Use `<think>`", "", "Use `<think>`"),
            (" <thin", "", " <thin"),
            ("<this>", "", "<this>"),
        ] {
            let chars: Vec<_> = text.chars().collect();
            for size in 1..=chars.len() {
                let mut tags = ThinkTags::default();
                let pieces = chars.chunks(size).map(String::from_iter);
                let mut parts: Vec<_> = pieces.map(|piece| tags.push(&piece)).collect();
                parts.push(tags.flush());
                let found: (String, String) = parts.into_iter().unzip();
                assert_eq!(found, (reasoning.into(), answer.into()), "{text} by {size}");
            }
        }
    }
}
