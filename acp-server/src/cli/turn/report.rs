//! The object that `run --json` prints. docs/command-line.md promises its shape.

use std::time::Duration;

use acp_schema::{SessionId, StopReason};
use serde::Serialize;
use serde_json::{Value, json};

use super::tree::{AgentId, LEAD, RunState, Tree};
use crate::cli::json;

#[derive(Debug, Default, Serialize)]
pub(super) struct JsonReport<'a> {
    session_id: Option<&'a SessionId>,
    agent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    stop_reason: Value,
    error: Option<&'a str>,
    duration_ms: u64,
    tool_calls: usize,
    usage: Value,
    subagents: Vec<Self>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<&'a str>,
}

impl<'a> JsonReport<'a> {
    pub(super) fn of(tree: &'a Tree, answer: &'a str, now: Duration) -> Self {
        Self {
            answer: Some(answer),
            ..Self::of_agent(tree, LEAD, now)
        }
    }

    /// For a turn that could not begin.
    pub(super) fn of_error(error: &'a str) -> Self {
        Self {
            stop_reason: json!("error"),
            error: Some(error),
            answer: Some(""),
            ..Self::default()
        }
    }

    pub(super) fn to_line(&self) -> String {
        json::text(&json!(self)) + "\n"
    }

    fn of_agent(tree: &'a Tree, id: AgentId, now: Duration) -> Self {
        let agent = tree.agent(id);
        let (stop_reason, error) = match &agent.state {
            RunState::Ended(Ok(reason)) => (json!(reason), None),
            RunState::Ended(Err(error)) => (json!("error"), Some(error.as_str())),
            _ => (json!(StopReason::Cancelled), None),
        };
        let children = agent.children.iter();
        Self {
            session_id: agent.session_id.as_ref(),
            agent: Some(&agent.name),
            label: (id != LEAD).then_some(&agent.label),
            description: (id != LEAD).then_some(&agent.description),
            stop_reason,
            error,
            duration_ms: json::millis(agent.elapsed(now)),
            tool_calls: agent.call_count,
            usage: json::usage(&agent.usage),
            subagents: children.map(|&id| Self::of_agent(tree, id, now)).collect(),
            answer: None,
        }
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::cli::turn::tree::tests::busy_tree;

    fn parsed(report: &JsonReport) -> Value {
        serde_json::from_str(&report.to_line()).unwrap()
    }

    #[test]
    fn subagents_nest_with_their_outcomes() {
        let (mut tree, now) = (busy_tree(), Duration::from_secs(5));
        tree.finish(Ok(StopReason::EndTurn), now);
        let report = parsed(&JsonReport::of(&tree, "Done.", now));

        assert_eq!(report["session_id"], "L");
        assert_eq!(report["stop_reason"], "end_turn");
        assert_eq!(report["answer"], "Done.");
        let worker = json!({
            "session_id": "B", "agent": "worker", "label": "worker#1",
            "description": "Fix the parser",
            "stop_reason": "cancelled", "error": null, "duration_ms": 4000, "tool_calls": 1,
            "usage": null, "subagents": [{
                "session_id": "C", "agent": "explorer", "label": "explorer#2",
                "description": "Find uses",
                "stop_reason": "error", "error": "no\nkey", "duration_ms": 1000,
                "tool_calls": 0, "usage": null, "subagents": [],
            }],
        });
        assert_eq!(report["subagents"][1], worker);
        let cost = json!({"amount": 0.25, "currency": "USD", "complete": true});
        let usage = json!({"input_tokens": 1000, "output_tokens": 500, "cached_tokens": 0, "cache_write_tokens": 0, "cost": cost});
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
