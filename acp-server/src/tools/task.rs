//! The delegation tools as a model sees them: descriptions, arguments and results.

use std::borrow::Cow;
use std::fmt::Write;

use acp_schema::SessionId;
use event_converter::Outcome;
use serde::Deserialize;
use serde_json::json;
use session_manager::Report;

use super::parse_arguments;
use crate::models::ToolSpec;

const TASK: &str = "task";
const WAIT: &str = "task_wait";
const CANCEL: &str = "task_cancel";

/// Starts the part of a failure that is for the user alone, as a block of code.
const DETAILS: &str = "\n\nDetails:\n\n    ";

const MAX_ANSWER_BYTES: usize = 128 * 1024;

/// The three tools, offering `agents`: each a name and perhaps a description.
pub(crate) fn specs<'a>(agents: impl Iterator<Item = (&'a str, Option<String>)>) -> Vec<ToolSpec> {
    let mut about_task = String::from(
        "Hand a task to another agent and get its answer. It sees only your prompt, not this \
         conversation. Calls in one reply run in parallel.\nAgents:",
    );
    let mut names = Vec::new();
    for (name, about) in agents {
        let _ = write!(about_task, "\n- {name}");
        if let Some(about) = about {
            let _ = write!(about_task, ": {}", about.trim());
        }
        names.push(name);
    }
    let text = |about: &str| json!({"type": "string", "description": about});
    let spec = |name: &str, description: &str, properties, required: &[&str]| ToolSpec {
        name: name.to_owned(),
        description: description.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    vec![
        spec(
            TASK,
            &about_task,
            json!({
                "agent": {"type": "string", "enum": names},
                "prompt": text("The whole task, and what to report."),
                "description": text("A short title of this task."),
                "session_id": text("Only for a follow-up: the id from that agent's earlier result."),
                "background": {"type": "boolean", "description": "Return at once; see task_wait."},
            }),
            &["agent", "prompt", "description"],
        ),
        spec(
            WAIT,
            "Wait for tasks that are still running, and get their results. Without ids: all of them.",
            json!({"session_ids": {"type": "array", "items": {"type": "string"}}}),
            &[],
        ),
        spec(
            CANCEL,
            "Stop a task that is still running, and get its partial result.",
            json!({"session_id": {"type": "string"}}),
            &["session_id"],
        ),
    ]
}

/// A call of one of the three tools, with its arguments checked.
#[derive(Debug)]
pub(crate) enum DelegationCall {
    Task(TaskArguments),
    Wait(Vec<SessionId>),
    Cancel(SessionId),
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TaskArguments {
    pub(crate) agent: String,
    pub(crate) prompt: String,
    #[serde(default)]
    pub(crate) description: String,
    #[serde(default)]
    pub(crate) session_id: String,
    #[serde(default)]
    pub(crate) background: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaitArguments {
    #[serde(default)]
    session_ids: Vec<SessionId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CancelArguments {
    session_id: SessionId,
}

impl DelegationCall {
    /// `None` if `tool` is none of the three. The error is for the model.
    pub(crate) fn parse(tool: &str, raw: &str) -> Option<Result<Self, String>> {
        Some(match tool {
            TASK => parse_arguments(tool, raw).and_then(TaskArguments::check),
            WAIT => parse_arguments(tool, raw).map(|it: WaitArguments| Self::Wait(it.session_ids)),
            CANCEL => {
                parse_arguments(tool, raw).map(|it: CancelArguments| Self::Cancel(it.session_id))
            }
            _ => return None,
        })
    }

    /// The title of the call's row. A task has none: its card stands for it.
    pub(crate) fn title(&self) -> Option<&'static str> {
        match self {
            Self::Task(_) => None,
            Self::Wait(_) => Some("Wait for background tasks"),
            Self::Cancel(_) => Some("Cancel a background task"),
        }
    }
}

impl TaskArguments {
    fn check(self) -> Result<DelegationCall, String> {
        if self.prompt.trim().is_empty() {
            return Err("The `prompt` of `task` is empty. Say what the agent should do.".into());
        }
        Ok(DelegationCall::Task(self))
    }

    /// The description, or the prompt's first words where the model gave none.
    pub(crate) fn description(&self) -> String {
        match self.description.trim() {
            "" => {
                let words = self.prompt.split_whitespace().take(8);
                words.collect::<Vec<_>>().join(" ")
            }
            description => description.to_owned(),
        }
    }

    /// The child that is to get more work. Some models fill every field, with blanks if need be.
    pub(crate) fn session_id(&self) -> Option<SessionId> {
        let id = self.session_id.trim();
        (!id.is_empty()).then(|| SessionId::new(id))
    }
}

/// What a model is told in answer to a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct TaskResult {
    pub(crate) text: String,
    pub(crate) is_error: bool,
}

impl TaskResult {
    pub(crate) fn success(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: false,
        }
    }

    pub(crate) fn failure(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: true,
        }
    }

    /// Several results as one, which is an error only if each is.
    pub(crate) fn join(all: impl IntoIterator<Item = Self>) -> Self {
        let (texts, errors): (Vec<_>, Vec<_>) =
            all.into_iter().map(|it| (it.text, it.is_error)).unzip();
        Self {
            text: texts.join("\n\n---\n\n"),
            is_error: !errors.contains(&false),
        }
    }
}

