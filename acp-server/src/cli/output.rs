//! Stdout and the exit code of the commands that print and end.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use session_manager::StoreError;

pub(super) type Output = BufWriter<StdoutLock<'static>>;

pub(super) type Result<T = ()> = std::result::Result<T, Failure>;

/// Why a command could not finish.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Other(String),
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Other(message)
    }
}

/// Runs a command. A reader that leaves early, as `head` does, is no failure.
pub(super) async fn print(command: impl AsyncFnOnce(&mut Output) -> Result) -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    let ended = command(&mut out).await;
    match ended.and(out.flush().map_err(Failure::from)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(failure) => super::fail(failure),
    }
}

/// Says something that is no part of the output.
pub(super) fn remark(message: &str) {
    // The command is of use without it.
    let _ = writeln!(
        io::stderr(),
        "{}",
        super::terminal::text::printable(message)
    );
}
