//! What a scenario runs in: a scratch home, a model, a pool, and a tap on every wire.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::script::Script;
use super::{expect, schema};
use crate::editor::{Capability, Editor};
use crate::model::{Api, MockModel};
use crate::monitor::catch_failure;
use crate::peers::Peer;
use crate::scratch::Scratch;
use crate::wire::{Sender, Wire};
use crate::{leftovers, tap};

/// What the wire between the editor and the server is recorded as.
const EDITOR: &str = "editor";
const POOL: &str = "home/.config/acp-server/agents.yml";

pub(super) struct Fixture {
    pub(super) scratch: Scratch,
    pub(super) script: Script,
    pub(super) packages: PathBuf,
    models: Vec<MockModel>,
    server: PathBuf,
    logs: PathBuf,
}

impl Fixture {
    /// The pool has the model agents `lead` and `helper`, and each peer under its name.
    pub(super) fn new(server: &Path, packages: &Path, logs: &Path) -> Result<Self> {
        fs::remove_dir_all(logs).ok();
        fs::create_dir_all(logs).with_context(|| format!("cannot make {}", logs.display()))?;
        let mut fixture = Self {
            scratch: Scratch::new()?,
            script: Script::new(),
            packages: packages.to_owned(),
            models: Vec::new(),
            server: server.to_owned(),
            logs: logs.to_owned(),
        };
        fs::create_dir(fixture.scratch.path("tmp"))?;
        let mut agents =
            json!({"lead": {"model": "mock:lead"}, "helper": {"model": "mock:helper"}});
        for peer in Peer::ALL {
            agents[peer.name()] = fixture.agent(peer)?;
        }
        let model = fixture
            .models
            .push_mut(fixture.script.model(Api::OpenAiChat));
        let pool = json!({
            "default_agent": "lead",
            "providers": {"mock": model.provider()},
            "agents": agents,
            "teams": {"best": {"mode": "race", "members": ["helper", Peer::Claude.name(), Peer::Codex.name()]}},
            "projects": {fixture.scratch.workspace().display().to_string(): {"check": "sh check.sh"}},
        });
        fixture.scratch.write(POOL, &pool.to_string())?;
        Ok(fixture)
    }

    pub(super) fn change_pool(&self, change: impl FnOnce(&mut Value)) -> Result<()> {
        let mut pool = serde_json::from_slice(&fs::read(self.scratch.path(POOL))?)?;
        change(&mut pool);
        self.scratch.write(POOL, &pool.to_string()).map(drop)
    }

    fn agent(&mut self, peer: Peer) -> Result<Value> {
        let model = self.models.push_mut(self.script.model(peer.api()));
        let launch = peer.prepare(&self.packages, &self.scratch, model)?;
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

    /// A program in the scratch home, whose stderr joins the logs.
    pub(super) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.scratch.command("sh");
        command.args(["-c", r#"exec "$@" 2>>"$0""#]);
        command
            .arg(self.logs.join("stderr.log"))
            .arg(program.as_ref());
        command.env("TMPDIR", self.scratch.path("tmp"));
        command
    }

    /// Starts the server, for an editor that allows everything and whose terminals exit at once.
    pub(super) fn editor(&self, lead: &str, mode: &str) -> Result<Editor> {
        let (program, args) = self.server(lead, mode)?;
        let offer = [
            &[Capability::Fs, Capability::Terminal],
            Capability::needed_by(mode),
        ]
        .concat();
        let editor = Editor::start(self.command(program).args(args), &offer);
        editor.allow_all();
        editor.set_terminal_outcome("", 0);
        Ok(editor)
    }

    /// Starts the server, for an editor that allows everything and leaves files and commands to it.
    pub(super) fn plain_editor(&self) -> Result<Editor> {
        let (program, args) = self.server("lead", "tool_box")?;
        let editor = Editor::start(self.command(program).args(args), &[]);
        editor.allow_all();
        Ok(editor)
    }

    /// As [`Self::plain_editor`], for a server that is to be killed. Its wire is not recorded.
    pub(super) fn untapped_editor(&self) -> Editor {
        let args = ["serve", "--subagent-display-mode", "inline"];
        let editor = Editor::start(self.command(&self.server).args(args), &[]);
        editor.allow_all();
        editor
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
    pub(super) fn run(self, scenario: fn(&Self) -> Result<()>) -> Result<usize> {
        let outcome = catch_failure(|| scenario(&self)).flatten();
        let left = leftovers::end(&self.scratch);
        let requests = self.script.requests().into_iter();
        let requests: String = requests.map(|it| it.body.to_string() + "\n").collect();
        fs::write(self.logs.join("model.jsonl"), requests)?;
        let faults: Vec<_> = self
            .models
            .iter()
            .flat_map(MockModel::take_faults)
            .collect();
        ensure!(faults.is_empty(), "the model refused requests: {faults:?}");
        outcome?;
        ensure!(left.is_empty(), "processes were left: {left:?}");

        for wire in self.wires(EDITOR) {
            for (_, row) in expect::rows(&wire)? {
                ensure!(row.has_ended(), "`{}` never finished", row.title);
            }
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
