//! What `watch` shows, and what its keys do. There is no I/O here.

use std::time::{Duration, Instant};

use acp_schema::SessionId;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::detail;
use super::running::Running;
use super::tree::{self, Agent, AgentKey};
use crate::cli::interactive::input::Input;
use crate::cli::sessions::transcript::StoredTurn;
use crate::cli::terminal::text::{fit, one_line};
use crate::cli::terminal::{Size, paint};

const MESSAGE_TIME: Duration = Duration::from_secs(6);
const KEYS: &str = "↑↓ select · s stop · t tell · d diff · PgUp PgDn scroll · q quit";
const NOTHING: &str = "No session is running. One appears here as soon as it gets a prompt.";

/// What a key asks for.
pub(super) enum Action {
    None,
    Leave,
    Suspend,
    /// Tell the agent `text`, or else stop it.
    Send {
        session: SessionId,
        name: String,
        text: Option<String>,
    },
}

#[derive(Default)]
pub(super) struct Screen {
    /// `None` until the user has chosen, which leaves the first row selected.
    selected: Option<AgentKey>,
    shows_changes: bool,
    /// How many rows the transcript is scrolled up, or the changes down.
    scroll: usize,
    page: usize,
    /// The message that is being typed, and its recipient's session and name.
    draft: Option<(Input, SessionId, String)>,
    /// The lead whose stop waits for a `y`.
    to_stop: Option<(SessionId, String)>,
    /// The result of the last request, and when it came.
    message: Option<(String, Instant)>,
}

impl Screen {
    pub(super) fn say(&mut self, message: String) {
        self.message = Some((message, Instant::now()));
    }

    /// Drops a message that has had its time. Returns whether there was one.
    pub(super) fn expire(&mut self) -> bool {
        (self.message.take_if(|(_, at)| at.elapsed() > MESSAGE_TIME)).is_some()
    }

    pub(super) fn paste(&mut self, text: &str) -> Action {
        self.draft
            .iter_mut()
            .for_each(|(input, ..)| input.insert(text));
        Action::None
    }

    pub(super) fn press(&mut self, key: KeyEvent, running: &Running) -> Action {
        self.message = None;
        if let Some((session, name)) = self.to_stop.take() {
            return match key.code {
                KeyCode::Char('y') => Action::Send {
                    session,
                    name,
                    text: None,
                },
                _ => Action::None,
            };
        }
        let is_control = key.modifiers == KeyModifiers::CONTROL;
        if let Some((mut input, session, name)) = self.draft.take() {
            match key.code {
                KeyCode::Esc => {}
                KeyCode::Char('c') if is_control => {}
                KeyCode::Enter if key.modifiers.is_empty() && !input.text().trim().is_empty() => {
                    return Action::Send {
                        session,
                        name,
                        text: Some(input.text()),
                    };
                }
                _ => {
                    input.press(key);
                    self.draft = Some((input, session, name));
                }
            }
            return Action::None;
        }
        let agents = self.agents(running);
        let found = self.selected_index(&agents);
        let index = found.unwrap_or_else(|fallback| fallback);
        let (is_reversed, page) = (self.shows_changes, self.page.max(1));
        match (key.code, agents.get(index)) {
            (KeyCode::Char('c' | 'd'), _) if is_control => return Action::Leave,
            (KeyCode::Char('z'), _) if is_control => return Action::Suspend,
            _ if is_control => {}
            (KeyCode::Esc, _) if self.shows_changes => {
                (self.shows_changes, self.scroll) = (false, 0)
            }
            (KeyCode::Char('q') | KeyCode::Esc, _) => return Action::Leave,
            (KeyCode::Up | KeyCode::Char('k'), _) => {
                self.select(agents.get(index.saturating_sub(1)))
            }
            (KeyCode::Down | KeyCode::Char('j'), _) => self.select(agents.get(index + 1)),
            (KeyCode::Home, _) => self.select(agents.first()),
            (KeyCode::End, _) => self.select(agents.last()),
            (KeyCode::Tab, _) => {
                self.select(
                    agents
                        .iter()
                        .skip(index + 1)
                        .chain(&agents)
                        .find(|it| it.is_lead()),
                );
            }
            (KeyCode::Char('s' | 't'), agent) if found.is_err() => {
                self.select(agent);
                self.say(
                    "The agent that you had selected is gone; check the selection.".to_owned(),
                );
            }
            (KeyCode::Char('d'), _) => (self.shows_changes, self.scroll) = (!self.shows_changes, 0),
            (KeyCode::PageUp | KeyCode::PageDown, _)
                if (key.code == KeyCode::PageUp) != is_reversed =>
            {
                self.scroll += page
            }
            (KeyCode::PageUp | KeyCode::PageDown, _) => {
                self.scroll = self.scroll.saturating_sub(page)
            }
            (KeyCode::Char(key @ ('s' | 't')), Some(agent @ Agent { turn, .. })) => {
                let (session, name) = (turn.session_id.clone(), one_line(turn.name()));
                match key {
                    _ if turn.outcome.is_some() => self.say(format!("{name} is not running.")),
                    's' if agent.is_lead() => self.to_stop = Some((session, name)),
                    's' => {
                        return Action::Send {
                            session,
                            name,
                            text: None,
                        };
                    }
                    _ => self.draft = Some((Input::default(), session, name)),
                }
            }
            _ => {}
        }
        Action::None
    }

