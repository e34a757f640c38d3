//! `cargo xtask bench`: the release build beside its peers, and under load. Linux only.
//!
//! A missed target is reported, since it depends on the machine. Lost output is an error.

mod copies;
mod hosts;
mod job;
mod load;
mod peers;
mod pool;
mod process;
mod relay;
mod sandbox;
mod scaling;
mod size;
mod storage;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

pub(crate) use self::peers::{add_skill, built_in_pool};
use crate::isolation;
use crate::monitor::Deadline;
use crate::peers::PackageArgs;
use crate::server::{self, Profile, ServerArgs};

/// The flags of `cargo xtask bench`.
#[derive(Debug, clap::Args)]
pub struct BenchArgs {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// How many runs each median is of
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Use this binary of the first release in place of building one
    #[arg(long, value_name = "PATH")]
    first_release: Option<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    packages: PackageArgs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Start-up, memory, relay and the first request, beside the first release and other agents
    Peers,
    /// Many subagents, an editor that stops reading, a cancel, and 1,000 turns
    Load,
    /// Ten times the work, in each display mode
    Scaling,
    /// Loading a long session, and listing many
    Storage,
    /// Copies and snapshots of 20,000 files, and a second build in a copy
    Copies,
    /// What the sandbox adds to a command
    Sandbox,
    /// A command over ssh, after an edit among 20,000 files
    Hosts,
    /// Eight isolated workers on 20,000 files, from the prompt to the last landing
    Job,
    /// 2,000 children, a session of 100 MB, 200,000 files and 10,000 sessions
    Size,
}

/// What every part works with.
struct Bench {
    server: PathBuf,
    runs: u8,
}

/// Runs the parts and prints their figures as Markdown tables.
pub fn run(args: &BenchArgs) -> Result<()> {
    let bench = Bench {
        server: args.server.path(Profile::Release)?,
        runs: args.runs,
    };
    let wants = |part| args.parts.is_empty() || args.parts.contains(&part);
    let others = wants(Part::Peers).then(|| {
        let named = args
            .first_release
            .as_ref()
            .map(|it| Ok(std::path::absolute(it)?));
        anyhow::Ok((
            args.packages.folder()?,
            named.unwrap_or_else(server::build_first_release)?,
        ))
    });
    let others = others.transpose()?;
    isolation::enter()?;
    let _deadline = Deadline::long();
    if let Some((packages, first_release)) = others {
        peers::run(&bench, &packages, &first_release)?;
    }
    for (part, run) in [
        (Part::Load, load::run as fn(&Bench) -> Result<()>),
        (Part::Scaling, scaling::run),
        (Part::Storage, storage::run),
        (Part::Copies, copies::run),
        (Part::Sandbox, sandbox::run),
        (Part::Hosts, hosts::run),
        (Part::Job, job::run),
        (Part::Size, size::run),
    ] {
        if wants(part) {
            run(&bench)?;
        }
    }
    Ok(())
}

impl Bench {
    /// The median of each of the figures that `measure` gives.
    fn medians<const N: usize>(
        &self,
        mut measure: impl FnMut() -> Result<[f64; N]>,
    ) -> Result<[f64; N]> {
        let runs: Vec<_> = (0..self.runs).map(|_| measure()).collect::<Result<_>>()?;
        Ok(std::array::from_fn(|figure| {
            quantile(runs.iter().map(|run| run[figure]).collect(), 0.5)
        }))
    }
}

/// The smallest value that at least `share` of the values do not exceed.
fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let rank = (values.len() as f64 * share).ceil() as usize;
    values[rank.saturating_sub(1)]
}

fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

fn heading(cells: &[&str]) -> Result<()> {
    writeln!(io::stdout())?;
    row(cells)?;
    Ok(writeln!(io::stdout(), "{}|", "|---".repeat(cells.len()))?)
}

fn row(cells: &[&str]) -> Result<()> {
    Ok(writeln!(io::stdout(), "| {} |", cells.join(" | "))?)
}

/// The target, marked if it was missed.
fn against_target(target: &str, is_met: bool) -> String {
    format!("{target}: {}", if is_met { "met" } else { "**MISSED**" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_is_one_of_the_values() {
        assert_eq!(quantile(vec![3.0, 1.0, 2.0], 0.5), 2.0);
        assert_eq!(quantile((1..=500).map(f64::from).collect(), 0.99), 495.0);
    }
}
