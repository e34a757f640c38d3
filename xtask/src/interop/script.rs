//! The model's mind. It obeys the latest order in a prompt, and then reports the tools' results.
//!
//! | Order | What the model does first |
//! |---|---|
//! | `@SAY` | Nothing |
//! | `@RUN` | Runs a command that needs a permission |
//! | `@MEET` | Holds its reply until another model call has come with that order; then as `@RUN` |
//! | `@WRITE` | Writes a file with our tool |
//! | `@SPAWN` | Tells Claude Code's own subagent `@SAY` |
//! | `@TASK:agent/ORDER,…` | Delegates, in the background if to several, and waits |

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};

use crate::model::{Api, Input, Request, Tool};

/// What `@RUN`'s command prints. The command itself does not hold this text.
pub(super) const PROOF: &str = "PROOF";

/// Shorter than any agent's patience with a silent model.
const MEETING_PATIENCE: Duration = Duration::from_secs(200);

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

#[derive(Debug, Default)]
pub(super) struct Script {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    requests: Vec<Request>,
    /// The calls that `@MEET` holds now.
    waiting: Vec<Api>,
    have_met: bool,
}

impl Script {
    /// The frames of the whole reply.
    pub(super) fn reply(&self, request: &Request) -> String {
        self.state().requests.push(request.clone());
        let (api, tools) = (request.api, request.tools());
        // Agents also ask for titles and the like, with no tools.
        let Some((order, results)) = latest_order(request).filter(|_| !tools.is_empty()) else {
            return api.answer(&["A title".to_owned()]);
        };
        if order == "MEET" && results.is_empty() {
            self.meet(api);
        }
        let calls = next_calls(api, &order, &results).into_iter();
        let calls = calls.map(|(name, arguments)| Ok((find(&tools, name).ok_or(name)?, arguments)));
        match calls.collect::<Result<Vec<_>, &str>>() {
            Err(name) => api.answer(&[format!("I was not offered the tool {name}.")]),
            Ok(calls) if !calls.is_empty() => api.calls(&calls),
            Ok(_) => api.answer(&[report(api, &order), format!(". {}", results.join("\n"))]),
        }
    }

    fn meet(&self, api: Api) {
        let mut state = self.state();
        state.have_met |= state.waiting.iter().any(|it| *it != api);
        state.waiting.push(api);
        self.changed.notify_all();
        let waited = self
            .changed
            .wait_timeout_while(state, MEETING_PATIENCE, |it| !it.have_met);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.waiting.retain(|it| *it != api);
    }

    /// Whether two agents were inside a `@MEET` call at the same moment.
    pub(super) fn have_met(&self) -> bool {
        self.state().have_met
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    /// The tool results that the latest call with this order carried.
    pub(super) fn results_for(&self, order: &str) -> String {
        let requests = self
            .requests()
            .into_iter()
            .filter(|it| !it.tools().is_empty());
        let latest = requests
            .filter_map(|it| latest_order(&it))
            .rfind(|it| it.0 == order);
        latest
            .map(|(_, results)| results.join("\n"))
            .unwrap_or_default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The order, without its `@`, and the tool results since.
fn latest_order(request: &Request) -> Option<(String, Vec<String>)> {
    let mut results = Vec::new();
    for input in request.inputs().into_iter().rev() {
        match input {
            Input::Result(text) => results.insert(0, text),
            Input::Prompt(text) => {
                let words = text
                    .split_whitespace()
                    .filter_map(|it| it.strip_prefix('@'));
                if let Some(order) = words.rev().find(|it| it.starts_with(char::is_uppercase)) {
                    return Some((order.to_owned(), results));
                }
            }
        }
    }
    None
}

fn next_calls(api: Api, order: &str, results: &[String]) -> Vec<(&'static str, Value)> {
    if let Some(jobs) = order.strip_prefix("TASK:") {
        return delegate(jobs, results);
    }
    let call = match order {
        _ if !results.is_empty() => None,
        "RUN" | "MEET" => Some(run(api)),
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

fn run(api: Api) -> (&'static str, Value) {
    let command = format!("echo proof | tr a-z A-Z | tee {}", proof_file(api));
    match api {
        // Codex asks only for a command that is to leave its sandbox.
        Api::Responses => (
            "exec_command",
            json!({
                "cmd": command, "yield_time_ms": 30_000,
                "sandbox_permissions": "require_escalated", "justification": "Write the proof",
            }),
        ),
        Api::Anthropic => ("Bash", json!({"command": command})),
        Api::Chat => ("bash", json!({"command": command})),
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
fn find(tools: &[Tool], name: &str) -> Option<Tool> {
    let ours = [format!("mcp__pool__{name}"), format!("pool_{name}")];
    let of_pool = tools.iter().find(|tool| match &tool.namespace {
        Some(namespace) => namespace == "mcp__pool" && tool.name == name,
        None => ours.contains(&tool.name),
    });
    of_pool
        .or_else(|| tools.iter().find(|it| it.name == name))
        .cloned()
}
