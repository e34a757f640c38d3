//! What each key does to the input: editing, history and completion.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::completion::{Completions, Vocabulary};
use crate::cli::interactive::input::Input;
use crate::cli::terminal::paint;
use crate::cli::terminal::text::one_line;

const MAX_COMPLETIONS_SHOWN: usize = 8;

/// What a key asks of the chat.
pub(super) enum Action {
    None,
    Submit(String),
    /// Stop the turn.
    Stop,
    /// Stop the turn, or else get ready to leave.
    Interrupt,
    Leave,
    Suspend,
}

pub(super) struct Composer {
    pub(super) input: Input,
    history: Vec<String>,
    /// The entry that is shown, and the draft that it replaced.
    recalled: Option<(usize, String)>,
    /// The completion that the arrow keys have chosen.
    selected: Option<usize>,
    /// Set while the text is not what the user has just typed, or after Esc.
    hides_completions: bool,
}

impl Composer {
    pub(super) fn new(mut history: Vec<String>) -> Self {
        history.dedup();
        Self {
            input: Input::default(),
            history,
            recalled: None,
            selected: None,
            hides_completions: false,
        }
    }

    pub(super) fn paste(&mut self, text: &str) -> Action {
        self.input.insert(text);
        (self.selected, self.hides_completions) = (None, true);
        Action::None
    }

    pub(super) fn press(&mut self, key: KeyEvent, vocabulary: &Vocabulary) -> Action {
        const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
        self.hides_completions &= key.code != KeyCode::Tab;
        let offered = self.offered(vocabulary);
        let (count, selected) = (offered.entries.len(), self.selected.take());
        let (line, typed) = self.input.before_cursor();
        match (key.code, key.modifiers) {
            (KeyCode::Char('c'), CONTROL) if self.input.is_empty() => return Action::Interrupt,
            // Up brings it back.
            (KeyCode::Char('c'), CONTROL) => drop(self.take()),
            (KeyCode::Char('d'), CONTROL) if self.input.is_empty() => return Action::Leave,
            (KeyCode::Char('z'), CONTROL) => return Action::Suspend,
            (KeyCode::Esc, _) if selected.is_some() => self.hides_completions = true,
            (KeyCode::Esc, _) => return Action::Stop,
            (KeyCode::Enter, KeyModifiers::NONE) if typed.ends_with('\\') => {
                self.input.replace_back(1, "\n")
            }
            (KeyCode::Enter | KeyCode::Tab, _)
                if let Some(entry) = selected.and_then(|it| offered.entries.get(it)) =>
            {
                self.input.replace_back(offered.typed_chars, &entry.text);
                if offered.ends_command && key.code == KeyCode::Enter {
                    return Action::Submit(self.take());
                }
            }
            (KeyCode::Enter, KeyModifiers::NONE) => return Action::Submit(self.take()),
            (KeyCode::Tab, _) => match offered.common_start() {
                Some(text) => self.input.replace_back(offered.typed_chars, text),
                None => self.selected = (count > 0).then_some(0),
            },
            (KeyCode::Down, _) if count > 0 => {
                self.selected = Some(selected.map_or(0, |it| (it + 1) % count))
            }
            (KeyCode::Up, _) if count > 0 => {
                self.selected = Some((selected.unwrap_or(0) + count - 1) % count)
            }
            (KeyCode::Up, _) if line == 0 || self.shows_history() => self.recall(-1),
            (KeyCode::Down, _) if self.input.is_on_last_line() || self.shows_history() => {
                self.recall(1)
            }
            _ => {
                self.input.press(key);
                self.hides_completions = false;
            }
        }
        Action::None
    }

    /// The completions around the selected one, in at most `height` rows.
    pub(super) fn completions(&self, vocabulary: &Vocabulary, height: usize) -> Vec<String> {
        let height = height.clamp(1, MAX_COMPLETIONS_SHOWN);
        let first = (self.selected.unwrap_or(0) + 1).saturating_sub(height);
        let entries = self.offered(vocabulary).entries.into_iter().enumerate();
        let rows = entries.skip(first).take(height).map(|(index, entry)| {
            let (text, about) = (
                paint(one_line(&entry.text)),
                paint(one_line(&entry.about)).dim(),
            );
            match self.selected == Some(index) {
                true => format!("▸ {}  {about}", text.cyan().bold()),
                false => format!("  {text}  {about}"),
            }
        });
        rows.collect()
    }

    fn offered(&self, vocabulary: &Vocabulary) -> Completions {
        let (line, typed) = self.input.before_cursor();
        match self.hides_completions {
            true => Completions::default(),
            false => vocabulary.complete(typed, line == 0),
        }
    }

    /// Empties the input, and keeps its text in the history.
    fn take(&mut self) -> String {
        let text = self.input.replace("");
        if !text.trim().is_empty() && self.history.last() != Some(&text) {
            self.history.push(text.clone());
        }
        (self.recalled, self.hides_completions) = (None, false);
        text
    }

    /// Whether the input is an entry of the history, with the cursor still at its end.
    fn shows_history(&self) -> bool {
        let entry = self.recalled.as_ref().and_then(|it| self.history.get(it.0));
        let is_at_end =
            |entry: &&String| entry.rsplit('\n').next() == Some(self.input.before_cursor().1);
        self.input.is_on_last_line() && entry.filter(is_at_end) == Some(&self.input.text())
    }

    fn recall(&mut self, step: isize) {
        let shown = self.recalled.as_ref().map_or(self.history.len(), |it| it.0);
        let Some(next) = shown
            .checked_add_signed(step)
            .filter(|it| *it <= self.history.len())
        else {
            return;
        };
        let draft = self
            .recalled
            .take()
            .map_or_else(|| self.input.text(), |it| it.1);
        self.input.replace(self.history.get(next).unwrap_or(&draft));
        self.recalled = (next < self.history.len()).then_some((next, draft));
        self.hides_completions = true;
    }
}
