//! A running program that never outlives its test.

use std::io::{Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::thread;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::monitor::Monitor;

/// A child process whose output is collected. Dropping it kills the process.
#[derive(Debug)]
pub struct Process {
    pid: Pid,
    state: Monitor<State>,
}

/// How a process ended, and what it printed.
#[derive(Debug)]
pub struct Exit {
    /// The exit code, or `None` if a signal ended the process.
    pub code: Option<i32>,
    /// Empty if an [`Editor`](crate::editor::Editor) read it.
    pub stdout: String,
    /// The log.
    pub stderr: String,
}

#[derive(Debug, Default)]
struct State {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    open_pipes: usize,
    status: Option<ExitStatus>,
}

impl Process {
    /// Starts a command that has no terminal and no input.
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with_input(command, String::new())
    }

    /// Starts a command that reads `input`, and then the end of its input.
    pub(crate) fn spawn_with_input(command: &mut Command, input: String) -> Self {
        let (process, mut stdin, stdout) = Self::spawn_piped(command);
        thread::spawn(move || stdin.write_all(input.as_bytes()));
        process.collect(stdout, |state| &mut state.stdout);
        process
    }

    /// Starts a command and leaves its stdin and stdout to the caller.
    pub fn spawn_piped(command: &mut Command) -> (Self, ChildStdin, ChildStdout) {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        let process = Self {
            pid: Pid::from_raw(child.id().cast_signed()),
            state: Monitor::default(),
        };
        let stdin = child.stdin.take().expect("stdin is piped");
        let stdout = child.stdout.take().expect("stdout is piped");
        let stderr = child.stderr.take().expect("stderr is piped");
        process.collect(stderr, |state| &mut state.stderr);

        let state = process.state.clone();
        thread::spawn(move || {
            let status = child.wait().expect("the child is ours");
            state.update(|state| state.status = Some(status));
        });
        (process, stdin, stdout)
    }

    fn collect(&self, mut pipe: impl Read + Send + 'static, sink: fn(&mut State) -> &mut Vec<u8>) {
        let state = self.state.clone();
        state.update(|state| state.open_pipes += 1);
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                state.update(|state| sink(state).extend(&buffer[..count]));
            }
            state.update(|state| state.open_pipes -= 1);
        });
    }

    pub(crate) fn pid(&self) -> u32 {
        self.pid.as_raw().cast_unsigned()
    }

    /// Sends a signal, unless the process has ended and its id may be another's.
    pub fn signal(&self, signal: Signal) {
        self.state.read(|state| {
            if state.status.is_none() {
                // This fails only if the process ended just now.
                kill(self.pid, signal).ok();
            }
        });
    }

    /// Waits until the process has ended and all its output has been read.
    #[track_caller]
    pub fn exit(&self) -> Exit {
        self.state.wait_for("the process to exit", |state| {
            let status = state.status.filter(|_| state.open_pipes == 0)?;
            Some(Exit {
                code: status.code(),
                stdout: String::from_utf8_lossy(&state.stdout).into_owned(),
                stderr: String::from_utf8_lossy(&state.stderr).into_owned(),
            })
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        let status = self.state.try_wait_for(|state| state.status);
        if thread::panicking() {
            self.state.read(|state| {
                for (name, bytes) in [("stdout", &state.stdout), ("stderr", &state.stderr)] {
                    if !bytes.is_empty() {
                        eprintln!("--- {name}\n{}", String::from_utf8_lossy(bytes));
                    }
                }
            });
            if let Some(status) = status {
                eprintln!("--- {status}");
            }
        }
    }
}
