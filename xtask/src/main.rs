//! The command line of `cargo xtask`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xtask::server::{Profile, ServerArgs};

/// Development commands for acp-server.
#[derive(Debug, Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Build the server and print its path
    Server(ServerArgs),
    /// Measure the release build, beside other agents and under load
    Bench(xtask::bench::BenchArgs),
}

fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Bench(args) => xtask::bench::run(&args).map(|()| ExitCode::SUCCESS),
        Task::Server(server) => {
            writeln!(io::stdout(), "{}", server.path(Profile::Debug)?.display())?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
