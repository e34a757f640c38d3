//! A shell command that does not end by itself, and tells when it starts and dies.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::{io, thread};

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use tempfile::TempDir;
use xtask::monitor::Monitor;

use crate::{Step, bash};

/// Holds a `bash` tool call open, as a [`Gate`](crate::Gate) holds a model's reply.
///
/// A background child of the shell keeps a named pipe open. The pipe's end
/// therefore proves that the server killed the process group, not just the shell.
#[derive(Debug)]
pub struct BlockingCommand {
    pipe: PathBuf,
    phase: Monitor<Phase>,
    _folder: TempDir,
}

#[derive(Debug, Default, PartialEq, PartialOrd)]
enum Phase {
    #[default]
    Waiting,
    Running,
    Gone,
}

impl Default for BlockingCommand {
    fn default() -> Self {
        let folder = TempDir::with_prefix("acp-e2e-").expect("a temporary folder");
        let blocking = Self {
            pipe: folder.path().join("pipe"),
            phase: Monitor::default(),
            _folder: folder,
        };
        mkfifo(&blocking.pipe, Mode::S_IRWXU).expect("the folder is writable");

        let (pipe, phase) = (blocking.pipe.clone(), blocking.phase.clone());
        thread::spawn(move || -> io::Result<()> {
            let mut pipe = File::open(pipe)?;
            phase.update(|phase| *phase = Phase::Running);
            io::copy(&mut pipe, &mut io::sink())?;
            phase.update(|phase| *phase = Phase::Gone);
            Ok(())
        });
        blocking
    }
}

impl BlockingCommand {
    /// The tool call. It outlasts every deadline, but a failed test does not leave it for long.
    pub fn call(&self) -> Step {
        bash(&self.line())
    }

    /// The command itself.
    pub fn line(&self) -> String {
        let pipe = self.pipe.display();
        format!("sleep 60 3>'{pipe}' & wait")
    }

    /// The pipe, for a test that writes its own command.
    pub fn pipe(&self) -> &Path {
        &self.pipe
    }

    /// Waits until the command has started.
    #[track_caller]
    pub fn wait_until_running(&self) {
        self.phase
            .wait_until("the command to start", |phase| *phase >= Phase::Running);
    }

    /// Waits until the command's background child has been killed.
    #[track_caller]
    pub fn wait_until_gone(&self) {
        self.phase
            .wait_until("the command to be killed", |phase| *phase == Phase::Gone);
    }
}
