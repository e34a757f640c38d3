//! The delegation tools as a model sees them: descriptions and arguments.

mod result;

use acp_schema::SessionId;
use serde::Deserialize;
use serde_json::json;

pub(crate) use self::result::{ChildName, TaskResult, failure_with_details};
use super::listing::{self, Entry};
use super::parse_arguments;
use super::tool::{boolean, object_spec, string};
use crate::models::ToolSpec;

const TASK: &str = "task";
const WAIT: &str = "task_wait";
const CANCEL: &str = "task_cancel";
const SEND: &str = "task_send";
pub(crate) const APPLY: &str = "task_apply";

/// More names than this are not repeated in the schema.
const MAX_ENUM_NAMES: usize = 50;
pub(crate) const PARALLEL_CALLS: &str = "Calls in one reply run in parallel.";

/// The five tools, offering `agents` and `models`. Only a model has a conversation to pass on.
pub(crate) fn specs(agents: &[Entry<'_>], models: &[&str], is_for_model: bool) -> Vec<ToolSpec> {
    let about_task = format!(
        "Hand a task to another agent, which sees only your prompt. {PARALLEL_CALLS}\nAgents:{}",
        listing::list(agents)
    );
    let one_of = |names: &[&str]| match names.len() {
        ..=MAX_ENUM_NAMES => json!({"type": "string", "enum": names}),
        _ => json!({"type": "string"}),
    };
    let mut properties = json!({
        "agent": one_of(&Vec::from_iter(agents.iter().map(|(name, _)| *name))),
        "prompt": {"type": "string"},
        "description": string("A short title"),
        "session_id": string("Only for a follow-up: the id in its result"),
        "background": boolean("Return at once; see task_wait"),
        "isolation": {
            "type": "string",
            "enum": ["worktree", "none"],
            "description": "worktree: in a copy, merged when done",
        },
        "check": string("A command that must pass at its end"),
    });
    if is_for_model {
        properties["inherit_context"] = boolean("Let it see this conversation");
    }
    if models.len() > 1 {
        properties["model"] = one_of(models);
        properties["model"]["description"] =
            "Only to replace its own, as with a cheap one for a simple job.".into();
    }
    vec![
        object_spec(
            TASK,
            &about_task,
            properties,
            &["agent", "prompt", "description"],
        ),
        object_spec(
            WAIT,
            "Wait for the results of tasks, by default all.",
            json!({"session_ids": {"type": "array", "items": {"type": "string"}}}),
            &[],
        ),
        object_spec(
            CANCEL,
            "Stop a running task.",
            json!({"session_id": {"type": "string"}}),
            &["session_id"],
        ),
        object_spec(
            SEND,
            "Correct a running task.",
            json!({"session_id": {"type": "string"}, "message": {"type": "string"}}),
            &["session_id", "message"],
        ),
        object_spec(
            APPLY,
            "Land a task's kept change.",
            json!({"session_id": {"type": "string"}}),
            &["session_id"],
        ),
    ]
}

/// A call of one of the five tools, with its arguments checked.
#[derive(Debug)]
pub(crate) enum DelegationCall {
    Task(TaskArguments),
    Wait(Vec<SessionId>),
    Cancel(SessionId),
    Send(SendArguments),
    Apply(SessionId),
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TaskArguments {
    #[serde(alias = "subagent_type")]
    pub(crate) agent: String,
    pub(crate) prompt: String,
    #[serde(default)]
    pub(crate) description: String,
    #[serde(default)]
    pub(crate) session_id: String,
    #[serde(default)]
    pub(crate) background: bool,
    #[serde(default)]
    pub(crate) isolation: String,
    #[serde(default)]
    pub(crate) check: String,
    #[serde(default)]
    pub(crate) model: String,
    #[serde(default)]
    pub(crate) inherit_context: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaitArguments {
    #[serde(default)]
    session_ids: Vec<SessionId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChildArguments {
    session_id: SessionId,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SendArguments {
    pub(crate) session_id: SessionId,
    pub(crate) message: String,
}

impl DelegationCall {
    /// `None` if `tool` is none of the five. The error is for the model.
    pub(crate) fn parse(tool: &str, raw: &str) -> Option<Result<Self, String>> {
        Some(match tool {
            TASK => parse_arguments(tool, raw).and_then(TaskArguments::check),
            WAIT => parse_arguments(tool, raw).map(|it: WaitArguments| Self::Wait(it.session_ids)),
            CANCEL => {
                parse_arguments(tool, raw).map(|it: ChildArguments| Self::Cancel(it.session_id))
            }
            SEND => parse_arguments(tool, raw).and_then(SendArguments::check),
            APPLY => {
                parse_arguments(tool, raw).map(|it: ChildArguments| Self::Apply(it.session_id))
            }
            _ => return None,
        })
    }

    /// The title of the call's row. `task` has no row, since its child has a card.
    pub(crate) fn title(&self) -> Option<&'static str> {
        match self {
            Self::Task(_) => None,
            Self::Wait(_) => Some("Wait for background tasks"),
            Self::Cancel(_) => Some("Cancel a background task"),
            Self::Send(_) => Some("Send a message to a background task"),
            Self::Apply(_) => Some("Apply a kept change"),
        }
    }
}

impl SendArguments {
    fn check(self) -> Result<DelegationCall, String> {
        if self.message.trim().is_empty() {
            return Err(format!(
                "The `message` of `{SEND}` is empty. Say what should change."
            ));
        }
        Ok(DelegationCall::Send(self))
    }
}

impl TaskArguments {
    fn check(self) -> Result<DelegationCall, String> {
        if self.prompt.trim().is_empty() {
            return Err("The `prompt` of `task` is empty. Say what the agent should do.".into());
        }
        if !self.is_isolated() && !matches!(&*self.isolation.trim().to_lowercase(), "" | "none") {
            return Err("The `isolation` of `task` must be `worktree` or `none`.".into());
        }
        Ok(DelegationCall::Task(self))
    }

    pub(crate) fn is_isolated(&self) -> bool {
        self.isolation.trim().eq_ignore_ascii_case("worktree")
    }

    /// The description, or the prompt's first words where the model gave none.
    pub(crate) fn description(&self) -> String {
        let words: Vec<_> = self.prompt.split_whitespace().take(8).collect();
        match self.description.trim() {
            "" => words.join(" "),
            description => description.to_owned(),
        }
    }

    /// The child that is to get more work. Some models fill every field, with blanks if need be.
    pub(crate) fn session_id(&self) -> Option<SessionId> {
        let id = self.session_id.trim();
        (!id.is_empty()).then(|| SessionId::new(id))
    }
}
