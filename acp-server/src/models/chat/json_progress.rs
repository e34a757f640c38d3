//! Tells when a JSON text that arrives in pieces has ended.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum JsonStage {
    #[default]
    Empty,
    Open,
    Closed,
}

/// Follows brackets and strings only, so it sees each byte once and accepts any text.
#[derive(Debug, Default)]
pub(super) struct JsonProgress {
    pub(super) stage: JsonStage,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl JsonProgress {
    pub(super) fn advance(&mut self, text: &str) {
        for byte in text.bytes() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string || byte.is_ascii_whitespace() => continue,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            let closes = self.depth == 0 && matches!(byte, b'}' | b']');
            self.stage = if closes {
                JsonStage::Closed
            } else {
                JsonStage::Open
            };
        }
    }
}
