//! What the chat leaves in the scroll-back.

use std::path::Path;

use acp_schema::{ToolCall, ToolCallStatus, ToolKind};
use console::strip_ansi_codes;
use event_converter::Outcome;
use session_manager::StoreError;

use crate::cli::interactive::markdown;
use crate::cli::session_options::SessionOptions;
use crate::cli::sessions::transcript::{TranscriptBuilder, TurnEntry};
use crate::cli::sessions::{lookup, status};
use crate::cli::terminal::text::{self, fit, one_line, printable};
use crate::cli::terminal::usable_size;
use crate::cli::terminal::{Printer, Size, error_line, paint};
use crate::cli::turn::question;

const HELP: &str = "\
Enter      sends. During a turn, the lead reads the message at its next step
Ctrl-J     starts a new line, as do Alt-Enter and \\ Enter
Up, Down   recall this folder's earlier prompts
Tab        completes /commands and @paths
Esc        stops the turn; /continue resumes it
/tell LABEL text  corrects one subagent, and /stop LABEL stops one
/mode, /model, /agent  choose the permissions, the model and the lead
Ctrl-D     leaves";

pub(super) const STOPPED: &str = "Stopped. /continue goes on from here.";

/// How many lines of a prompt are repeated, and how many of a command's output are shown.
const MAX_TYPED_LINES: usize = 12;
const MAX_OUTPUT_LINES: usize = 4;

/// Past this size, an open block is printed as it stands, since each frame parses it again.
const MAX_OPEN_BYTES: usize = 256 * 1024;

pub(super) struct Transcript {
    printer: Printer,
    /// The lead's text that is not printed yet.
    open: String,
    /// The lines that wait while a question is open, so that the question stays in view.
    held: Option<Vec<String>>,
    /// Whether the last line was the lead's text, which gets a blank line after it.
    ends_with_text: bool,
}

impl Transcript {
    pub(super) fn new(printer: Printer) -> Self {
        Self {
            printer,
            open: String::new(),
            held: None,
            ends_with_text: false,
        }
    }

    /// Says where the chat works, and repeats the last turn of a resumed session.
    pub(super) async fn introduce(
        &mut self,
        options: &SessionOptions,
        cwd: &Path,
    ) -> Result<(), StoreError> {
        self.note(&format!(
            "acp-server in {}. /help shows the keys.",
            text::path(cwd)
        ));
        let Some(session) = &options.resumed else {
            return Ok(());
        };
        let title = one_line(status::title(session));
        self.note(&format!(
            "Continuing {}: {title}",
            lookup::short(&session.id)
        ));
        let mut builder = TranscriptBuilder::new(&session.id, &session.setup.agent, &session.id);
        let (mut history, mut last) = (options.store.history(&session.id), None);
        history.skip_to_latest_turn().await?;
        while let Some(page) = history.next_page().await? {
            last = (page
                .into_iter()
                .filter_map(|it| builder.push(it.event, it.at))
                .last())
            .or(last);
        }
        if let Some(turn) = last {
            self.typed(&turn.prompt);
            if let Some(TurnEntry::Text(answer)) = turn.entries.last() {
                self.say(answer);
            }
            self.end_text();
            if matches!(
                turn.outcome,
                Some(Outcome::Cancelled | Outcome::Interrupted | Outcome::OverBudget)
            ) {
                self.note(STOPPED);
            }
        }
        Ok(())
    }

    pub(super) fn say(&mut self, text: &str) {
        self.open += text;
    }

    /// Prints the blocks that are finished, and returns the last rows of the open one.
    pub(super) fn open_rows(&mut self, size: Size) -> Vec<String> {
        let length = match markdown::finished_length(&self.open) {
            0 if self.open.len() > MAX_OPEN_BYTES => self.open.len(),
            length => length,
        };
        self.print_text(length);
        let mut rows = markdown::render(&self.open, size.width);
        if !rows.is_empty() {
            rows.insert(0, String::new());
        }
        rows.drain(..rows.len().saturating_sub(size.height));
        let fitted = rows
            .iter()
            .map(|row| fit(&row.replace('\t', "    "), size.width).into_owned());
        fitted.collect()
    }

    pub(super) fn end_text(&mut self) {
        self.print_text(self.open.len());
    }

    /// Prints a line that is safe and styled already.
    pub(super) fn line(&mut self, line: &str) {
        let gap = if std::mem::take(&mut self.ends_with_text) {
            "\n"
        } else {
            ""
        };
        self.print(format!("{gap}{}", wrapped(line)));
    }

    /// Prints the end of a command's output, or the size of an edit.
    pub(super) fn effect_of(&mut self, call: &ToolCall) {
        let lines: Vec<_> = call.content.iter().flat_map(question::content).collect();
        let count = |sign| {
            (lines
                .iter()
                .filter(|it| strip_ansi_codes(it).starts_with(sign)))
            .count()
        };
        let shown = match (call.kind, call.status) {
            (ToolKind::Execute, _) => {
                lines[lines.len().saturating_sub(MAX_OUTPUT_LINES)..].to_vec()
            }
            (ToolKind::Edit, ToolCallStatus::Completed) if count('+') + count('-') > 0 => {
                vec![format!("+{} −{}", count('+'), count('-'))]
            }
            _ => Vec::new(),
        };
        for line in shown.iter().filter(|line| !line.is_empty()) {
            let line = format!("  {}", line.replace('\t', "    "));
            self.print(paint(fit(&line, usable_size().width)).dim().to_string());
        }
    }

    pub(super) fn typed(&mut self, text: &str) {
        self.ends_with_text = false;
        let mut lines: Vec<_> = text
            .trim_end()
            .lines()
            .take(MAX_TYPED_LINES)
            .map(printable)
            .collect();
        let all = text.trim_end().lines().count();
        lines.extend((all > lines.len()).then(|| format!("… ({all} lines)")));
        let text = paint(lines.join("\n  ")).bold();
        self.printer
            .line(&format!("\n{} {text}", paint('›').cyan().bold()));
    }

    /// A remark to the user, which no question holds back.
    pub(super) fn note(&mut self, text: &str) {
        self.printer
            .line(&paint(wrapped(&printable(text))).dim().to_string());
    }

    pub(super) fn help(&mut self) {
        self.note(HELP);
    }

    pub(super) fn error(&mut self, message: &str) {
        self.printer.line(&wrapped(&error_line(message)));
    }

    /// Prints a question, and holds back the agents' output until [`Self::release`].
    pub(super) fn ask(&mut self, details: &str) {
        self.end_text();
        self.ends_with_text = false;
        self.printer.line(details.trim_end_matches('\n'));
        self.held.get_or_insert_default();
    }

    pub(super) fn release(&mut self) {
        (self.held.take().into_iter().flatten()).for_each(|line| self.printer.line(&line));
    }

    fn print_text(&mut self, length: usize) {
        let text: String = self.open.drain(..length).collect();
        let rows = markdown::render(&text, usable_size().width);
        if !rows.is_empty() {
            self.ends_with_text = true;
            self.print(format!("\n{}", rows.join("\n")));
        }
    }

    fn print(&mut self, lines: String) {
        match &mut self.held {
            Some(held) => held.push(lines),
            None => self.printer.line(&lines),
        }
    }
}

/// Breaks lines between words.
fn wrapped(text: &str) -> String {
    textwrap::fill(text, usable_size().width.max(10))
}
