//! The pool and the model that the server is measured with.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::Bench;
use crate::editor::{Capability, Editor, Session};
use crate::model::step::{Step, call, text};
use crate::model::{Api, MockModel, Part, Request, pre_encoded};
use crate::scratch::Scratch;

pub(super) const MODES: [&str; 5] = ["legacy", "inline", "tool_box", "zed", "native"];
/// The server's limit.
const CALLS_IN_A_REPLY: usize = 1000;

/// Runs a turn. `see` gets the `params` of each update.
pub(super) fn run_turn(session: &Session, see: impl FnMut(&Value)) {
    session.prompt("Go").watch(see).finish();
}

impl Bench {
    /// Our server on a pool of `lead`, `child`, and `process`: another such server, led by `child`.
    pub(super) fn command(
        &self,
        scratch: &Scratch,
        model: &MockModel,
        mode: &str,
        change: impl FnOnce(&mut Value),
    ) -> Result<Command> {
        let mut pool = json!({
            "default_agent": "lead",
            "pool_server": {"subagent_display_mode": mode},
            "providers": {"mock": model.provider()},
            "limits": {"max_concurrent": 1000, "max_per_turn": 1000},
            "agents": {
                "lead": {"model": "mock:lead"},
                "child": {"model": "mock:child"},
                "process": {
                    "type": "acp",
                    "command": self.server,
                    "args": ["serve", "--agent", "child"],
                    "env": {MockModel::KEY_VARIABLE: MockModel::KEY},
                    "permission": "allow",
                },
            },
        });
        change(&mut pool);
        scratch.write("home/.config/acp-server/agents.yml", &pool.to_string())?;
        Ok(scratch.command(&self.server))
    }

    /// Starts that server.
    pub(super) fn start(&self, scratch: &Scratch, model: &MockModel, mode: &str) -> Result<Editor> {
        let mut command = self.command(scratch, model, mode, |_| ())?;
        Ok(Editor::start_for_benchmark(
            &mut command,
            Capability::needed_by(mode),
        ))
    }

    /// Starts that server, and has it store `count` sessions of one turn.
    pub(super) fn store_sessions(
        &self,
        scratch: &Scratch,
        model: &MockModel,
        count: usize,
    ) -> Result<Editor> {
        let editor = self.start(scratch, model, "native")?;
        for _ in 0..count {
            let session = editor.new_session(&scratch.workspace());
            run_turn(&session, |_| ());
            session.close().result();
        }
        Ok(editor)
    }

    /// Starts that server and opens a session.
    pub(super) fn open(
        &self,
        scratch: &Scratch,
        model: &MockModel,
        mode: &str,
    ) -> Result<(Editor, Session)> {
        let editor = self.start(scratch, model, mode)?;
        let session = editor.new_session(&scratch.workspace());
        Ok((editor, session))
    }
}

/// A model whose `lead` gives `count` tasks to `agent` in each turn, and then says that it is done.
pub(super) fn delegating(
    agent: &str,
    count: usize,
    child: impl Fn(&Request) -> Vec<Step> + Send + Sync + 'static,
) -> MockModel {
    let task = |n| json!({"agent": agent, "prompt": format!("Work {n}"), "description": format!("Task {n}")});
    let calls = Vec::from_iter((0..count).map(|n| call("task", task(n))));
    let encode = |it: &[Step]| pre_encoded(Api::OpenAiChat, it.to_vec());
    let replies = Vec::from_iter(calls.chunks(CALLS_IN_A_REPLY).map(encode));
    MockModel::unscripted(Api::OpenAiChat, move |request| {
        let reply = match request.model.as_str() {
            // With no tools, it is being asked for a summary.
            "lead" if request.tools().next().is_none() => None,
            "lead" if follows_tools(request) => {
                replies.get(results_in(request).div_ceil(CALLS_IN_A_REPLY))
            }
            "lead" => replies.first(),
            _ => return child(request),
        };
        vec![reply.cloned().unwrap_or_else(|| text("Done."))]
    })
}

/// A model whose `lead` delegates to `children` in each turn, which each answer with `deltas`.
pub(super) fn talking(children: usize, deltas: usize) -> MockModel {
    let answer = numbered_answer(Api::OpenAiChat, deltas);
    delegating("child", children, move |_| vec![answer.clone()])
}

pub(super) fn follows_tools(request: &Request) -> bool {
    matches!(request.parts.last(), Some(Part::Result { .. }))
}

pub(super) fn results_in(request: &Request) -> usize {
    let is_result = |it: &&Part| matches!(it, Part::Result { .. });
    request.parts.iter().filter(is_result).count()
}

/// A whole reply of [`numbered`] deltas.
pub(super) fn numbered_answer(api: Api, count: usize) -> Step {
    pre_encoded(api, numbered(count).iter().map(|it| text(it)))
}

/// Deltas that differ, so that none can be lost or moved unseen. Every tenth ends a line.
pub(super) fn numbered(count: usize) -> Vec<String> {
    let gap = |n| if n % 10 == 9 { '\n' } else { ' ' };
    (0..count).map(|n| format!("w{n:06}{}", gap(n))).collect()
}

/// The text of an update, if it is a piece of an agent's message.
pub(super) fn said(params: &Value) -> Option<&str> {
    let update = &params["update"];
    let text = update["content"]["text"].as_str();
    text.filter(|_| update["sessionUpdate"] == "agent_message_chunk")
}
