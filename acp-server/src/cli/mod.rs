//! The command line.

mod args;
mod data_dir;
mod demo;
mod doctor;
mod init;
#[cfg_attr(demo_build, path = "no_interactive.rs")]
mod interactive;
mod inventory;
mod json;
mod logging;
mod login;
mod output;
mod permissions;
mod run;
mod serve;
mod session_options;
mod sessions;
mod signals;
mod terminal;
mod turn;
mod typos;

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use self::args::{Args, Command};

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    // An editor starts the bare command too, but never on a terminal.
    if words.len() <= 1 && io::stdin().is_terminal() {
        return Args::command()
            .print_help()
            .map_or_else(fail, |()| ExitCode::SUCCESS);
    }
    let (command, data_dir) = Args::read(&words).unwrap_or_else(|error| error.exit());

    crate::os::heap::share_among_threads();
    crate::os::open_files::raise_limit();
    let runtime = match tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
    {
        Ok(runtime) => runtime,
        Err(error) => return fail(format_args!("cannot start: {error}")),
    };
    let code = runtime.block_on(async {
        match command {
            Command::Serve(args) if args.login => match serve::configure(&args, None) {
                Ok(config) => output::print(async |_| login::login(&config)).await,
                Err(error) => fail(error),
            },
            Command::Serve(args) => serve::serve(args, &data_dir).await,
            Command::Run(args) => run::run(args, &data_dir).await,
            Command::Chat(args) => interactive::chat(args, &data_dir).await,
            Command::Watch => interactive::watch(&data_dir).await,
            Command::Demo => demo::demo().await,
            Command::Init { editor } => {
                output::print(async |out| init::init(editor, &data_dir, out).await).await
            }
            Command::Doctor { config, file } => {
                let file = config.as_deref().or(file.as_deref());
                output::print(async |out| doctor::doctor(file, &data_dir, out).await).await
            }
            Command::Sessions(command) => {
                output::print(async |out| sessions::sessions(command, &data_dir, out).await).await
            }
            Command::Permissions(command) => {
                output::print(async |out| permissions::permissions(command, &data_dir, out)).await
            }
            Command::SandboxProbe { port } => {
                let report = crate::os::sandbox::probe::attempt(port);
                output::print(async |out| Ok(writeln!(out, "{report}")?)).await
            }
            Command::Completions { shell } => {
                output::print(async |out| Ok(out.write_all(completions(shell).as_bytes())?)).await
            }
            Command::McpRelay { socket } => match crate::mcp::bridge::relay(&socket).await {
                Ok(()) => ExitCode::SUCCESS,
                Err(error) => fail(format_args!(
                    "the session is out of reach: {error}; reopen it"
                )),
            },
        }
    });
    crate::workspace::disk::stop_writing();
    // A read of stdin cannot be interrupted, and dropping the runtime would wait for it.
    runtime.shutdown_background();
    code
}

/// Generates the script in memory, because the generator panics if a write fails.
fn completions(shell: Shell) -> String {
    // The generator would offer hidden commands too.
    let all = Args::command();
    let mut shown = clap::Command::new("acp-server")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(
            all.get_subcommands()
                .filter(|command| !command.is_hide_set()),
        );
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut shown, "acp-server", &mut script);
    // For bash, clap_complete 4.6 spells the name's hyphen in two ways, so no command's case matches.
    String::from_utf8_lossy(&script).replace("acp__subcmd__server", "acp__server")
}

fn current_folder() -> Result<PathBuf, String> {
    std::env::current_dir().map_err(|error| format!("cannot use the current folder: {error}"))
}

/// The text, or stdin for `-`. Blocks, which is harmless while nothing else runs.
fn text_or_stdin(text: String) -> Result<String, String> {
    if text != "-" {
        return Ok(text);
    }
    let mut bytes = Vec::new();
    (io::stdin().read_to_end(&mut bytes)).map_err(|error| format!("cannot read stdin: {error}"))?;
    // A piped log or diff is worth sending even if a few of its bytes are not UTF-8.
    Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned())
}

/// Prints an error, and returns the exit code for a failure.
fn fail(error: impl Display) -> ExitCode {
    // With stderr closed, the exit code still reports the failure.
    let _ = writeln!(io::stderr(), "{}", terminal::error_line(&error.to_string()));
    ExitCode::FAILURE
}
