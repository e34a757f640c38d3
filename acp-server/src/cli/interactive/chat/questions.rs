//! The permission requests of a turn, asked one at a time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::transcript::Transcript;
use crate::cli::terminal::text::{fit, one_line};
use crate::cli::turn::client::SessionClient;
use crate::cli::turn::pending::PendingPermission;
use crate::cli::turn::tree::Tree;
use crate::cli::turn::{draw, question};

/// A question waits this long after a key or a withdrawn question, so that a key
/// that was meant for something else does not answer it.
const QUIET: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct Questions {
    /// The question on the screen.
    asked: Option<PendingPermission>,
    waiting: VecDeque<PendingPermission>,
    held_at: Option<Instant>,
}

impl Questions {
    pub(super) fn add(&mut self, request: PendingPermission) {
        self.waiting.push_back(request);
    }

    pub(super) fn is_asking(&self) -> bool {
        self.asked.is_some()
    }

    /// Whether a question has yet to be shown, and none is on the screen.
    pub(super) fn is_due(&self) -> bool {
        self.asked.is_none() && !self.waiting.is_empty()
    }

    /// Shows no new question for a moment.
    pub(super) fn hold(&mut self) {
        self.held_at = Some(Instant::now());
    }

    /// Withdraws the questions that need no answer any more. With `may_ask`, shows the next.
    pub(super) fn ask_next(&mut self, may_ask: bool, tree: &Tree, transcript: &mut Transcript) {
        if let Some(request) = self.asked.take_if(|it| it.is_stale(tree)) {
            request.cancel();
            self.hold();
            transcript.note("That question is withdrawn.");
            transcript.release();
        }
        while let Some(request) = self.waiting.pop_front_if(|it| it.is_stale(tree)) {
            request.cancel();
        }
        let is_free =
            may_ask && self.is_due() && self.held_at.is_none_or(|at| at.elapsed() >= QUIET);
        if let Some(request) = self.waiting.pop_front_if(|_| is_free) {
            transcript.ask(&question::details(tree.agent(request.agent), &request.call));
            self.asked = Some(request);
        }
    }

    /// Answers the question on the screen, if `text` is an answer.
    pub(super) fn answer(
        &mut self,
        text: &str,
        tree: &Tree,
        session: &SessionClient,
        transcript: &mut Transcript,
    ) {
        let Some(choice) = self.asked.as_ref().and_then(|it| it.choice_in(text)) else {
            return transcript.note("Answer the question first. Up brings your text back.");
        };
        transcript.note(&format!("› {}", one_line(text)));
        transcript.release();
        if let Some(request) = self.asked.take() {
            request.choose(choice, tree, session);
        }
    }

    /// Takes the question off the screen, and leaves it unanswered.
    pub(super) fn hide(&mut self) {
        self.waiting.extend(self.asked.take());
    }

    pub(super) fn cancel_all(self) {
        (self.asked.into_iter().chain(self.waiting)).for_each(PendingPermission::cancel);
    }

    /// The choices, under a heading, since a long diff pushes the question off the screen.
    pub(super) fn rows(&self, tree: &Tree, width: usize) -> Option<Vec<String>> {
        let request = self.asked.as_ref()?;
        let (label, title) = (&tree.agent(request.agent).label, draw::title(&request.call));
        let (heading, choices) = (
            one_line(&format!("{label}: {title}")),
            question::choices(&request.options),
        );
        let choices = choices.trim_end_matches([' ', '>']);
        let choices = match console::measure_text_width(choices) <= width {
            true => vec![choices],
            false => choices.split("  ").collect(),
        };
        let rows = [&*heading].into_iter().chain(choices);
        Some(rows.map(|row| fit(row, width).into_owned()).collect())
    }
}
