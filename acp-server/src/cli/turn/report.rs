//! The object that `run --json` prints. docs/command-line.md promises its shape.

use std::time::Duration;

use acp_schema::{SessionId, StopReason};
use serde::Serialize;

use super::tree::{AgentId, AgentOutcome, AgentStatus, LEAD, Tree};
use crate::cli::json;

#[derive(Debug, Default, Serialize)]
pub(super) struct JsonReport<'a> {
    #[serde(flatten)]
    lead: AgentReport<'a>,
    answer: &'a str,
}

#[derive(Debug, Default, Serialize)]
struct AgentReport<'a> {
    session_id: Option<&'a SessionId>,
    agent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    stop_reason: JsonStopReason,
    error: Option<&'a str>,
    duration_ms: u64,
    tool_calls: usize,
    usage: serde_json::Value,
    subagents: Vec<Self>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum JsonStopReason {
    #[default]
    Error,
    #[serde(untagged)]
    Stopped(StopReason),
}

impl<'a> JsonReport<'a> {
    pub(super) fn of(tree: &'a Tree, answer: &'a str, now: Duration) -> Self {
        let lead = AgentReport::of(tree, LEAD, now);
        Self { lead, answer }
    }

    /// For a turn that could not begin.
    pub(super) fn of_error(error: &'a str) -> Self {
        let mut report = Self::default();
        report.lead.error = Some(error);
        report
    }

    pub(super) fn to_line(&self) -> String {
        json::text(&serde_json::json!(self)) + "\n"
    }
}

impl<'a> AgentReport<'a> {
    fn of(tree: &'a Tree, id: AgentId, now: Duration) -> Self {
        let agent = tree.agent(id);
        let (stop_reason, error) = match &agent.state {
            AgentStatus::Ended(AgentOutcome::Stopped(reason)) => {
                (JsonStopReason::Stopped(*reason), None)
            }
            AgentStatus::Ended(AgentOutcome::Failed(error)) => {
                (JsonStopReason::Error, Some(error.as_str()))
            }
            _ => (JsonStopReason::Stopped(StopReason::Cancelled), None),
        };
        let children = agent.children.iter();
        Self {
            session_id: agent.session_id.as_ref(),
            agent: Some(&agent.name),
            description: (id != LEAD).then_some(&agent.description),
            stop_reason,
            error,
            duration_ms: json::millis(agent.elapsed(now)),
            tool_calls: agent.call_count,
            usage: json::usage(&agent.usage),
            subagents: children.map(|&id| Self::of(tree, id, now)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cli::turn::tree::tests::busy_tree;

    fn parsed(report: &JsonReport) -> Value {
        serde_json::from_str(&report.to_line()).unwrap()
    }

    #[test]
    fn subagents_nest_with_their_outcomes() {
        let (mut tree, now) = (busy_tree(), Duration::from_secs(5));
        tree.finish(AgentOutcome::Stopped(StopReason::EndTurn), now);
        let report = parsed(&JsonReport::of(&tree, "Done.", now));

        assert_eq!(report["session_id"], "L");
        assert_eq!(report["stop_reason"], "end_turn");
        assert_eq!(report["answer"], "Done.");
        let worker = json!({
            "session_id": "B", "agent": "worker", "description": "Fix the parser",
            "stop_reason": "cancelled", "error": null, "duration_ms": 4000, "tool_calls": 1,
            "usage": null, "subagents": [{
                "session_id": "C", "agent": "explorer", "description": "Find uses",
                "stop_reason": "error", "error": "no\nkey", "duration_ms": 1000,
                "tool_calls": 0, "usage": null, "subagents": [],
            }],
        });
        assert_eq!(report["subagents"][1], worker);
        let cost = json!({"amount": 0.25, "currency": "USD"});
        let usage = json!({"input_tokens": 1000, "output_tokens": 500, "cost": cost});
        assert_eq!(report["subagents"][0]["usage"], usage);
    }

    #[test]
    fn an_early_error_has_the_same_keys() {
        let expected = json!({
            "session_id": null, "agent": null, "stop_reason": "error", "error": "bad file",
            "duration_ms": 0, "tool_calls": 0, "usage": null, "subagents": [], "answer": "",
        });
        assert_eq!(parsed(&JsonReport::of_error("bad file")), expected);
    }
}