    /// One row for each line of the terminal.
    pub(super) fn rows(&mut self, running: &Running, size: Size) -> Vec<String> {
        let (agents, width) = (self.agents(running), size.width.saturating_sub(1));
        let index = self
            .selected_index(&agents)
            .unwrap_or_else(|fallback| fallback);
        let footer = self.footer(width);
        let mut rows = match agents.get(index) {
            None => textwrap::wrap(NOTHING, width.max(10))
                .into_iter()
                .map(Into::into)
                .collect(),
            Some(agent) => {
                let mut rows = tree::rows(
                    &agents,
                    index,
                    Size {
                        width,
                        height: (size.height * 2 / 5).max(2),
                    },
                );
                let height = size.height.saturating_sub(rows.len() + 1 + footer.len());
                let kind = if self.shows_changes {
                    "changes"
                } else {
                    "transcript"
                };
                let rule = format!(
                    "── {} · {kind} {}",
                    one_line(agent.turn.name()),
                    "─".repeat(width)
                );
                rows.push(
                    paint(console::truncate_str(&rule, width, ""))
                        .dim()
                        .to_string(),
                );
                rows.extend(self.detail(agent.turn, Size { width, height }));
                rows
            }
        };
        rows.resize(size.height.saturating_sub(footer.len()), String::new());
        let rows = rows.into_iter().chain(footer).take(size.height);
        rows.map(|row| fit(&row.replace('\t', "    "), width).into_owned())
            .collect()
    }

    fn detail(&mut self, turn: &StoredTurn, Size { width, height }: Size) -> Vec<String> {
        let rows = match self.shows_changes {
            true => detail::changes(turn),
            false => detail::transcript(turn, width, self.scroll + height),
        };
        if rows.is_empty() && self.shows_changes {
            return vec![
                "No tool has changed a file. What commands change is not shown.".to_owned(),
            ];
        }
        let hidden = rows.len().saturating_sub(height);
        (self.scroll, self.page) = (self.scroll.min(hidden), height.saturating_sub(1));
        let first = if self.shows_changes {
            self.scroll
        } else {
            hidden - self.scroll
        };
        rows.into_iter().skip(first).take(height).collect()
    }

    fn footer(&self, width: usize) -> Vec<String> {
        let Some((input, _, name)) = &self.draft else {
            let text = match (&self.to_stop, &self.message) {
                (Some((_, name)), _) => format!("Stop {name} and all its subagents? y stops them"),
                (None, Some((message, _))) => one_line(message),
                (None, None) => KEYS.to_owned(),
            };
            let rows = textwrap::wrap(&text, width.max(10)).into_iter().take(3);
            return rows.map(|row| paint(row).dim().to_string()).collect();
        };
        let (mut rows, cursor) = input.rows(
            "› ",
            Size {
                width: width.saturating_sub(1),
                height: 3,
            },
        );
        // The terminal's own cursor is hidden.
        let row = &mut rows[cursor.row];
        let before = console::truncate_str(row, cursor.column, "").len();
        row.insert(row.floor_char_boundary(before), '▏');
        rows.insert(
            0,
            paint(format!("Tell {name} (Enter sends, Esc cancels)"))
                .bold()
                .to_string(),
        );
        rows
    }

    fn select(&mut self, agent: Option<&Agent<'_>>) {
        if let Some(agent) = agent {
            (self.selected, self.scroll) = (Some(agent.key()), 0);
        }
    }

    fn agents<'a>(&self, running: &'a Running) -> Vec<Agent<'a>> {
        tree::agents(running, self.selected.as_ref().map(|key| &key.root))
    }

    /// A new turn replaces the tasks. If it lacks the selected agent, the error is the row to show.
    fn selected_index(&self, agents: &[Agent<'_>]) -> Result<usize, usize> {
        let Some(key) = &self.selected else {
            return Ok(0);
        };
        let latest =
            |session: &SessionId| agents.iter().rposition(|it| it.turn.session_id == *session);
        let exact = agents.iter().position(|it| it.key() == *key);
        (exact.or_else(|| latest(&key.session))).ok_or_else(|| latest(&key.root).unwrap_or(0))
    }
}
