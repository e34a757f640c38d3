//! The text that the user is typing, and its rows on the screen.

use console::measure_text_width;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

use crate::cli::terminal::text::{printable, wrap};
use crate::cli::terminal::{Cursor, Size};

#[derive(Default)]
pub(super) struct Input(TextArea<'static>);

impl Input {
    pub(super) fn text(&self) -> String {
        self.0.lines().join("\n")
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces the text, with the cursor at its end, and returns the old one.
    pub(super) fn replace(&mut self, text: &str) -> String {
        let old = std::mem::take(self).text();
        self.insert(text);
        old
    }

    /// Terminals paste a line break as a carriage return.
    pub(super) fn insert(&mut self, text: &str) {
        (self.0).insert_str(text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    /// Replaces the last `count` characters before the cursor.
    pub(super) fn replace_back(&mut self, count: usize, text: &str) {
        (0..count).for_each(|_| _ = self.0.delete_char());
        self.insert(text);
    }

    /// The cursor's line, from 0, and its text up to the cursor.
    pub(super) fn before_cursor(&self) -> (usize, &str) {
        let cursor = self.0.cursor();
        let line = &self.0.lines()[cursor.0];
        let end = line
            .char_indices()
            .nth(cursor.1)
            .map_or(line.len(), |(at, _)| at);
        (cursor.0, &line[..end])
    }

    pub(super) fn is_on_last_line(&self) -> bool {
        self.0.cursor().0 + 1 == self.0.lines().len()
    }

    /// Edits as a shell does.
    pub(super) fn press(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => self.insert("\n"),
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => _ = self.0.delete_line_by_head(),
            // Terminals send Ctrl-_ as this.
            (KeyCode::Char('7'), KeyModifiers::CONTROL) => _ = self.0.undo(),
            (KeyCode::Left, KeyModifiers::ALT) => self.0.move_cursor(CursorMove::WordBack),
            (KeyCode::Right, KeyModifiers::ALT) => self.0.move_cursor(CursorMove::WordForward),
            // These scroll a viewport, which is not used here.
            (KeyCode::PageUp | KeyCode::PageDown, _)
            | (KeyCode::Char('v'), KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
            _ => _ = self.0.input(key),
        }
        // A selection would not be drawn.
        self.0.cancel_selection();
    }

    /// The rows around the cursor that fit `size`, the first after `prompt`.
    pub(super) fn rows(&self, prompt: &str, size: Size) -> (Vec<String>, Cursor) {
        let indent = measure_text_width(prompt);
        let (width, height) = (size.width.saturating_sub(indent).max(2), size.height.max(1));
        let rows_of = |line: &str| match wrap(&printable(line), width) {
            rows if rows.is_empty() => vec![String::new()],
            rows => rows,
        };
        let (line, typed) = self.before_cursor();
        let first = line.saturating_sub(height);
        let lines = &self.0.lines()[first..];
        let mut rows: Vec<_> = lines[..line - first]
            .iter()
            .flat_map(|it| rows_of(it))
            .collect();
        let typed = rows_of(typed);
        let row = rows.len() + typed.len() - 1;
        let column = indent + typed.last().map_or(0, |last| measure_text_width(last));
        rows.extend(
            lines[line - first..]
                .iter()
                .take(height)
                .flat_map(|it| rows_of(it)),
        );

        let top = (row + 1).saturating_sub(height);
        let shown = rows.into_iter().enumerate().skip(top).take(height);
        let shown = shown.map(|(index, text)| match index {
            0 if first == 0 => format!("{prompt}{text}"),
            _ if index == top => format!("{:indent$}{text}", "⋮"),
            _ => format!("{:indent$}{text}", ""),
        });
        (
            shown.collect(),
            Cursor {
                row: row - top,
                column,
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, width: usize, height: usize) -> (Vec<String>, (usize, usize)) {
        let mut input = Input::default();
        input.insert(text);
        let (rows, cursor) = input.rows("> ", Size { width, height });
        (rows, (cursor.row, cursor.column))
    }

    #[test]
    fn the_cursor_follows_wide_characters_and_long_pastes() {
        assert_eq!(
            shown("a日本語", 6, 5),
            (vec!["> a日".into(), "  本語".into()], (1, 6))
        );
        assert_eq!(
            shown("1\r2\r\n3\n\x1b", 9, 2),
            (vec!["⋮ 3".into(), "  ␛".into()], (1, 3))
        );
    }
}
