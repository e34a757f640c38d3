//! What a scenario runs in: a scratch home, a model, a pool, and a tap on every wire.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::script::Script;
use super::{leftovers, schema, shown};
use crate::model::Model;
use crate::peers::Peer;
use crate::scratch::Scratch;
use crate::tap;
use crate::wire::{Sender, Wire};

/// What the wire between the editor and the server is recorded as.
const EDITOR: &str = "editor";

pub(super) struct Rig {
    pub(super) scratch: Scratch,
    pub(super) script: Arc<Script>,
    pub(super) packages: PathBuf,
    server: PathBuf,
    logs: PathBuf,
}

impl Rig {
    /// The pool has the model agents `lead` and `helper`, and each peer under its name.
    pub(super) fn new(server: &Path, packages: &Path, logs: &Path) -> Result<Self> {
        fs::remove_dir_all(logs).ok();
        fs::create_dir_all(logs).with_context(|| format!("cannot make {}", logs.display()))?;
        let rig = Self {
            scratch: Scratch::new()?,
            script: Arc::default(),
            packages: packages.to_owned(),
            server: server.to_owned(),
            logs: logs.to_owned(),
        };
        fs::create_dir(rig.scratch.path("tmp"))?;
        let script = Arc::clone(&rig.script);
        let model = Model::serve(move |request, socket| {
            socket.write_all(script.reply(request).as_bytes())
        })?;

        let mut agents =
            json!({"lead": {"model": "mock:lead"}, "helper": {"model": "mock:helper"}});
        for peer in Peer::ALL {
            agents[peer.name()] = rig.agent(peer, &model)?;
        }
        let pool = json!({
            "default_agent": "lead",
            "providers": {"mock": {"api": "openai-chat", "base_url": model.url() + "/v1"}},
            "agents": agents,
        });
        rig.scratch
            .write("home/.config/acp-server/agents.yml", &pool.to_string())?;
        Ok(rig)
    }

    fn agent(&self, peer: Peer, model: &Model) -> Result<Value> {
        let launch = peer.prepare(&self.packages, &self.scratch, &model.url())?;
        let (command, args) = self.tapped(peer.name(), &launch.program, &launch.args)?;
        let env = launch
            .env
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value.into()));
        Ok(json!({"type": "acp", "command": command, "args": args, "env": Map::from_iter(env)}))
    }

    /// The program and the arguments that start the server behind its tap.
    pub(super) fn server(&self, lead: &str, mode: &str) -> Result<(String, Vec<String>)> {
        let args = ["serve", "--agent", lead, "--subagent-display-mode", mode];
        self.tapped(EDITOR, &self.server, &args)
    }

    fn tapped(&self, name: &str, program: &Path, args: &[&str]) -> Result<(String, Vec<String>)> {
        let text = |path: &Path| path.display().to_string();
        let tap = [
            "interop-tap",
            &text(&self.wire_file(name)),
            &text(program),
            "--",
        ];
        let args = tap.iter().chain(args).map(|it| (*it).to_owned());
        Ok((text(&env::current_exe()?), args.collect()))
    }

    /// A program in the scratch home, whose complaints join the logs.
    pub(super) fn command(&self, program: impl AsRef<Path>) -> Result<Command> {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.logs.join("stderr.log"))?;
        let mut command = self.scratch.command(program.as_ref());
        command.env("TMPDIR", self.scratch.path("tmp")).stderr(log);
        Ok(command)
    }

    /// The editor's connection to the latest server process.
    pub(super) fn editor_wire(&self) -> Result<Wire> {
        self.wires(EDITOR).pop().context("the server never started")
    }

    /// The server's connection to the peer's latest process.
    pub(super) fn peer_wire(&self, peer: Peer) -> Result<Wire> {
        let wire = self.wires(peer.name()).pop();
        wire.with_context(|| format!("{} never started", peer.name()))
    }

    fn wires(&self, name: &str) -> Vec<Wire> {
        tap::read(&self.wire_file(name))
    }

    fn wire_file(&self, name: &str) -> PathBuf {
        self.logs.join(format!("{name}.jsonl"))
    }

    /// Runs a scenario and the checks that all share. Gives the number of messages validated.
    pub(super) fn play(self, scenario: fn(&Self) -> Result<()>) -> Result<usize> {
        let outcome = scenario(&self);
        let left = leftovers::end(&self.scratch);
        let requests = self.script.requests().into_iter();
        let requests: String = requests.map(|it| it.body.to_string() + "\n").collect();
        fs::write(self.logs.join("model.jsonl"), requests)?;
        outcome?;
        ensure!(left.is_empty(), "processes were left: {left:?}");

        for call in self.wires(EDITOR).iter().flat_map(shown::calls) {
            ensure!(call.is_finished(), "`{}` never finished", call.title);
        }
        let as_client = Peer::ALL.map(|peer| (peer.name(), Sender::Client));
        let mut sent = Vec::new();
        for (name, us) in iter::once((EDITOR, Sender::Server)).chain(as_client) {
            for wire in self.wires(name) {
                sent.extend(schema::sent_by(us, &wire));
            }
        }
        schema::validate(&self.packages, &sent)?;
        Ok(sent.len())
    }
}
