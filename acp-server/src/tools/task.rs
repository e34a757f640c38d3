//! The `task` tool as a model sees it: its description, arguments and result.

use std::fmt::Write;

use acp_schema::SessionId;
use event_converter::Outcome;
use serde::Deserialize;
use serde_json::json;
use session_manager::Report;

use super::{Tool, ToolSpec, parse_arguments};

/// The tool, offering `agents`: each a name and perhaps a description.
pub(crate) fn spec<'a>(agents: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> ToolSpec {
    let mut description = String::from(
        "Hand a task to another agent and get its answer. It sees only your prompt, not this \
         conversation. Calls in one reply run in parallel.\nAgents:",
    );
    let mut names = Vec::new();
    for (name, about) in agents {
        let _ = write!(description, "\n- {name}");
        if let Some(about) = about {
            let _ = write!(description, ": {}", about.trim());
        }
        names.push(name);
    }
    ToolSpec {
        name: Tool::Task.name().to_owned(),
        description,
        parameters: json!({
            "type": "object",
            "properties": {
                "agent": {"type": "string", "enum": names},
                "prompt": {"type": "string", "description": "The whole task, and what to report."},
                "description": {"type": "string", "description": "3 to 6 words, for the user."},
            },
            "required": ["agent", "prompt", "description"],
        }),
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TaskArguments {
    pub(crate) agent: String,
    pub(crate) prompt: String,
    #[serde(default)]
    description: String,
}

impl TaskArguments {
    pub(crate) fn parse(raw: &str) -> Result<Self, String> {
        let arguments: Self = parse_arguments(Tool::Task.name(), raw)?;
        if arguments.prompt.trim().is_empty() {
            return Err("The `prompt` of `task` is empty. Say what the agent should do.".into());
        }
        Ok(arguments)
    }

    /// The description, or the prompt's first words where the model gave none.
    pub(crate) fn description(&self) -> String {
        match self.description.trim() {
            "" => self
                .prompt
                .split_whitespace()
                .take(8)
                .collect::<Vec<_>>()
                .join(" "),
            description => description.to_owned(),
        }
    }
}

/// What the parent is told of a task's end.
pub(crate) fn result(child: &SessionId, report: &Report) -> String {
    let Report { outcome, text, .. } = report;
    let body = match (outcome, text.trim_end()) {
        (Outcome::Completed, "") => "The agent finished, but its answer is empty.".to_owned(),
        (Outcome::Completed, answer) => answer.to_owned(),
        (_, "") => format!("The task did not finish. {outcome}"),
        (_, partial) => {
            format!("The task did not finish. {outcome}\n\nIts partial text:\n{partial}")
        }
    };
    format!("{body}\n\nsession_id: {child}")
}
