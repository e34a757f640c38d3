//! `cargo xtask spike`: can an editor show a subagent's own session?
//!
//! This is phase 0 of RFC-0027. A client, simulated or a real Zed, plays one
//! scenario against the real server and leaves evidence. One judge reads the
//! evidence, without knowing which client left it.

mod evidence;
mod judge;
mod probe;
mod report;
mod scenario;
mod simulated;
#[cfg(test)]
mod tests;
mod zed;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use self::judge::Findings;
use self::simulated::Kind;
pub use self::zed::Helper;
use self::zed::Zed;
use crate::server::{Profile, ServerArgs};

/// The flags of `cargo xtask spike`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Also drive this Zed, headless and without a network (Linux only)
    #[arg(long, value_name = "PATH")]
    zed: Option<PathBuf>,
    /// Where Zed's screenshots and logs go [default: target/spike]
    #[arg(long, value_name = "FOLDER", requires = "zed")]
    out: Option<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

/// Prints the report. A No-Go is a finding; only a subagent that stays unseen is a failure.
pub fn run(args: &Args) -> Result<ExitCode> {
    let zed = args.zed.as_deref().map(Zed::find).transpose()?;
    let server = args.server.path(Profile::Debug)?;
    let mut stdout = io::stdout();
    let mut failed = Vec::new();
    write!(stdout, "{}", report::INTRODUCTION)?;

    let mut tell = |client: String, findings: Findings| {
        let section = report::section(&client, &findings);
        if !findings.works() {
            failed.push(client);
        }
        write!(stdout, "{section}")
    };
    for kind in Kind::ALL {
        let client = format!("SIMULATED: {}", kind.description());
        let evidence = simulated::play(kind, &server).with_context(|| client.clone())?;
        tell(client, Findings::of(&evidence))?;
    }
    let mut saved = None;
    if let Some(zed) = zed {
        let out = zed::prepare_output(args.out.as_deref())?;
        let evidence = zed.play(&server, &out)?;
        let client = format!("REAL: Zed {}", evidence.live.client_version());
        tell(client, Findings::of(&evidence))?;
        saved = Some(out);
    }

    write!(stdout, "{}", report::conclusion(&failed, saved.as_deref()))?;
    Ok(ExitCode::from(u8::from(!failed.is_empty())))
}
