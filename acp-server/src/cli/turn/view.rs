//! Decides which events of a turn are shown, and on which stream.

use std::io::{self, IsTerminal};
use std::time::Duration;

use acp_schema::StopReason;

use super::answer::AnswerBuffer;
use super::lines::{line_for, needs_own_line, stop_message};
use super::report::JsonReport;
use super::tree::{AgentId, AgentOutcome, LEAD, Tree, TreeChange};
use super::{Format, draw};
use crate::cli::sessions::lookup;
use crate::cli::terminal::text::{self, printable};
use crate::cli::terminal::{self, Printer, Size, paint, usable_size};

pub(super) struct TurnView {
    printer: Printer,
    format: Format,
    /// Whether stderr has a tree that is redrawn. If not, it gets a line for each event.
    redraws: bool,
    /// Whether the answer is printed as it comes.
    streams: bool,
    answer: AnswerBuffer,
    /// See [`super::PromptJob::command`].
    command: Option<String>,
}

impl TurnView {
    pub(super) fn new(printer: Printer, format: Format, command: Option<String>) -> Self {
        let redraws = terminal::can_redraw();
        Self {
            printer,
            format,
            redraws,
            // Through `| tee`, the answer would reach the terminal in the middle of the tree.
            streams: format == Format::Text && (!redraws || io::stdout().is_terminal()),
            answer: AnswerBuffer::default(),
            command,
        }
    }

    pub(super) fn show_change(
        &mut self,
        tree: &Tree,
        id: AgentId,
        change: TreeChange,
        now: Duration,
    ) {
        if id == LEAD {
            match &change {
                TreeChange::Text(text) => self.answer.push(text),
                TreeChange::Notice(_) => {}
                _ => self.answer.end_paragraph(),
            }
        }
        if self.streams {
            self.print_answer();
        }

        if (!self.redraws || needs_own_line(&change))
            && let Some(line) = line_for(tree, id, &change, now)
        {
            self.printer.line(&line);
        }
    }

    pub(super) fn redraw(&self, tree: &Tree, now: Duration) {
        if !self.redraws {
            return;
        }
        let Size { width, height } = usable_size();
        let mut frame = Vec::new();
        if self.streams {
            frame = text::wrap(&for_stdout(self.answer.open_line()), width);
            frame.drain(..frame.len().saturating_sub(height / 3));
            frame.push(String::new());
        }
        let height = height.saturating_sub(frame.len());
        frame.extend(draw::tree(tree, now, Size { width, height }));
        self.printer.frame(frame);
    }

    /// Prints the answer, the final tree, the command to continue, and any error.
    pub(super) fn finish(mut self, tree: &Tree, outcome: &AgentOutcome, now: Duration) {
        self.printer.frame(Vec::new());
        self.answer.end_paragraph();
        if self.streams {
            self.print_answer();
        }
        if self.redraws && !failed_without_subagents(tree, outcome) {
            let size = Size {
                height: usize::MAX,
                ..usable_size()
            };
            self.printer.line("");
            self.printer.line(&draw::tree(tree, now, size).join("\n"));
        }
        match self.format {
            Format::Text => self.print_answer(),
            Format::Json => {
                let report = JsonReport::of(tree, self.answer.text(), now);
                self.printer.output(report.to_line());
            }
        }

        if self.format == Format::Text && !failed_without_subagents(tree, outcome) {
            self.print_session(tree);
        }

        match outcome {
            Ok(StopReason::EndTurn) => {}
            Ok(StopReason::Cancelled) if self.redraws => {}
            Ok(StopReason::Cancelled) => self.printer.line("cancelled"),
            Ok(reason) => {
                let message = stop_message(&tree.agent(LEAD).label, *reason);
                self.printer.line(&terminal::error_line(&message));
            }
            Err(error) => self.printer.line(&terminal::error_line(error)),
        }
    }

    fn print_session(&self, tree: &Tree) {
        let lead = tree.agent(LEAD);
        let (Some(command), Some(id)) = (&self.command, &lead.session_id) else {
            return;
        };
        let id = lookup::short(id);
        let used = (lead.usage.summary()).map_or_else(String::new, |usage| {
            format!("Session {id} has used {usage} in all. ")
        });
        let lines = format!("{used}To continue:\n  {command} --session {id} \"…\"");
        self.printer
            .line(&paint(printable(&lines)).dim().to_string());
    }

    fn print_answer(&mut self) {
        let lines = self.answer.take_lines();
        if !lines.is_empty() {
            self.printer.output(for_stdout(lines));
        }
    }
}

fn for_stdout(answer: &str) -> String {
    printable(&answer.replace('\r', ""))
}

/// Whether the tree would only say "failed", just above the error.
fn failed_without_subagents(tree: &Tree, outcome: &AgentOutcome) -> bool {
    outcome.is_err() && tree.agent(LEAD).children.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::turn::tree::tests::busy_tree;

    #[test]
    fn a_failure_keeps_the_tree_only_if_there_were_subagents() {
        let failed = Err("no key".into());
        assert!(failed_without_subagents(&Tree::new("lead"), &failed));
        assert!(!failed_without_subagents(&busy_tree(), &failed));
    }
}
