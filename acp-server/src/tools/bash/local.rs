//! Runs a command as a child of this process.

use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io};

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStdout, Command};
use tokio::time::timeout;

use super::{Capture, Ending, report};
use crate::os::process::{ProcessGroup, scrub_environment};
use crate::tools::context::Failure;
use crate::tools::{ToolContext, ToolOutput};
use crate::workspace::Workspace;

/// How long output may follow the shell's exit, as that of `> >(tee log)` does.
const LINGER: Duration = Duration::from_millis(200);
/// How long to read after a kill. Only a process that left the group keeps the pipe open.
const LAST_READ: Duration = Duration::from_millis(10);

pub(super) async fn run(
    cx: &ToolContext<'_>,
    shell: &str,
    script: &str,
) -> Result<ToolOutput, Failure> {
    let cwd = cx.workspace.cwd();
    let spawned = cx.until_stopped(async { spawn(shell, script, cx.workspace) });
    let (mut group, mut pipe) = spawned.await?.map_err(|error| {
        Failure::Other(format!(
            "Could not start `{shell}` in {}: {error}",
            cwd.display()
        ))
    })?;

    let mut output = Capture::default();
    let mut notes = Vec::new();
    let finished = cx.until_stopped(async {
        tokio::select! {
            status = group.wait() => {
                if timeout(LINGER, drain(&mut pipe, &mut output)).await.is_err() {
                    notes.push("Background processes end with the command.".to_owned());
                }
                status
            }
            () = drain(&mut pipe, &mut output) => group.wait().await,
        }
    });
    let ending = match finished.await {
        Ok(Ok(status)) => ending(status),
        Ok(Err(error)) => Ending::Unknown(error.to_string()),
        Err(_) => Ending::Stopped,
    };
    drop(group);
    _ = timeout(LAST_READ, drain(&mut pipe, &mut output)).await;
    Ok(report(output, &ending, notes))
}

fn spawn(
    shell: &str,
    script: &str,
    workspace: &Workspace,
) -> io::Result<(ProcessGroup, ChildStdout)> {
    // One pipe for both streams keeps them in the order they were written.
    let (reader, writer) = io::pipe()?;
    #[cfg(unix)]
    let reader = std::os::fd::OwnedFd::from(reader);
    #[cfg(windows)]
    let reader = std::os::windows::io::OwnedHandle::from(reader);
    let reader = ChildStdout::from_std(reader.into())?;

    let mut command = Command::new(shell);
    scrub_environment(&mut command, env::vars_os(), workspace.key_variables());
    let cwd = workspace.cwd();
    command
        .args(["-c", script])
        .current_dir(cwd)
        .env("PWD", cwd)
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer);
    Ok((ProcessGroup::spawn(command)?, reader))
}

/// Reads until every writer has closed the pipe. Loses nothing if dropped.
async fn drain(pipe: &mut ChildStdout, output: &mut Capture) {
    let mut buffer = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        output.push(&buffer[..length]);
    }
}

fn ending(status: ExitStatus) -> Ending {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Ending::Signal(signal.to_string());
    }
    match status.code() {
        Some(code) => Ending::Code(code.into()),
        None => Ending::Unknown(status.to_string()),
    }
}
