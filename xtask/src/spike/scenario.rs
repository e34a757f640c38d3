//! What every client plays: a lead sends two subagents through a small project.

use std::ffi::OsString;

use anyhow::Result;
use serde_json::{Value, json};

use crate::scratch::Scratch;

pub(super) const PROMPT: &str = "How do retries work, and are they tested?";
pub(super) const SECOND_PROMPT: &str = "Check that once more.";

/// A file in the project, for the probe to ask for.
pub(super) const FILE: &str = "retry.txt";

/// One delegation. The judge knows a subagent's session by its task and its answer.
#[derive(Debug)]
pub(super) struct Subagent {
    name: &'static str,
    description: &'static str,
    pub(super) task: &'static str,
    pattern: &'static str,
    pub(super) answer: &'static str,
}

pub(super) const SUBAGENTS: [Subagent; 2] = [
    Subagent {
        name: "explorer",
        description: "Find the retry rule",
        task: "Find out how a failed request is retried.",
        pattern: "tried",
        answer: "A request is tried three times, a second apart.",
    },
    Subagent {
        name: "reviewer",
        description: "Find its tests",
        task: "Find out which tests cover retries.",
        pattern: "test",
        answer: "One test covers giving up, and none covers the pause.",
    },
];

impl Subagent {
    fn script(&self) -> Value {
        json!([
            {"think": "A search should find it.",
             "calls": [{"tool": "grep", "args": {"pattern": self.pattern}}]},
            {"calls": [{"tool": "read", "args": {"path": FILE}}]},
            {"say": self.answer},
        ])
    }

    fn call(&self) -> Value {
        let args =
            json!({"agent": self.name, "description": self.description, "prompt": self.task});
        json!({"tool": "task", "args": args})
    }
}

/// Writes the project and the pool, and gives the server's arguments.
pub(super) fn install(scratch: &Scratch) -> Result<Vec<OsString>> {
    let text = "A request is tried 3 times, 1 s apart.\nThe test gives_up covers it.\n";
    scratch.write(scratch.workspace().join(FILE), text)?;

    // JSON is YAML too. The lead repeats no answer, so one that shows came from its subagent.
    let lead = json!([
        {"say": "I will ask two subagents.", "calls": SUBAGENTS.each_ref().map(Subagent::call)},
        {"say": "Both have reported."},
    ]);
    scratch.write("lead.yml", &lead.to_string())?;
    let mut agents = json!({"lead": {"model": "script:lead.yml", "tools": ["task"]}});
    for subagent in &SUBAGENTS {
        let file = format!("{}.yml", subagent.name);
        scratch.write(&file, &subagent.script().to_string())?;
        agents[subagent.name] =
            json!({"model": format!("script:{file}"), "tools": ["grep", "read"]});
    }
    let pool = json!({"default_agent": "lead", "agents": agents});
    let pool = scratch.write("agents.yml", &pool.to_string())?;
    Ok(vec![
        "serve".into(),
        pool.into(),
        "--subagent-display-mode=zed".into(),
    ])
}
