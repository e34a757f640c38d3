//! An agent under measurement, and the pool and the model that ours is given.

use std::io::{self, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Bench;
use crate::client::Client;
use crate::model::{Api, Model, Request};
use crate::scratch::Scratch;

pub(super) const MODES: [&str; 5] = ["legacy", "inline", "tool_box", "zed", "native"];

const PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Agent {
    pub(super) client: Client,
    /// What `session/new` and `session/load` take.
    pub(super) place: Value,
    pub(super) session: Value,
}

impl Agent {
    /// Starts the program and initializes it.
    pub(super) fn start(command: &mut Command, scratch: &Scratch, mode: &str) -> Result<Self> {
        let mut client = Client::start(command.stderr(Stdio::null()), PATIENCE)?;
        let offer = match mode {
            "native" => json!({"subagents": {}}),
            _ => json!({}),
        };
        let params = json!({"protocolVersion": 1, "clientCapabilities": offer});
        client.request("initialize", params, |_| None)?;
        Ok(Self {
            client,
            place: json!({"cwd": scratch.project(), "mcpServers": []}),
            session: Value::Null,
        })
    }

    pub(super) fn with_session(mut self) -> Result<Self> {
        let opened = self
            .client
            .request("session/new", self.place.clone(), |_| None);
        self.session = opened?["sessionId"].take();
        Ok(self)
    }

    /// A request about the session. `watch` sees the `params` of each update that comes first.
    pub(super) fn call(
        &mut self,
        method: &str,
        mut params: Value,
        mut watch: impl FnMut(&Value),
    ) -> Result<Value> {
        params["sessionId"] = self.session.clone();
        self.client.request(method, params, |message| {
            watch(&message["params"]);
            None
        })
    }

    pub(super) fn prompt(&mut self, watch: impl FnMut(&Value)) -> Result<()> {
        let reason = self.call("session/prompt", go(), watch)?["stopReason"].take();
        ensure!(reason == "end_turn", "the turn ended with {reason}");
        Ok(())
    }

    /// Starts a turn, and gives the request's id.
    pub(super) fn start_prompt(&mut self) -> u64 {
        let mut params = go();
        params["sessionId"] = self.session.clone();
        self.client.send_request("session/prompt", params)
    }

    pub(super) fn cancel(&self) {
        let params = json!({"sessionId": self.session});
        let cancel = json!({"jsonrpc": "2.0", "method": "session/cancel", "params": params});
        self.client.send(&cancel);
    }

    pub(super) fn confirm_cancelled(&mut self, prompt: u64) -> Result<()> {
        let reason = self.client.result_of(prompt, |_| None)?["stopReason"].take();
        ensure!(reason == "cancelled", "the turn ended with {reason}");
        Ok(())
    }
}

fn go() -> Value {
    json!({"prompt": [{"type": "text", "text": "Go"}]})
}

impl Bench {
    /// Our server on a pool of `lead`, `child`, and `process`: another such server, led by `child`.
    pub(super) fn command(&self, scratch: &Scratch, model: &Model, mode: &str) -> Result<Command> {
        self.command_with(scratch, model, mode, |_| ())
    }

    /// The same, with a change to the pool.
    pub(super) fn command_with(
        &self,
        scratch: &Scratch,
        model: &Model,
        mode: &str,
        change: impl FnOnce(&mut Value),
    ) -> Result<Command> {
        let mut pool = json!({
            "default_agent": "lead",
            "pool_server": {"subagent_display_mode": mode},
            "providers": {"mock": {"api": "openai-chat", "base_url": model.url() + "/v1"}},
            "limits": {"max_concurrent": 1000, "max_per_turn": 1000},
            "agents": {
                "lead": {"model": "mock:lead"},
                "child": {"model": "mock:child"},
                "process": {
                    "type": "acp",
                    "command": self.server,
                    "args": ["serve", "--agent", "child"],
                    "permission": "allow",
                },
            },
        });
        change(&mut pool);
        scratch.write("home/.config/acp-server/agents.yml", &pool.to_string())?;
        Ok(scratch.command(&self.server))
    }

    /// Starts that server and opens a session.
    pub(super) fn open(&self, scratch: &Scratch, model: &Model, mode: &str) -> Result<Agent> {
        Agent::start(&mut self.command(scratch, model, mode)?, scratch, mode)?.with_session()
    }
}

/// A model whose `lead` gives `count` tasks to `agent` in each turn, and then says that it is done.
pub(super) fn delegating(
    agent: &str,
    count: usize,
    child: impl Fn(&Request, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<Model> {
    let task = |n| json!({"agent": agent, "prompt": "Work", "description": format!("Task {n}")});
    let tasks = Api::chat_calls("task", (0..count).map(task));
    let done = Api::Chat.answer(&["Done.".to_owned()]);
    Model::serve(
        move |request, socket| match request.body["model"].as_str() {
            // With no tools, it is being asked for a summary.
            Some("lead") if follows_tools(request) || request.body["tools"][0].is_null() => {
                socket.write_all(done.as_bytes())
            }
            Some("lead") => socket.write_all(tasks.as_bytes()),
            _ => child(request, socket),
        },
    )
}

pub(super) fn follows_tools(request: &Request) -> bool {
    let last = request.body["messages"].as_array().and_then(|it| it.last());
    last.is_some_and(|message| message["role"] == "tool")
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
