//! A model that delegates, stalls and fails at random.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use serde_json::json;
use tests::{
    Finish, Gate, Part, Request, Step, bash, call, disconnect, edit, finish, http_error, raw, read,
    text, thought, truncate, write,
};

use super::{files, pick};

/// The agent names that tasks use. `nobody` is not in the pool.
pub(super) const DELEGATES: [&str; 10] = [
    "worker", "worker", "tester", "explorer", "random", "random2", "team", "relay", "race",
    "nobody",
];

/// A prompt with these words makes an agent do one clean change.
pub(super) const MAKE_CHANGE: &str = "Make a change";

const COMMANDS: [&str; 9] = [
    files::BREAK,
    files::LEAVE_SANDBOX,
    "kill -9 0",
    "echo fine",
    "kill -9 $$",
    "yes | head -c 300000",
    "sleep 60",
    "sleep 60 & exit 1",
    "trap '' TERM; sleep 60 & wait",
];

/// Its reply depends only on the seed and the request, not on the order of the requests.
#[derive(Debug, Clone)]
pub(super) struct ErraticModel {
    seed: u64,
    /// Where replies stall until the user lets them go on.
    gate: Arc<Mutex<Gate>>,
}

impl ErraticModel {
    pub(super) fn new(seed: u64) -> Self {
        let gate = Arc::new(Mutex::new(Gate::closed()));
        Self { seed, gate }
    }

    /// Lets the stalled replies go on. Later ones pass too, until [`Self::stall`].
    pub(super) fn release(&self) {
        self.gate().open();
    }

    /// Releases the stalled replies, and makes later ones stall again.
    pub(super) fn stall(&self) {
        std::mem::replace(&mut *self.gate(), Gate::closed()).open();
    }

    fn gate(&self) -> MutexGuard<'_, Gate> {
        self.gate
            .lock()
            .expect("nothing panics while it holds the lock")
    }

    pub(super) fn reply(&self, request: &Request) -> Vec<Step> {
        let mut hasher = DefaultHasher::new();
        let said = request.user_text();
        // What follows a prompt's first line may hold session ids, which differ in every run.
        let prompt = said.lines().rfind(|line| line.contains('#'));
        (self.seed, prompt, request.parts.len()).hash(&mut hasher);
        request.model.hash(&mut hasher);
        let rng = &mut Rng::with_seed(hasher.finish());

        if prompt.is_some_and(|it| it.starts_with(MAKE_CHANGE)) {
            return match request
                .parts
                .iter()
                .any(|it| matches!(it, Part::Result { .. }))
            {
                true => vec![text("Done.")],
                false => vec![
                    bash(files::MAKE_SET),
                    bash(pick(
                        rng,
                        &[files::BREAK, files::LEAVE_SANDBOX, "true", "true"],
                    )),
                ],
            };
        }
        if rng.u8(..20) == 0 {
            let status = pick(rng, &[400, 401, 429, 500]);
            return vec![http_error(status, &[("retry-after", "0")], "Not\nnow")];
        }
        let mut steps: Vec<_> = (0..rng.u8(..4)).map(|_| speech(rng)).collect();
        if rng.u8(..3) > 0 {
            let children = children_in(request);
            steps.extend((0..rng.u8(1..4)).map(|_| tool_call(rng, &children)));
        }
        if rng.u8(..4) == 0 {
            let stall = self.gate().wait_here();
            steps.insert(rng.usize(..=steps.len()), stall);
        }
        if rng.u8(..8) == 0 {
            steps.insert(rng.usize(..=steps.len()), fault(rng));
        }
        steps
    }
}

fn speech(rng: &mut Rng) -> Step {
    match rng.u8(..40) {
        // Enough to fill the server's outbox while the editor does not read.
        0 => text(&"A long line of text.\n".repeat(5000)),
        1..8 => thought("Hmm. ", "signature"),
        _ => text(pick(
            rng,
            &["Well, ", "Done.\n\n", "```\ncode\n", " ", "é🚀 "],
        )),
    }
}

fn fault(rng: &mut Rng) -> Step {
    match rng.u8(..6) {
        0 => disconnect(),
        1 => truncate(),
        2 => raw("data: {\"broken\n\n"),
        3 => finish(Finish::MaxTokens),
        4 => finish(Finish::Refusal),
        _ => finish(Finish::ToolUse),
    }
}

/// A call of any tool. `children` are the agents and ids of earlier tasks.
fn tool_call(rng: &mut Rng, children: &[(String, String)]) -> Step {
    let (agent, child) = rng.choice(children).cloned().unwrap_or_default();
    let mut task = json!({
        "agent": pick(rng, &DELEGATES),
        "prompt": format!("Task #{}", rng.u32(..)),
        "description": "a task",
        "background": rng.u8(..3) == 0,
        "isolation": pick(rng, &["none", "worktree"]),
    });
    let step = match rng.u8(..36) {
        0..4 if !child.is_empty() => {
            (task["agent"], task["session_id"]) = (agent.into(), child.into());
            call("task", task)
        }
        0..11 => call("task", task),
        11 => call("task_wait", json!({})),
        12 => call("task_wait", json!({"session_ids": [child]})),
        13 => call("task_cancel", json!({"session_id": child})),
        14..16 => read(pick(rng, &["a.txt", "missing"])),
        16..18 => write("b.txt", "new\n"),
        18 => edit("a.txt", "old", "old and new"),
        19..22 => bash(pick(rng, &COMMANDS)),
        24..26 => call(
            "task_send",
            json!({"session_id": child, "message": "Look again"}),
        ),
        26..34 => bash(files::MAKE_SET),
        34 => call("task_apply", json!({"session_id": child})),
        35 => call(
            "bash",
            json!({"command": pick(rng, &COMMANDS), "background": true}),
        ),
        22 => call("no_such_tool", "{}"),
        _ => call("task", pick(rng, &["{\"agent\": ", "[]", "", "{}"])),
    };
    match rng.u8(..10) {
        0 => step.with_id("same"),
        _ => step,
    }
}

/// The agent and the session id of each task that the conversation has started.
fn children_in(request: &Request) -> Vec<(String, String)> {
    let child = |(index, part): (usize, &Part)| {
        let Part::Call { id, arguments, .. } = part else {
            return None;
        };
        let result = request.parts[index..].iter().find_map(|part| match part {
            Part::Result { id: call, text } if call == id => Some(text),
            _ => None,
        })?;
        let child = result.rsplit_once("session_id: ")?.1.lines().next()?;
        Some((arguments["agent"].as_str()?.to_owned(), child.to_owned()))
    };
    request.parts.iter().enumerate().filter_map(child).collect()
}
