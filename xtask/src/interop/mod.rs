//! `cargo xtask interop`: the server with other vendors' agents and clients.
//!
//! Only the model is a mock. Each scenario has a new fixture, which checks
//! afterwards what must hold for all of them.

mod changes;
mod control;
mod expect;
mod fixture;
mod hosts;
mod scenarios;
mod schema;
mod script;
mod toad;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::fixture::Fixture;
use crate::hosts::Cluster;
use crate::monitor::Deadline;
use crate::peers::PackageArgs;
use crate::server::{Profile, ServerArgs};
use crate::{isolation, tap};

/// The longest wait for one step. A loaded machine is several times slower than an idle one.
const STEP_TIMEOUT: Duration = Duration::from_secs(300);

/// The flags of `cargo xtask interop`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Run only the scenarios whose name holds this text
    filter: Option<String>,
    /// Keep the logs of the scenarios that pass, too
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    packages: PackageArgs,
}

/// Runs a program, and records its wire
#[derive(Debug, clap::Args)]
pub struct Tap {
    /// The file to append to
    wire: PathBuf,
    /// The program
    program: PathBuf,
    /// Its arguments
    #[arg(last = true)]
    args: Vec<OsString>,
}

impl Tap {
    /// Relays until the program stops.
    pub fn run(self) -> Result<ExitCode> {
        tap::relay(
            tap::Recorder::open(&self.wire, ())?,
            &self.program,
            &self.args,
        )
    }
}

/// Prints a line for each scenario, and fails if one does.
pub fn run(args: &Args) -> Result<ExitCode> {
    let filter = args.filter.as_deref().unwrap_or_default();
    let mut chosen = scenarios::ALL.to_vec();
    chosen.retain(|(name, _)| name.contains(filter));
    ensure!(
        !chosen.is_empty(),
        "no scenario's name holds `{filter}`; they are {}",
        scenarios::ALL.map(|(name, _)| name).join(", ")
    );
    let packages = args.packages.folder()?;
    if chosen.iter().any(|(name, _)| *name == toad::SCENARIO) {
        toad::install()?;
    }
    let wants_cluster = chosen.iter().any(|(name, _)| *name == hosts::KUBERNETES);
    let obstacle = wants_cluster.then(Cluster::obstacle).flatten();
    if wants_cluster && obstacle.is_none() {
        Cluster::install()?;
    }
    let server = args.server.path(Profile::Debug)?;
    isolation::enter()?;
    let obstacle =
        obstacle.or((!isolation::is_inside()).then(|| "it needs a network namespace".to_owned()));
    if let Some(why) = obstacle.filter(|_| wants_cluster) {
        writeln!(io::stdout(), "SKIPPED {:22} {why}", hosts::KUBERNETES)?;
        chosen.retain(|(name, _)| *name != hosts::KUBERNETES);
    }
    let _deadline = Deadline::of(STEP_TIMEOUT);
    schema::check_itself(&packages)?;

    let all_logs = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/interop");
    let (mut stdout, mut failed) = (io::stdout(), 0);
    for (name, scenario) in &chosen {
        let (began, logs) = (Instant::now(), all_logs.join(name));
        let outcome = Fixture::new(&server, &packages, &logs)?.run(*scenario);
        let seconds = began.elapsed().as_secs_f64();
        match outcome {
            Ok(count) => {
                writeln!(
                    stdout,
                    "ok      {name:22} {seconds:5.1} s  {count} messages fit the schema"
                )?;
                if !args.keep {
                    std::fs::remove_dir_all(&logs)?;
                }
            }
            Err(error) => {
                failed += 1;
                let logs = logs.display();
                writeln!(
                    stdout,
                    "FAILED  {name:22} {seconds:5.1} s  {error:#}; see {logs}"
                )?;
            }
        }
    }
    writeln!(
        stdout,
        "interop: {} passed, {failed} failed",
        chosen.len() - failed
    )?;
    Ok(ExitCode::from(u8::from(failed > 0)))
}
