//! The replies of the mock model. It obeys the latest order in a prompt, and then reports the tools' results.
//!
//! | Order | What the model does first |
//! |---|---|
//! | `@SAY` | Nothing |
//! | `@RUN` | Runs a command that needs a permission |
//! | `@MEET` | Holds its reply until another model call has come with that order; then as `@RUN` |
//! | `@HOLD` | As `@RUN`; its next reply says [`HALFWAY`] and waits at the gate; only a later one reports |
//! | `@SH:a+b` | Runs the scripts `a` and `b` in turn; its report waits at the gate if the last is `hold` |
//! | `@WRITE` | Writes a file with our tool |
//! | `@SHOUT` | Changes the line of [`NOTES`] that has its API's name, with the agent's own tools |
//! | `@RACE` | As `@SHOUT`; Claude Code's report waits at the gate |
//! | `@ISOLATE` | Tells a model agent, Claude Code and Codex `@SHOUT`, each in its own copy |
//! | `@SPAWN` | Tells Claude Code's own subagent `@SAY` |
//! | `@TASK:agent/ORDER,…` | Delegates, in the background if to several, and waits |

use std::time::Duration;

use serde_json::{Value, json};

use crate::model::step::{Step, call, text};
use crate::model::{Api, Gate, MockModel, Part, Request};
use crate::monitor::Monitor;
use crate::peers::Peer;

/// What `@RUN`'s command prints. The command itself does not hold this text.
pub(super) const PROOF: &str = "PROOF";

/// The file that `@SHOUT` changes.
pub(super) const NOTES: &str = "notes.txt";

/// All the text of the reply that `@HOLD` holds.
pub(super) const HALFWAY: &str = "Halfway there.";

/// Shorter than any agent's timeout for a silent model.
const MEETING_TIMEOUT: Duration = Duration::from_secs(200);

/// A call of our MCP server gives up after 50 s, so a slow machine needs several.
const MOST_WAITS: usize = 6;

/// How the answer to an order starts.
pub(super) fn report(api: Api, order: &str) -> String {
    format!("{api:?} did {order}")
}

/// The file that `@RUN`'s command writes.
pub(super) fn proof_file(api: Api) -> String {
    format!("proof-{api:?}.txt")
}

#[derive(Debug, Clone)]
pub(super) struct Script {
    state: Monitor<State>,
    /// Where `@HOLD` waits.
    pub(super) gate: Gate,
}

#[derive(Debug, Default)]
struct State {
    requests: Vec<Request>,
    /// The calls that `@MEET` holds now.
    waiting: Vec<Api>,
    have_met: bool,
}

impl Script {
    pub(super) fn new() -> Self {
        Self {
            state: Monitor::default(),
            gate: Gate::closed(),
        }
    }

    /// Starts a model that follows this script.
    pub(super) fn model(&self, api: Api) -> MockModel {
        let script = self.clone();
        MockModel::unscripted(api, move |request| script.reply(request))
    }

    fn reply(&self, request: &Request) -> Vec<Step> {
        self.state
            .update(|state| state.requests.push(request.clone()));
        let api = request.api;
        let Some((order, results)) = latest_order(request) else {
            return vec![text("A title")];
        };
        if order == "MEET" && results.is_empty() {
            self.meet(api);
        }
        if order == "HOLD" && self.requests_for("HOLD").len() == 2 {
            return vec![text(HALFWAY), self.gate.wait_here()];
        }
        if order == "RACE" && api == Api::Anthropic && results.len() == 2 {
            return vec![self.gate.wait_here(), text(&report(api, &order))];
        }
        if order.starts_with("SH:")
            && order.ends_with("hold")
            && next_calls(api, &order, &results).is_empty()
        {
            return vec![self.gate.wait_here(), text(&report(api, &order))];
        }
        let calls = next_calls(api, &order, &results).into_iter();
        let calls = calls.map(|(name, arguments)| call_of(request, name, &arguments).ok_or(name));
        match calls.collect::<Result<Vec<_>, &str>>() {
            Err(name) => vec![text(&format!("I was not offered the tool {name}."))],
            Ok(calls) if !calls.is_empty() => calls,
            Ok(_) => vec![
                text(&report(api, &order)),
                text(&format!(". {}", results.join("\n"))),
            ],
        }
    }

    fn meet(&self, api: Api) {
        self.state.update(|state| {
            state.have_met |= state.waiting.iter().any(|it| *it != api);
            state.waiting.push(api);
        });
        self.state
            .wait_at_most(MEETING_TIMEOUT, |state| state.have_met.then_some(()));
        self.state
            .update(|state| state.waiting.retain(|it| *it != api));
    }

    /// Whether two agents were inside a `@MEET` call at the same moment.
    pub(super) fn have_met(&self) -> bool {
        self.state.read(|state| state.have_met)
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.state.read(|state| state.requests.clone())
    }

    /// The calls whose latest order is this one.
    pub(super) fn requests_for(&self, order: &str) -> Vec<Request> {
        let mut requests = self.requests();
        requests.retain(|request| latest_order(request).is_some_and(|it| it.0 == order));
        requests
    }

    /// The tool results that the latest call with this order carried.
    pub(super) fn results_for(&self, order: &str) -> String {
        let latest = self.requests_for(order).last().and_then(latest_order);
        latest
            .map(|(_, results)| results.join("\n"))
            .unwrap_or_default()
    }
}

