//! What `watch` shows, and what its keys do. There is no I/O here.

use std::time::{Duration, SystemTime};

use acp_schema::{SessionId, ToolCallStatus};
use console::{Alignment, measure_text_width, pad_str};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use event_converter::{Outcome, QUEUED_CALL_ID};

use super::detail;
use super::running::{Running, Watched};
use crate::cli::interactive::input::Input;
use crate::cli::sessions::transcript::{StoredTurn, TurnEntry};
use crate::cli::sessions::{lookup, status};
use crate::cli::terminal::text::{self, fit, one_line};
use crate::cli::terminal::{Size, paint};
use crate::cli::turn::draw;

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
    /// An agent's session, and the start of its task.
    selected: Option<(SessionId, SystemTime)>,
    shows_changes: bool,
    /// How many rows the transcript is scrolled up, or the changes down.
    scroll: usize,
    page: usize,
    /// The message that is being typed, and its recipient's session and name.
    draft: Option<(Input, SessionId, String)>,
    /// The result of the last request, until the next key.
    pub(super) message: String,
}

/// One line of the tree.
struct Agent<'a> {
    watched: &'a Watched,
    branch: String,
    turn: &'a StoredTurn,
}

impl Screen {
    pub(super) fn paste(&mut self, text: &str) -> Action {
        self.draft
            .iter_mut()
            .for_each(|(input, ..)| input.insert(text));
        Action::None
    }

    pub(super) fn press(&mut self, key: KeyEvent, running: &Running) -> Action {
        self.message.clear();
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
        let agents = agents(running);
        let index = self.selected_index(&agents);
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
            (KeyCode::Char('d'), _) => (self.shows_changes, self.scroll) = (!self.shows_changes, 0),
            (KeyCode::PageUp | KeyCode::PageDown, _)
                if (key.code == KeyCode::PageUp) != is_reversed =>
            {
                self.scroll += page
            }
            (KeyCode::PageUp | KeyCode::PageDown, _) => {
                self.scroll = self.scroll.saturating_sub(page)
            }
            (KeyCode::Char(key @ ('s' | 't')), Some(Agent { turn, .. })) => {
                let (session, name) = (turn.session_id.clone(), one_line(turn.name()));
                match key {
                    _ if turn.outcome.is_some() => self.message = format!("{name} is not running."),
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
        let (agents, width) = (agents(running), size.width.saturating_sub(1));
        let index = self.selected_index(&agents);
        let footer = self.footer(width);
        let mut rows = match agents.get(index) {
            None => textwrap::wrap(NOTHING, width.max(10))
                .into_iter()
                .map(Into::into)
                .collect(),
            Some(agent) => {
                self.selected = Some(key_of(agent));
                let mut rows = tree(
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
            let text = if self.message.is_empty() {
                KEYS.to_owned()
            } else {
                one_line(&self.message)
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
            (self.selected, self.scroll) = (Some(key_of(agent)), 0);
        }
    }

    /// A new turn replaces the tasks, and then the same agent stays selected if it is there.
    fn selected_index(&self, agents: &[Agent<'_>]) -> usize {
        let Some(key) = &self.selected else { return 0 };
        let exact = agents.iter().position(|it| key_of(it) == *key);
        (exact.or_else(|| agents.iter().rposition(|it| it.turn.session_id == key.0))).unwrap_or(0)
    }
}

fn key_of(agent: &Agent<'_>) -> (SessionId, SystemTime) {
    (agent.turn.session_id.clone(), agent.turn.started_at)
}

fn agents(running: &Running) -> Vec<Agent<'_>> {
    let trees = running
        .sessions
        .iter()
        .filter_map(|it| Some((it, it.turn()?)));
    let rows = trees.flat_map(|(watched, turn)| {
        let rows = text::branches(turn, &|turn| tasks_of(turn).collect()).into_iter();
        rows.map(move |(branch, turn)| Agent {
            watched,
            branch,
            turn,
        })
    });
    rows.collect()
}

fn tasks_of(turn: &StoredTurn) -> impl Iterator<Item = &StoredTurn> {
    turn.entries.iter().filter_map(|entry| match entry {
        TurnEntry::Task(task) => Some(&**task),
        _ => None,
    })
}

/// The part of the tree around the selected agent, with a heading above each session.
fn tree(agents: &[Agent<'_>], selected: usize, size: Size) -> Vec<String> {
    let head = |it: &Agent<'_>| format!("{}{}", it.branch, one_line(it.turn.name()));
    let widest = agents.iter().map(|it| measure_text_width(&head(it))).max();
    let head_width = widest.unwrap_or(0).min(size.width / 2);
    let (mut rows, mut selected_row) = (Vec::new(), 0);
    for (index, agent) in agents.iter().enumerate() {
        let (session, turn) = (&agent.watched.session, agent.turn);
        if agent.branch.is_empty() {
            let (id, folder) = (lookup::short(&session.id), text::path(&session.setup.cwd));
            let title = paint(one_line(status::title(session))).bold();
            rows.push(format!(
                "{title}  {}",
                paint(format!("{id} in {folder}")).dim()
            ));
        }
        let head = head(agent);
        let head = pad_str(&head, head_width, Alignment::Left, Some("…"));
        let head = match index == selected {
            true => format!("▸ {}", paint(head).reverse()),
            false => format!("  {head}"),
        };
        selected_row = if index == selected {
            rows.len()
        } else {
            selected_row
        };
        let details = [
            turn.usage.summary(),
            turn.description.clone(),
            activity(turn),
        ];
        let details: Vec<_> = details.into_iter().flatten().collect();
        let details = paint(one_line(&details.join(" · "))).dim();
        rows.push(format!(
            "{head}  {} {:>6}  {details}",
            state(turn),
            time(turn)
        ));
    }
    let first = (selected_row + 1).saturating_sub(size.height);
    rows.into_iter().skip(first).take(size.height).collect()
}

fn state(turn: &StoredTurn) -> String {
    let is_queued = matches!(turn.entries.last(), Some(TurnEntry::Call(call))
        if &*call.tool_call_id.0 == QUEUED_CALL_ID && call.status == ToolCallStatus::InProgress);
    let word = |word: &str| paint(format!("{word:<9}"));
    let state = match &turn.outcome {
        None if !turn.questions.is_empty() => word("asking").yellow(),
        None if is_queued => word("queued").dim(),
        None => word("running").cyan(),
        Some(Outcome::Completed) => word(turn.status()).green(),
        Some(Outcome::Cancelled) => word(turn.status()).yellow(),
        Some(_) => word(turn.status()).red(),
    };
    state.to_string()
}

fn time(turn: &StoredTurn) -> String {
    let running = turn.started_at.elapsed().unwrap_or_default().as_secs();
    match turn.outcome {
        None if running < 60 => format!("{running}s"),
        None => text::duration(Duration::from_secs(running)),
        Some(_) => text::duration(turn.duration),
    }
}

/// The open call of an agent that is running.
fn activity(turn: &StoredTurn) -> Option<String> {
    match turn.entries.last().filter(|_| turn.outcome.is_none())? {
        TurnEntry::Call(call)
            if !matches!(
                call.status,
                ToolCallStatus::Completed | ToolCallStatus::Failed
            ) =>
        {
            Some(draw::title(call))
        }
        _ => None,
    }
}
