//! Stand-ins for editors. They differ only in which sessions they know.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::evidence::{Dropped, Evidence};
use super::probe::{self, Probe};
use super::scenario::{self, PROMPT, SECOND_PROMPT};
use crate::client::Client;
use crate::scratch::Scratch;
use crate::wire::{Line, Sender, Wire};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Takes every session id, as RFC-0027 hoped that Zed would.
    Accepting,
    /// Knows only the sessions that it opened, as Zed 0.226 does.
    ZedLike,
    /// Also knows the sessions that a `subagent_update` announces.
    Native,
}

impl Kind {
    pub(super) const ALL: [Self; 3] = [Self::Accepting, Self::ZedLike, Self::Native];

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Accepting => "a client that accepts unknown sessions",
            Self::ZedLike => "a client that behaves as Zed 0.226 does",
            Self::Native => "a client with the protocol's native subagents",
        }
    }

    /// The session that this client loads for a tool call of a reopened thread.
    fn child_named_in(self, update: &Value) -> Option<&str> {
        let meta = &update["_meta"];
        match self {
            Self::Accepting => meta["subagent_session_info"]["session_id"].as_str(),
            Self::ZedLike => meta["subagent_session_id"].as_str(),
            Self::Native => None,
        }
    }
}

/// Plays the scenario: a turn, then the same thread and another turn in a new process.
pub(super) fn play(kind: Kind, server: &Path) -> Result<Evidence> {
    let scratch = Scratch::new()?;
    let args = scenario::install(&scratch)?;

    let mut first = Editor::start(kind, server, &args, &scratch)?;
    let root = first.open()?;
    first.prompt(&root, PROMPT)?;
    first.client.finish()?;

    // From here on, an error response is evidence and not a reason to stop.
    let mut second = Editor::start(kind, server, &args, &scratch)?;
    second.load(&root)?;
    let updates = second.wire.updates();
    let children = updates.filter_map(|(_, update)| kind.child_named_in(update));
    for child in children.map(str::to_owned).collect::<BTreeSet<_>>() {
        second.load(&child)?;
    }
    let reopening = second.dropped;
    second.prompt(&root, SECOND_PROMPT)?;
    second.client.finish()?;

    Ok(Evidence {
        live: first.wire,
        reopened: second.wire,
        dropped: Dropped {
            live: first.dropped,
            reopening,
        },
    })
}

/// One connection of a simulated client.
struct Editor<'a> {
    kind: Kind,
    scratch: &'a Scratch,
    client: Client,
    probe: Probe,
    wire: Wire,
    known: BTreeSet<String>,
    dropped: usize,
}

impl<'a> Editor<'a> {
    fn start(kind: Kind, server: &Path, args: &[OsString], scratch: &'a Scratch) -> Result<Self> {
        let mut command = scratch.command(server);
        command.args(args).env("ACP_SERVER_LOG", "error");
        let mut editor = Self {
            kind,
            scratch,
            client: Client::start(&mut command, PATIENCE)?,
            probe: Probe::new(scratch.project()),
            wire: Wire::default(),
            known: BTreeSet::new(),
            dropped: 0,
        };
        let mut capabilities = json!({"fs": {"readTextFile": true}});
        if kind == Kind::Native {
            capabilities["subagents"] = json!({});
        }
        let params = json!({"protocolVersion": 1, "clientCapabilities": capabilities});
        editor.request("initialize", params)?;
        Ok(editor)
    }

    fn open(&mut self) -> Result<String> {
        let params = json!({"cwd": self.scratch.project(), "mcpServers": []});
        let response = self.request("session/new", params)?;
        let Some(id) = response["result"]["sessionId"].as_str() else {
            bail!("the server opened no session: {response}");
        };
        self.known.insert(id.to_owned());
        Ok(id.to_owned())
    }

    fn load(&mut self, session: &str) -> Result<Value> {
        self.known.insert(session.to_owned());
        let params = json!({"sessionId": session, "cwd": self.scratch.project(), "mcpServers": []});
        self.request("session/load", params)
    }

    fn prompt(&mut self, session: &str, text: &str) -> Result<Value> {
        let params = json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]});
        self.request("session/prompt", params)
    }

    /// The whole response, be it a result or an error.
    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.wire.0.len();
        self.say(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let request = self.wire.0[id].clone();
        let give_up = Instant::now() + PATIENCE;
        while Instant::now() < give_up {
            let message = self
                .client
                .receive()
                .with_context(|| format!("{method} failed"))?;
            let from = Sender::Server;
            self.hear(Line { from, message });
            if let Some(response) = self.wire.response(&request) {
                return Ok(response.clone());
            }
        }
        bail!("{method} got no response within {PATIENCE:?}")
    }

    fn say(&mut self, message: Value) {
        let from = Sender::Client;
        let line = Line { from, message };
        if !probe::is_answer(&line) {
            self.client.send(&line.message);
        }
        self.probe.after(&line);
        self.wire.0.push(line);
    }

    fn hear(&mut self, line: Line) {
        self.wire.0.push(line.clone());
        let is_known = self.kind == Kind::Accepting || self.known.contains(line.session());
        if let Some(update) = line.update() {
            if !is_known {
                self.dropped += 1;
            } else if self.kind == Kind::Native && update["sessionUpdate"] == "subagent_update" {
                let child = update["sessionId"].as_str();
                self.known.extend(child.map(str::to_owned));
            }
        } else if let (Some(id), Some(_)) = (line.message.get("id"), line.message.get("method")) {
            self.say(match answer(&line, is_known) {
                Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                Err((code, message)) => {
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
                }
            });
        }
        for request in self.probe.after(&line) {
            self.hear(request);
        }
    }
}

/// The result of a request to the client, or an error's code and message.
fn answer(request: &Line, is_known: bool) -> Result<Value, (i32, &'static str)> {
    // ACP gives a client no `session/new` to serve.
    if !request.calls("fs/read_text_file") {
        return Err((-32601, "Method not found"));
    }
    if !is_known {
        return Err((-32603, "Unknown session"));
    }
    let path = request.message["params"]["path"].as_str();
    let content = path.and_then(|path| fs::read_to_string(path).ok());
    let content = content.ok_or((-32002, "Resource not found"))?;
    Ok(json!({"content": content}))
}