/// The order, without its `@`, and the tool results since.
fn latest_order(request: &Request) -> Option<(String, Vec<String>)> {
    // Agents also ask for titles and the like, with no tools.
    request.tools().next()?;
    let mut results = Vec::new();
    for part in request.parts.iter().rev() {
        match part {
            Part::Result { text, .. } => results.insert(0, text.clone()),
            // Claude Code asks, with its tools, what the user might type next.
            Part::User(text) if text.starts_with("[SUGGESTION MODE") => return None,
            Part::User(text) => {
                let words = text
                    .split_whitespace()
                    .filter_map(|it| it.strip_prefix('@'));
                if let Some(order) = words.rev().find(|it| it.starts_with(char::is_uppercase)) {
                    return Some((order.to_owned(), results));
                }
            }
            _ => {}
        }
    }
    None
}

fn next_calls(api: Api, order: &str, results: &[String]) -> Vec<(&'static str, Value)> {
    if let Some(jobs) = order.strip_prefix("TASK:") {
        return delegate(jobs, results);
    }
    if order == "ISOLATE" && results.is_empty() {
        let task = |agent| json!({"agent": agent, "prompt": "@SHOUT", "description": "Shout", "isolation": "worktree"});
        let agents = ["helper", Peer::Claude.name(), Peer::Codex.name()];
        return agents.map(|agent| ("task", task(agent))).into();
    }
    let call = match order {
        "SHOUT" | "RACE" => shout(api).into_iter().nth(results.len()),
        _ if let Some(scripts) = order.strip_prefix("SH:") => {
            let next = scripts.split('+').nth(results.len());
            next.map(|name| ("bash", json!({"command": format!("sh {name}")})))
        }
        _ if !results.is_empty() => None,
        "RUN" | "MEET" | "HOLD" => Some(run(api)),
        "WRITE" => Some(("write", json!({"path": "note.txt", "content": "A note\n"}))),
        "SPAWN" => Some((
            "Agent",
            json!({
                "description": "Say it", "prompt": "@SAY",
                "subagent_type": "general-purpose", "run_in_background": false,
            }),
        )),
        _ => None,
    };
    Vec::from_iter(call)
}

fn shout(api: Api) -> Vec<(&'static str, Value)> {
    let (old, new) = (format!("{api:?}"), format!("{api:?}").to_uppercase());
    match api {
        Api::Anthropic => vec![
            ("Read", json!({"file_path": NOTES})),
            (
                "Edit",
                json!({"file_path": NOTES, "old_string": old, "new_string": new}),
            ),
        ],
        Api::OpenAiResponses => {
            let patch = format!(
                "*** Begin Patch\n*** Update File: {NOTES}\n@@\n-{old}\n+{new}\n*** End Patch"
            );
            let command = format!("apply_patch <<'EOF'\n{patch}\nEOF");
            vec![(
                "exec_command",
                json!({"cmd": command, "yield_time_ms": 30_000}),
            )]
        }
        Api::OpenAiChat | Api::Gemini => {
            vec![(
                "edit",
                json!({"path": NOTES, "old_text": old, "new_text": new}),
            )]
        }
    }
}

fn run(api: Api) -> (&'static str, Value) {
    let command = format!("echo proof | tr a-z A-Z | tee {}", proof_file(api));
    match api {
        // Codex asks only for a command that is to leave its sandbox.
        Api::OpenAiResponses => (
            "exec_command",
            json!({
                "cmd": command, "yield_time_ms": 30_000,
                "sandbox_permissions": "require_escalated", "justification": "Write the proof",
            }),
        ),
        Api::Anthropic => ("Bash", json!({"command": command})),
        Api::OpenAiChat | Api::Gemini => ("bash", json!({"command": command})),
    }
}

fn delegate(jobs: &str, results: &[String]) -> Vec<(&'static str, Value)> {
    let jobs: Vec<_> = jobs
        .split(',')
        .filter_map(|it| it.split_once('/'))
        .collect();
    if results.is_empty() {
        let task = |(agent, order): &(&str, &str)| json!({"agent": agent, "prompt": format!("@{order}"), "description": order, "background": jobs.len() > 1});
        return jobs.iter().map(|job| ("task", task(job))).collect();
    }
    let heard = results.concat();
    let answers = |order: &str| heard.matches(&format!(" did {order}")).count();
    let asked = |order: &str| jobs.iter().filter(|job| job.1 == order).count();
    let is_due = jobs.iter().any(|(_, order)| answers(order) < asked(order));
    let may_wait = results.len() < jobs.len() + MOST_WAITS;
    Vec::from_iter((is_due && may_wait).then(|| ("task_wait", json!({}))))
}

/// Each agent names an MCP tool in its own way, and some have a `task` of their own.
fn call_of(request: &Request, name: &str, arguments: &Value) -> Option<Step> {
    let ours = [format!("mcp__pool__{name}"), format!("pool_{name}")];
    let of_pool = request.tools().find(|(namespace, tool)| match namespace {
        Some(namespace) => *namespace == "mcp__pool" && tool["name"] == name,
        None => ours.iter().any(|it| tool["name"] == *it),
    });
    let (namespace, tool) =
        of_pool.or_else(|| request.tools().find(|(_, it)| it["name"] == name))?;
    Some(call(tool["name"].as_str()?, arguments).in_namespace(namespace))
}
