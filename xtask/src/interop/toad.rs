//! Toad, an ACP client for the terminal, driven through tmux.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::expect::{card, check_ran, holds};
use super::fixture::Fixture;
use super::script::PROOF;
use crate::model::Api;
use crate::poll;

pub(super) const SCENARIO: &str = "toad-delegates";

const PACKAGE: &str = "batrachian-toad==0.6.20";
const SCREEN_TIMEOUT: Duration = Duration::from_secs(90);

fn prefix() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/toad")
}

/// Installs Toad, with the Python that it needs and tmux, unless that has been done.
pub(super) fn install() -> Result<()> {
    let (prefix, stamp) = (prefix(), prefix().join("installed"));
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == PACKAGE) {
        return Ok(());
    }
    fs::remove_dir_all(&prefix).ok();
    let mut conda = Command::new("micromamba");
    conda.args([
        "create",
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel=conda-forge",
    ]);
    conda
        .arg("--root-prefix")
        .arg(prefix.with_file_name("mamba"));
    conda
        .arg("--prefix")
        .arg(&prefix)
        .args(["python=3.14", "pip", "tmux"]);
    let mut pip = Command::new(prefix.join("bin/python"));
    pip.args(["-m", "pip", "install", "--quiet", PACKAGE]);
    for mut command in [conda, pip] {
        let program = command.get_program().display().to_string();
        let status = command.stdout(io::stderr()).status();
        let status =
            status.with_context(|| format!("cannot run {program}, which installs Toad"))?;
        ensure!(status.success(), "{program} could not install Toad");
    }
    Ok(fs::write(stamp, PACKAGE)?)
}

/// A tmux server of the scenario's own. Dropping this ends it.
struct Screen<'a>(&'a Fixture);

impl Screen<'_> {
    fn tmux(&self, args: &[&str]) -> Result<String> {
        let mut tmux = self.0.command(prefix().join("bin/tmux"));
        tmux.env("LANG", "C.UTF-8")
            .arg("-S")
            .arg(self.0.scratch.path("tmux"));
        Ok(String::from_utf8_lossy(&tmux.args(args).output()?.stdout).into_owned())
    }

    fn wait_for(&self, text: &str) -> Result<String> {
        let mut shown = String::new();
        let has_come = poll::within(SCREEN_TIMEOUT, || {
            shown = self.tmux(&["capture-pane", "-p"]).unwrap_or_default();
            shown.contains(text)
        });
        ensure!(has_come, "Toad never showed `{text}`:\n{shown}");
        Ok(shown)
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        let _ = self.tmux(&["kill-server"]);
    }
}

/// A subagent asks to run a command, the user allows it in Toad, and Toad's terminal runs it.
pub(super) fn delegates(fixture: &Fixture) -> Result<()> {
    const PROMPT: &str = "Do @TASK:helper/RUN";
    let settings = json!({"statistics": {"allow_collect": false}});
    (fixture.scratch).write("home/.config/toad/toad.json", &settings.to_string())?;
    let (program, args) = fixture.server("lead", "auto")?;
    let words = [program].into_iter().chain(args);
    let line = words
        .map(|word| json!(word).to_string())
        .collect::<Vec<_>>()
        .join(" ");
    let [toad, project] = [prefix().join("bin/toad"), fixture.scratch.workspace()];
    let (toad, project) = (toad.to_string_lossy(), project.to_string_lossy());

    let screen = Screen(fixture);
    screen.tmux(&[
        "new", "-d", "-x", "140", "-y", "50", &toad, "acp", &line, &project,
    ])?;
    screen.wait_for("connected")?;
    // A typed `@` opens Toad's file picker, so the prompt is pasted.
    screen.tmux(&["set-buffer", PROMPT, ";", "paste-buffer", "-p"])?;
    screen.wait_for(PROMPT)?;
    screen.tmux(&["send-keys", "Enter"])?;
    holds("the question", &screen.wait_for("a Allow")?, "↳ helper")?;
    screen.tmux(&["send-keys", "a"])?;
    screen.wait_for("OpenAiChat did TASK")?;
    let has_ended =
        || (fixture.editor_wire()).is_ok_and(|wire| wire.response_to("session/prompt").is_some());
    ensure!(
        poll::within(SCREEN_TIMEOUT, has_ended),
        "the turn never ended"
    );

    check_ran(fixture, Api::OpenAiChat)?;
    let (_, card) = card(&fixture.editor_wire()?, "🚀 `helper")?;
    holds("the card", &card.text(), PROOF)
}
