//! The result of a delegation, and its text for a model or for the user.

use std::borrow::Cow;

use acp_schema::SessionId;
use event_converter::Outcome;
use session_manager::Report;

use super::WAIT;
use crate::text::cut::cut_middle;

/// Starts the part of a failure that is only for the user. An outcome is stored
/// as one string, so this marker is part of the stored format.
const DETAILS: &str = "\n\nDetails:\n\n    ";
const MAX_ANSWER_BYTES: usize = 128 * 1024;

/// What became of delegated work.
#[derive(Debug, Clone)]
pub(crate) enum TaskResult {
    Ended {
        child: SessionId,
        outcome: Outcome,
        /// The child's last message, cut to [`MAX_ANSWER_BYTES`].
        answer: String,
        /// What the parent must know besides the answer, such as a denied permission.
        caveat: Option<String>,
    },
    Running(SessionId),
    NotStarted(String),
    /// Each member's name and result.
    Team(Vec<(String, Self)>),
    Several(Vec<Self>),
}

/// What a model gets in answer to a call.
pub(crate) struct TaskReply {
    pub(crate) text: String,
    pub(crate) is_error: bool,
}

/// Who reads a result. Only a model needs session ids.
#[derive(Clone, Copy, PartialEq)]
enum ResultReader {
    Model,
    User,
}

impl TaskResult {
    pub(crate) fn ended(child: &SessionId, report: &Report, caveat: Option<String>) -> Self {
        Self::Ended {
            child: child.clone(),
            outcome: report.outcome.clone(),
            answer: shortened(report.text.trim_end()).into_owned(),
            caveat,
        }
    }

    /// Several results are an error only if each of them is.
    pub(crate) fn is_error(&self) -> bool {
        match self {
            Self::Ended { outcome, .. } => *outcome != Outcome::Completed,
            Self::Running(_) => false,
            Self::NotStarted(_) => true,
            Self::Team(members) => members.iter().all(|(_, result)| result.is_error()),
            Self::Several(results) => !results.is_empty() && results.iter().all(Self::is_error),
        }
    }

    pub(crate) fn for_model(&self) -> TaskReply {
        TaskReply {
            text: self.text(ResultReader::Model),
            is_error: self.is_error(),
        }
    }

    pub(crate) fn for_user(&self) -> String {
        self.text(ResultReader::User)
    }

    fn text(&self, reader: ResultReader) -> String {
        let with_id = |text: String, child: &SessionId| match reader {
            ResultReader::Model => format!("{text}\n\nsession_id: {child}"),
            ResultReader::User => text,
        };
        let parts = match self {
            Self::Ended {
                child,
                outcome,
                answer,
                caveat,
            } => {
                let caveat = caveat.as_ref().map(|caveat| format!("\n\n[{caveat}]"));
                vec![with_id(
                    describe(outcome, answer) + &caveat.unwrap_or_default(),
                    child,
                )]
            }
            Self::Running(child) => vec![with_id(
                format!(
                    "The task is still running. Do not start it again; `{WAIT}` gives its result."
                ),
                child,
            )],
            Self::NotStarted(reason) => vec![format!("The task was not started: {reason}.")],
            Self::Team(members) => members
                .iter()
                .map(|(name, result)| format!("## {name}\n\n{}", result.text(reader)))
                .collect(),
            Self::Several(results) if results.is_empty() => {
                vec!["No task is running, and you have had every result.".to_owned()]
            }
            Self::Several(results) => results.iter().map(|result| result.text(reader)).collect(),
        };
        parts.join("\n\n---\n\n")
    }
}

impl TaskReply {
    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: true,
        }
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

/// Keeps one answer from filling its parent's context. The user still sees all of it.
fn shortened(answer: &str) -> Cow<'_, str> {
    cut_middle(answer, MAX_ANSWER_BYTES, MAX_ANSWER_BYTES, |bytes| {
        format!("\n[{bytes} bytes left out; ask for a shorter answer or a file]\n")
    })
}
