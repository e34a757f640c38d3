//! The command line of `cargo xtask`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser};
use xtask::peers::PackageArgs;
use xtask::server::{Profile, ServerArgs};
use xtask::{bench, interop, isolation, spike};

/// Development commands for acp-server.
#[derive(Debug, Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Measure the release build, beside other agents and under load
    Bench(bench::BenchArgs),
    /// Run real agents and a real client against the server, and validate the wire
    Interop(interop::Args),
    #[command(hide = true)]
    InteropTap(interop::Tap),
    /// Check whether an editor can show a subagent's own session
    Spike(spike::Args),
    #[command(flatten)]
    SpikeHelper(spike::Helper),
}

fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Bench(args) => {
            fetch_for_bench()?;
            isolation::enter()?;
            bench::run(&args).map(|()| ExitCode::SUCCESS)
        }
        Task::Interop(args) => interop::run(&args),
        Task::InteropTap(tap) => tap.run(),
        Task::Spike(args) => spike::run(&args),
        Task::SpikeHelper(helper) => helper.run(),
    }
}

/// Builds and installs what `bench` will ask for, while there is a network.
fn fetch_for_bench() -> Result<()> {
    let matches = Task::command().get_matches();
    let (_, flags) = matches.subcommand().context("no command")?;
    ServerArgs::from_arg_matches(flags)?.path(Profile::Release)?;
    let parts = flags.get_raw("parts");
    if parts.is_none_or(|mut parts| parts.any(|it| it == "peers")) {
        PackageArgs::from_arg_matches(flags)?.folder()?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