/// A failure whose `details` the user gets, and the parent does not.
pub(crate) fn failed(reason: &str, details: &str) -> Outcome {
    Outcome::Failed(match details {
        "" => reason.to_owned(),
        _ => format!("{reason}{DETAILS}{}", details.replace('\n', "\n    ")),
    })
}

/// What the parent is told of a task's end.
pub(crate) fn result(child: &SessionId, report: &Report, caveat: Option<&String>) -> TaskResult {
    let Report { outcome, text, .. } = report;
    let ending = outcome.to_string();
    let ending = ending.split(DETAILS).next().unwrap_or_default();
    let body = match (outcome, &*shortened(text.trim_end())) {
        (Outcome::Completed, "") => "The agent finished, but its answer is empty.".to_owned(),
        (Outcome::Completed, answer) => answer.to_owned(),
        (_, "") => format!("The task did not finish. {ending}"),
        (_, partial) => {
            format!("The task did not finish. {ending}\n\nIts partial text:\n{partial}")
        }
    };
    let caveat = caveat.map(|it| format!("\n\n[{it}]")).unwrap_or_default();
    TaskResult {
        text: format!("{body}{caveat}\n\nsession_id: {child}"),
        is_error: *outcome != Outcome::Completed,
    }
}

/// Keeps one answer from filling its parent's context. The user still sees all of it.
fn shortened(answer: &str) -> Cow<'_, str> {
    if answer.len() <= MAX_ANSWER_BYTES {
        return answer.into();
    }
    let head = answer.floor_char_boundary(MAX_ANSWER_BYTES / 2);
    let tail = answer.ceil_char_boundary(answer.len() - MAX_ANSWER_BYTES / 2);
    let note = format!(
        "[{} bytes left out; ask for a shorter answer or a file]",
        tail - head
    );
    format!("{}\n{note}\n{}", &answer[..head], &answer[tail..]).into()
}

/// A result as the user reads it, who has no use for the ids.
pub(crate) fn without_ids(result: &str) -> String {
    let parts = result.split("\n\n");
    let parts = parts.filter(|part| !part.starts_with("session_id: "));
    parts.collect::<Vec<_>>().join("\n\n")
}

pub(crate) fn still_running(child: &SessionId) -> TaskResult {
    TaskResult::success(format!(
        "The task is still running. Do not start it again; `{WAIT}` gives its result.\n\n\
         session_id: {child}"
    ))
}

/// Each member's result under its name.
pub(crate) fn team_result(members: impl IntoIterator<Item = (String, TaskResult)>) -> TaskResult {
    TaskResult::join(members.into_iter().map(|(name, verdict)| TaskResult {
        text: format!("## {name}\n\n{}", verdict.text),
        ..verdict
    }))
}

/// The prompt for a later member of a sequential team.
pub(crate) fn relay_prompt(prompt: &str, earlier: &[(String, TaskResult)]) -> String {
    let earlier = team_result(earlier.iter().cloned()).text;
    format!("{prompt}\n\nOthers have worked on this before you. Their results:\n\n{earlier}")
}
