//! The command line of `cargo xtask`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::server::ServerArgs;
use crate::{bench, interop, spike, start_order};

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
    /// List the code that runs at the start, for the linker. Needs valgrind
    StartOrder(ServerArgs),
}

fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Bench(args) => bench::run(&args).map(|()| ExitCode::SUCCESS),
        Task::Interop(args) => interop::run(&args),
        Task::InteropTap(tap) => tap.run(),
        Task::Spike(args) => spike::run(&args),
        Task::SpikeHelper(helper) => helper.run(),
        Task::StartOrder(server) => start_order::run(&server).map(|()| ExitCode::SUCCESS),
    }
}

/// Runs the command that the arguments name.
pub fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
