//! The result of a delegation, and its text for a model or for the user.

use std::fmt::Display;

use acp_schema::SessionId;
use event_converter::Outcome;
use session_manager::{Child, PastChild, Report};

use super::WAIT;
use crate::text::cut::cut_middle;
use crate::tools::ToolOutput;

/// Starts the part of a failure that is only for the user. An outcome is stored
/// as one string, so this marker is part of the stored format.
const DETAILS: &str = "\n\nDetails:\n\n    ";
/// Keeps one answer from filling its parent's context. The user still sees all of it.
const MAX_ANSWER_BYTES: usize = 128 * 1024;

/// The two names by which a parent knows a child.
#[derive(Debug, Clone)]
pub(crate) struct ChildName {
    pub(crate) handle: SessionId,
    pub(crate) label: String,
}

impl From<&Child> for ChildName {
    fn from(child: &Child) -> Self {
        Self {
            handle: child.handle().clone(),
            label: child.label().to_owned(),
        }
    }
}

impl From<&PastChild> for ChildName {
    fn from(child: &PastChild) -> Self {
        Self {
            handle: child.handle.clone(),
            label: child.label.clone(),
        }
    }
}

/// What became of delegated work: one entry for each agent that had a part in it.
#[derive(Debug, Clone)]
pub(crate) struct TaskResult(Vec<AgentResult>);

#[derive(Debug, Clone)]
struct AgentResult {
    /// The agent's name, if it worked in a team.
    member: Option<String>,
    /// `None` if the agent was not started.
    child: Option<ChildName>,
    text: String,
    is_error: bool,
}

impl TaskResult {
    fn new(child: Option<&ChildName>, text: String, is_error: bool) -> Self {
        Self(vec![AgentResult {
            member: None,
            child: child.cloned(),
            text,
            is_error,
        }])
    }

    /// `caveat` is what the parent must know besides the answer, such as a denied permission.
    pub(crate) fn ended(child: &ChildName, report: &Report, caveat: Option<&String>) -> Self {
        let max = MAX_ANSWER_BYTES;
        let answer = cut_middle(report.text.trim_end(), max, max, |bytes| {
            format!("\n[{bytes} bytes left out; ask for a shorter answer or a file]\n")
        });
        let mut text = describe(&report.outcome, &answer);
        if report.summary.stopped_by_user {
            text += "\n\n[The user stopped this task. Do not start it again unless they ask.]";
        }
        if !report.summary.told.is_empty() {
            let told = report.summary.told.join("\n");
            let told = cut_middle(&told, max, max, |_| "\n[…]\n".to_owned());
            text += &format!("\n\n[The user told this agent directly: {told}]");
        }
        text.extend(caveat.map(|caveat| format!("\n\n[{caveat}]")));
        text.extend((report.summary.change.iter()).map(|change| format!("\n\n{change}")));
        Self::new(Some(child), text, report.outcome != Outcome::Completed)
    }

    /// What `task_apply` did.
    pub(crate) fn applied(text: String, has_landed: bool) -> Self {
        Self::new(None, text, !has_landed)
    }

    pub(crate) fn running(child: &ChildName) -> Self {
        let text =
            format!("The task is still running. Do not start it again; `{WAIT}` gives its result.");
        Self::new(Some(child), text, false)
    }

    pub(crate) fn sent(label: &str) -> Self {
        let text = format!("`{label}` will read it before it finishes; `{WAIT}` gives its result.");
        Self::new(None, text, false)
    }

    pub(crate) fn not_started(reason: &impl Display) -> Self {
        Self::new(None, format!("The task was not started: {reason}."), true)
    }

    /// Marks this as the result of a team's member.
    pub(crate) fn of_member(mut self, name: &str) -> Self {
        (self.0.iter_mut()).for_each(|result| result.member = Some(name.to_owned()));
        self
    }

    pub(crate) fn join(results: impl IntoIterator<Item = Self>) -> Self {
        Self(results.into_iter().flat_map(|result| result.0).collect())
    }

    /// The children whose results these are.
    pub(crate) fn children(&self) -> impl Iterator<Item = &ChildName> {
        self.0.iter().filter_map(|result| result.child.as_ref())
    }

    pub(crate) fn of_children(&self, handles: &[SessionId]) -> Self {
        let is_wanted = |it: &&AgentResult| {
            it.child
                .as_ref()
                .is_some_and(|it| handles.contains(&it.handle))
        };
        Self(self.0.iter().filter(is_wanted).cloned().collect())
    }

    /// Several results are an error only if each of them is.
    pub(crate) fn is_error(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|result| result.is_error)
    }

    pub(crate) fn for_model(&self) -> ToolOutput {
        ToolOutput {
            text: self.text(true),
            is_error: self.is_error(),
            ..ToolOutput::default()
        }
    }

    pub(crate) fn for_user(&self) -> String {
        self.text(false)
    }

    fn text(&self, with_ids: bool) -> String {
        if self.0.is_empty() {
            return "No task is running, and you have had every result.".to_owned();
        }
        let sections = self.0.iter().map(|result| {
            let heading = result.member.as_ref().map(|name| format!("## {name}\n\n"));
            let mut text = heading.unwrap_or_default() + &result.text;
            let child = result.child.as_ref().filter(|_| with_ids);
            text.extend(child.map(|ChildName { handle, label }| {
                format!("\n\nlabel: {label}\n\nsession_id: {handle}")
            }));
            text
        });
        sections.collect::<Vec<_>>().join("\n\n---\n\n")
    }
}

/// A failure whose `details` the user sees, and the parent does not.
pub(crate) fn failure_with_details(reason: &str, details: &str) -> Outcome {
    Outcome::Failed(match details {
        "" => reason.to_owned(),
        _ => format!("{reason}{DETAILS}{}", details.replace('\n', "\n    ")),
    })
}

fn describe(outcome: &Outcome, answer: &str) -> String {
    let ending = outcome.to_string();
    let ending = ending.split(DETAILS).next().unwrap_or_default();
    match (outcome, answer) {
        (Outcome::Completed, "") => "The agent finished, but its answer is empty.".to_owned(),
        (Outcome::Completed, _) => answer.to_owned(),
        (_, "") => format!("The task did not finish. {ending}"),
        _ => format!("The task did not finish. {ending}\n\nIts partial text:\n{answer}"),
    }
}
