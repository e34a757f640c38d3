//! Decides what of a turn is shown, and on which stream.

use std::io::{self, IsTerminal};
use std::time::Duration;

use acp_schema::{ContentBlock, StopReason, ToolCall, ToolCallContent, ToolCallStatus, ToolKind};

use super::answer::Answer;
use super::report::Report;
use super::tree::{AgentId, LEAD, News, Outcome, Tree};
use super::{Format, draw};
use crate::cli::terminal::text::{self, fit, one_line, printable};
use crate::cli::terminal::{self, Printer, Size, paint};

/// Where a tool's title or its reason for failing is cut.
const MAX_DETAIL_WIDTH: usize = 200;

pub(super) struct View {
    printer: Printer,
    format: Format,
    /// Whether stderr has a tree that is redrawn. If not, it gets a line for each event.
    live: bool,
    /// Whether the answer is printed as it comes.
    streams: bool,
    answer: Answer,
}

impl View {
    pub(super) fn new(printer: Printer, format: Format) -> Self {
        let live = terminal::is_live();
        Self {
            printer,
            format,
            live,
            // Through `| tee`, the answer would reach the terminal in the middle of the tree.
            streams: format == Format::Text && (!live || io::stdout().is_terminal()),
            answer: Answer::default(),
        }
    }

    pub(super) fn tell(&mut self, tree: &Tree, id: AgentId, news: News, now: Duration) {
        if id == LEAD {
            match &news {
                News::Said(text) => self.answer.push(text),
                News::Notice(_) => {}
                _ => self.answer.end_paragraph(),
            }
        }
        if self.streams {
            self.print_answer();
        }

        if !self.live || outlasts_the_tree(&news) {
            let label = one_line(&tree.agent(id).label);
            if let Some(event) = describe(tree, id, &news, now) {
                let line = paint(format!("[{label}] {event}")).dim();
                self.printer.line(&line.to_string());
            }
        }
    }

    pub(super) fn redraw(&self, tree: &Tree, now: Duration) {
        if !self.live {
            return;
        }
        let Size { width, height } = room();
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

    /// Leaves the answer, the whole tree and, if the turn fell short, the reason.
    pub(super) fn finish(mut self, tree: &Tree, outcome: &Outcome, now: Duration) {
        self.printer.frame(Vec::new());
        self.answer.end_paragraph();
        if self.streams {
            self.print_answer();
        }
        if self.live {
            let size = Size {
                height: usize::MAX,
                ..room()
            };
            self.printer.line("");
            self.printer.line(&draw::tree(tree, now, size).join("\n"));
        }
        match self.format {
            Format::Text => self.print_answer(),
            Format::Json => {
                let report = Report::of(tree, self.answer.text(), now);
                self.printer.output(report.to_line());
            }
        }

        let ending = format!("{} {}", tree.agent(LEAD).label, draw::outcome(outcome));
        match outcome {
            Outcome::Stopped(StopReason::EndTurn) => {}
            Outcome::Stopped(StopReason::Cancelled) if self.live => {}
            Outcome::Stopped(StopReason::Cancelled) => self.printer.line("cancelled"),
            Outcome::Stopped(_) => self.printer.line(&terminal::error_line(&ending)),
            Outcome::Failed(error) => self.printer.line(&terminal::error_line(error)),
        }
    }

    fn print_answer(&mut self) {
        let lines = self.answer.take_lines();
        if !lines.is_empty() {
            self.printer.output(for_stdout(lines));
        }
    }
}

/// The terminal, less the cursor's row and the last column, where some terminals wrap early.
fn room() -> Size {
    let size = terminal::size();
    Size {
        width: size.width.saturating_sub(1),
        height: size.height.saturating_sub(1),
    }
}

fn for_stdout(answer: &str) -> String {
    printable(&answer.replace('\r', ""))
}

/// Whether the user still wants to know this once the tree has moved on: changes and trouble.
fn outlasts_the_tree(news: &News) -> bool {
    match news {
        News::CallEnded(call) => {
            call.status == ToolCallStatus::Failed
                || !matches!(call.kind, ToolKind::Read | ToolKind::Search)
        }
        News::Ended(Outcome::Failed(_)) | News::Notice(_) => true,
        _ => false,
    }
}

fn describe(tree: &Tree, id: AgentId, news: &News, now: Duration) -> Option<String> {
    let agent = tree.agent(id);
    Some(match news {
        News::Started => format!("started: {}", one_line(&agent.description)),
        News::Ended(outcome) => {
            let time = draw::duration(agent.elapsed(now));
            format!("{} ({time})", draw::outcome(outcome))
        }
        News::CallEnded(call) if call.status == ToolCallStatus::Failed => {
            let reason = last_line(call).unwrap_or("no reason was given");
            format!("{} failed: {}", detail(&call.title), detail(reason))
        }
        News::CallEnded(call) => detail(&call.title),
        News::Notice(notice) => match &notice.description {
            Some(description) => one_line(&format!("{}: {description}", notice.title)),
            None => one_line(&notice.title),
        },
        News::Said(_) | News::Delegated | News::CallStarted => return None,
    })
}

fn detail(text: &str) -> String {
    fit(&one_line(text), MAX_DETAIL_WIDTH).into_owned()
}

/// A failed call's text ends with the reason, after any output.
fn last_line(call: &ToolCall) -> Option<&str> {
    call.content.iter().rev().find_map(|item| match item {
        ToolCallContent::Content(item) if let ContentBlock::Text(content) = &item.content => {
            let mut lines = content.text.lines();
            lines.rfind(|line| !line.trim().trim_matches('`').is_empty())
        }
        _ => None,
    })
}
