//! Decides which events of a turn are shown, and on which stream.

use std::io::{self, IsTerminal};
use std::time::Duration;

use acp_schema::{StopReason, ToolCallStatus, ToolKind};

use super::answer::AnswerBuffer;
use super::report::JsonReport;
use super::tree::{AgentId, AgentOutcome, LEAD, Tree, TreeChange};
use super::{Format, draw, plan};
use crate::cli::sessions::lookup;
use crate::cli::terminal::text::{self, fit, one_line, printable};
use crate::cli::terminal::{self, Printer, Size, paint};

/// Where a tool's title or its reason for failing is cut.
const MAX_DETAIL_WIDTH: usize = 200;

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

/// The terminal, less the cursor's row and the last column, where some terminals wrap early.
pub(in crate::cli) fn usable_size() -> Size {
    let size = terminal::size();
    Size {
        width: size.width.saturating_sub(1),
        height: size.height.saturating_sub(1),
    }
}

fn for_stdout(answer: &str) -> String {
    printable(&answer.replace('\r', ""))
}

/// Whether the tree would only say "failed", just above the error.
fn failed_without_subagents(tree: &Tree, outcome: &AgentOutcome) -> bool {
    outcome.is_err() && tree.agent(LEAD).children.is_empty()
}

pub(in crate::cli) fn stop_message(lead: &str, reason: StopReason) -> String {
    let fix = match reason {
        StopReason::MaxTokens => "; ask for less, or raise its `max_tokens` in agents.yml",
        StopReason::MaxTurnRequests => {
            "; send `/continue`, or raise `limits.max_steps` or the turn's budget in agents.yml"
        }
        _ => "",
    };
    format!("{lead} {}{fix}", draw::outcome(&Ok(reason)))
}

/// Whether the event stays on screen after the tree is redrawn: plans, changes and errors.
pub(in crate::cli) fn needs_own_line(change: &TreeChange) -> bool {
    match change {
        TreeChange::CallEnded(call) => {
            call.status == ToolCallStatus::Failed
                || !matches!(call.kind, ToolKind::Read | ToolKind::Search)
        }
        TreeChange::Ended(Err(_)) | TreeChange::Notice(_) | TreeChange::Planned { .. } => true,
        _ => false,
    }
}

/// The line that tells of a change, if one does.
pub(in crate::cli) fn line_for(
    tree: &Tree,
    id: AgentId,
    change: &TreeChange,
    now: Duration,
) -> Option<String> {
    let (label, event) = (
        one_line(&tree.agent(id).label),
        describe(tree, id, change, now)?,
    );
    Some(paint(format!("[{label}] {event}")).dim().to_string())
}

fn describe(tree: &Tree, id: AgentId, change: &TreeChange, now: Duration) -> Option<String> {
    let agent = tree.agent(id);
    Some(match change {
        TreeChange::Started => format!("started: {}", one_line(&agent.description)),
        TreeChange::Ended(outcome) => {
            let mut figures = vec![text::duration(agent.elapsed(now))];
            figures.extend(agent.usage.summary().as_deref().map(one_line));
            format!("{} ({})", draw::outcome(outcome), figures.join(", "))
        }
        TreeChange::CallEnded(call) if call.status == ToolCallStatus::Failed => {
            let reason = draw::last_line(call).map_or("no reason was given", cause);
            format!("{} failed: {}", detail(&draw::title(call)), detail(reason))
        }
        TreeChange::CallEnded(call) => detail(&draw::title(call)),
        TreeChange::Notice(notice) => match &notice.description {
            Some(description) => one_line(&format!("{}: {description}", notice.title)),
            None => one_line(&notice.title),
        },
        TreeChange::Planned { before } => plan::change(before, &agent.plan)?,
        TreeChange::Text(_) | TreeChange::CallStarted => return None,
    })
}

fn detail(text: &str) -> String {
    fit(&one_line(text), MAX_DETAIL_WIDTH).into_owned()
}

/// A reason's first sentence. The rest tells the model, not the user, what to do next.
fn cause(reason: &str) -> &str {
    let note = reason.strip_prefix('[').and_then(|s| s.strip_suffix(']'));
    let reason = note.unwrap_or(reason);
    let mut stops = reason.match_indices(". ").map(|(stop, _)| stop + 1);
    let end = stops.find(|&end| {
        let is_quoted = reason[..end].matches('`').count() % 2 == 1;
        !is_quoted && reason[end + 1..].starts_with(char::is_uppercase)
    });
    end.map_or(reason, |end| &reason[..end])
}

#[cfg(test)]
mod tests {
    use acp_schema::ToolCall;

    use super::*;
    use crate::cli::turn::tree::tests::busy_tree;

    fn failure(kind: ToolKind, title: &str, text: &str) -> String {
        let call = ToolCall::new("t", title)
            .kind(kind)
            .status(ToolCallStatus::Failed)
            .content(vec![text.into()]);
        let change = TreeChange::CallEnded(Box::new(call));
        describe(&busy_tree(), LEAD, &change, Duration::ZERO).unwrap()
    }

    #[test]
    fn a_failed_command_stands_apart_from_its_reason() {
        let line = failure(ToolKind::Execute, "echo it", "```\nit\n[Exit code 2.]\n```");
        assert_eq!(line, "Run `echo it` failed: Exit code 2.");
    }

    #[test]
    fn advice_for_the_model_is_left_out() {
        let line = failure(ToolKind::Read, "Read", "`1. Intro` is gone. Use glob.");
        assert_eq!(line, "Read failed: `1. Intro` is gone.");
    }

    #[test]
    fn a_limit_names_its_setting() {
        assert!(stop_message("lead", StopReason::MaxTurnRequests).contains("`limits.max_steps`"));
        assert!(stop_message("lead", StopReason::MaxTokens).contains("`max_tokens`"));
        assert_eq!(stop_message("lead", StopReason::Refusal), "lead refused");
    }

    #[test]
    fn a_failure_keeps_the_tree_only_if_there_were_subagents() {
        let failed = Err("no key".into());
        assert!(failed_without_subagents(&Tree::new("lead"), &failed));
        assert!(!failed_without_subagents(&busy_tree(), &failed));
    }
}
