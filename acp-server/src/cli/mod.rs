//! The command line.

mod args;
mod data_dir;
mod demo;
mod logging;
mod run;
mod serve;
mod signals;
mod terminal;
mod turn;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Args, Command};

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    // An editor starts the bare command too, but never on a terminal.
    if std::env::args_os().len() <= 1 && io::stdin().is_terminal() {
        return Args::command()
            .print_help()
            .map_or_else(fail, |()| ExitCode::SUCCESS);
    }
    let command = Args::parse().into_command();

    let runtime = match tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
    {
        Ok(runtime) => runtime,
        Err(error) => return fail(format_args!("cannot start: {error}")),
    };
    let code = runtime.block_on(async {
        match command {
            Command::Serve(args) => serve::serve(args).await,
            Command::Run(args) => run::run(args).await,
            Command::Demo => demo::demo().await,
            Command::McpRelay { socket } => match crate::mcp::bridge::relay(&socket).await {
                Ok(()) => ExitCode::SUCCESS,
                Err(error) => fail(format_args!(
                    "the session is out of reach: {error}; reopen it"
                )),
            },
        }
    });
    // A read of stdin cannot be interrupted, and dropping the runtime would wait for it.
    runtime.shutdown_background();
    code
}

/// Tells the user why the command ends.
fn fail(error: impl Display) -> ExitCode {
    // With stderr closed, the exit code is all that is left to tell.
    let _ = writeln!(io::stderr(), "{}", terminal::error_line(&error.to_string()));
    ExitCode::FAILURE
}
