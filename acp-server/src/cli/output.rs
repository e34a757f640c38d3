//! Stdout and the exit code of the commands that only print.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use session_manager::StoreError;

pub(super) type Stdout = BufWriter<StdoutLock<'static>>;

pub(super) type Result<T = (), E = CommandError> = std::result::Result<T, E>;

/// Why a command could not finish.
#[derive(Debug, thiserror::Error)]
pub(super) enum CommandError {
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Change(#[from] crate::changes::ChangeError),
    #[error("{0}")]
    Other(String),
}

impl From<String> for CommandError {
    fn from(message: String) -> Self {
        Self::Other(message)
    }
}

/// Runs a command. A closed pipe, as with `| head`, is not a failure.
pub(super) async fn print(command: impl AsyncFnOnce(&mut Stdout) -> Result) -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    let ended = command(&mut out).await;
    match ended.and(out.flush().map_err(CommandError::from)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(CommandError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(failure) => super::fail(failure),
    }
}

/// Prints a message for the user on stderr.
pub(super) fn print_note(message: &str) {
    // The command still works if stderr is closed.
    let _ = writeln!(
        io::stderr(),
        "{}",
        super::terminal::text::printable(message)
    );
}
