//! The `plan` tool, which only tells the editor what the model means to do.

use acp_schema::{Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus};
use serde::Deserialize;
use serde_json::json;

use super::parse_arguments;
use super::tool::object_spec;
use crate::config::ToolName;
use crate::models::ToolSpec;

pub(super) fn spec() -> ToolSpec {
    object_spec(
        ToolName::Plan.name(),
        "Show the user your plan for longer work. Send the whole list at each change.",
        json!({"entries": {"type": "array", "items": {
            "type": "object",
            "properties": {
                "content": {"type": "string"},
                "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]},
            },
            "required": ["content", "status"],
        }}}),
        &["entries"],
    )
}

/// The aliases are what models have learnt from other agents' tools.
#[derive(Deserialize)]
struct PlanArguments {
    #[serde(alias = "todos", alias = "plan", alias = "steps")]
    entries: Vec<PlanStep>,
}

#[derive(Deserialize)]
struct PlanStep {
    #[serde(alias = "step")]
    content: String,
    status: Option<StepStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum StepStatus {
    Pending,
    #[serde(alias = "in-progress")]
    InProgress,
    #[serde(alias = "done")]
    Completed,
}

/// The plan that a call holds. The error is for the model.
pub(crate) fn parse(raw_arguments: &str) -> Result<Plan, String> {
    let PlanArguments { entries } = parse_arguments(ToolName::Plan.name(), raw_arguments)?;
    let entries = entries.into_iter().map(|entry| {
        let status = match entry.status {
            None | Some(StepStatus::Pending) => PlanEntryStatus::Pending,
            Some(StepStatus::InProgress) => PlanEntryStatus::InProgress,
            Some(StepStatus::Completed) => PlanEntryStatus::Completed,
        };
        PlanEntry::new(entry.content, PlanEntryPriority::Medium, status)
    });
    Ok(Plan::new(entries.collect()))
}
