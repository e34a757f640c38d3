//! The `plan` tool, which only tells the editor what the model means to do.

use acp_schema::{Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus};
use serde::Deserialize;

use super::parse_arguments;
use crate::config::ToolName;

/// The aliases are what models have learnt from other agents' tools.
#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "todos", alias = "plan", alias = "steps")]
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "step")]
    content: String,
    status: Option<Status>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    #[serde(alias = "in-progress")]
    InProgress,
    #[serde(alias = "done")]
    Completed,
}

/// The plan that a call holds. The error is for the model.
pub(crate) fn parse(raw_arguments: &str) -> Result<Plan, String> {
    let Arguments { entries } = parse_arguments(ToolName::Plan.name(), raw_arguments)?;
    let entries = entries.into_iter().map(|entry| {
        let status = match entry.status {
            None | Some(Status::Pending) => PlanEntryStatus::Pending,
            Some(Status::InProgress) => PlanEntryStatus::InProgress,
            Some(Status::Completed) => PlanEntryStatus::Completed,
        };
        PlanEntry::new(entry.content, PlanEntryPriority::Medium, status)
    });
    Ok(Plan::new(entries.collect()))
}
