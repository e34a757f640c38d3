//! Plays the scenario in a real Zed.
//!
//! All of it runs in new Linux namespaces, under a second copy of this program.
//! The network namespace has only loopback. That copy is the first process of
//! the PID namespace, so when it exits, the kernel ends whatever it started.

mod desktop;
mod needs;
mod settings;
mod steps;
mod tap;

use std::ffi::OsString;
use std::io::Read;
use std::path::{self, Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::evidence::Evidence;
use super::scenario;
use crate::isolation;
use crate::scratch::Scratch;

const WIRE: &str = "wire.jsonl";
const ZED_LOG: &str = "zed.log";
/// What the X server and the window manager print.
const DESKTOP_LOG: &str = "desktop.log";

/// The parts of the spike that run as processes of their own.
#[derive(Debug, clap::Subcommand)]
pub enum Helper {
    /// Inside the namespaces: starts Zed and drives it
    #[command(hide = true)]
    SpikeDrive {
        /// The editor's binary
        zed: PathBuf,
        /// The scratch folder
        scratch: PathBuf,
        /// The folder for screenshots and logs
        out: PathBuf,
    },
    /// Between Zed and the server: records the wire
    #[command(hide = true)]
    SpikeTap {
        /// The file to append to
        wire: PathBuf,
        /// The folder that Zed has open
        project: PathBuf,
        /// The server
        program: PathBuf,
        /// Its arguments
        #[arg(last = true)]
        args: Vec<OsString>,
    },
}

impl Helper {
    /// Runs that part.
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::SpikeDrive { zed, scratch, out } => {
                steps::drive(&zed, &scratch, &out).map(|()| ExitCode::SUCCESS)
            }
            Self::SpikeTap {
                wire,
                project,
                program,
                args,
            } => tap::relay(&wire, project, &program, &args),
        }
    }
}

/// A Zed on a machine that has all it takes to drive it.
#[derive(Debug)]
pub(super) struct Zed {
    editor: PathBuf,
}

impl Zed {
    pub(super) fn find(path: &Path) -> Result<Self> {
        let editor = needs::editor(path)?;
        needs::check_tools()?;
        Ok(Self { editor })
    }

    pub(super) fn play(&self, server: &Path, out: &Path) -> Result<Evidence> {
        let scratch = Scratch::new()?;
        let this = env::current_exe()?;
        let mut agent: Vec<OsString> = vec![
            "spike-tap".into(),
            out.join(WIRE).into(),
            scratch.workspace().into(),
            server.into(),
            "--".into(),
        ];
        agent.extend(scenario::install(&scratch)?);
        settings::install(&scratch, &this, &agent)?;

        let mut driver = scratch
            .command("unshare")
            .args(isolation::NO_NETWORK)
            .args(["--pid", "--mount-proc", "--fork", "--kill-child"])
            .arg(&this)
            .arg("spike-drive")
            .args([&self.editor, &scratch.path(""), out])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start unshare")?;
        // The driver exits when this closes, which it does however this process dies.
        let _lifeline = driver.stdin.take();
        let mut dropped = String::new();
        let mut stdout = driver.stdout.take().context("stdout is not a pipe")?;
        stdout.read_to_string(&mut dropped)?;
        let status = driver.wait()?;

        fs::write(out.join(ZED_LOG), settings::log(&scratch.path("")))?;
        ensure!(
            out.join(DESKTOP_LOG).exists(),
            "cannot isolate Zed: this system must allow user, network and PID namespaces"
        );
        ensure!(
            status.success(),
            "Zed did not finish the scenario; see {}",
            out.display()
        );
        let wires = crate::tap::read(&out.join(WIRE));
        let first_to_call = |method| {
            tap::first_to_call(&wires, method)
                .cloned()
                .unwrap_or_default()
        };
        Ok(Evidence {
            live: first_to_call("session/prompt"),
            reopened: first_to_call("session/load"),
            dropped: serde_json::from_str(&dropped)?,
        })
    }
}

/// Makes the folder, and removes an earlier run's files from it but no others.
pub(super) fn prepare_output(named: Option<&Path>) -> Result<PathBuf> {
    let default = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/spike");
    let out = path::absolute(named.unwrap_or(&default))?;
    fs::create_dir_all(&out).with_context(|| format!("cannot make {}", out.display()))?;
    for name in [WIRE, ZED_LOG, DESKTOP_LOG]
        .iter()
        .chain(&steps::SCREENSHOTS)
    {
        fs::remove_file(out.join(name)).ok();
    }
    let wire = out.join(WIRE);
    fs::write(&wire, "").with_context(|| format!("cannot write {}", wire.display()))?;
    Ok(out)
}
