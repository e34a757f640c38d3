//! Runs a command as a child of this process.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::ChildStdout;
use tokio::time::{Instant, sleep_until, timeout};

use super::{BACKGROUND_ENDED, UNATTENDED, ending, report, sandbox_notes, unknown_ending};
use crate::os::process::{CommandSpec, ProcessGroup};
use crate::os::sandbox::Confinement;
use crate::permissions::leaves_a_job;
use crate::permissions::sandbox::Confined;
use crate::text::command_output::{INTERVAL, LiveOutput};
use crate::tools::commands::{Capture, CommandEnd};
use crate::tools::{ToolContext, ToolError, ToolOutput};
use crate::workspace::Workspace;

/// How long output may follow the shell's exit, as that of `> >(tee log)` does.
const READ_AFTER_EXIT: Duration = Duration::from_millis(200);
/// How long to read after a kill. Only a process that left the group keeps the pipe open.
pub(super) const READ_AFTER_KILL: Duration = Duration::from_millis(10);

pub(super) async fn run(
    cx: &ToolContext<'_>,
    shell: &str,
    command: String,
    folder: &Path,
    confined: Option<Confined>,
) -> Result<ToolOutput, ToolError> {
    let (sandbox, protected) = confined.unzip();
    let (mut group, mut pipe) = start(cx, shell, &command, folder, sandbox).await?;

    let mut output = cx.commands.capture();
    let mut notes = Vec::new();
    let finished = cx.until_stopped(async {
        let status = tokio::select! {
            status = group.wait() => status,
            () = stream(&mut pipe, &mut output, cx) => group.wait().await,
        };
        _ = timeout(READ_AFTER_EXIT, drain(&mut pipe, &mut output)).await;
        // The sandbox has ended its own processes already.
        let has_processes = match protected {
            Some(_) => leaves_a_job(&command),
            None => group.has_processes(),
        };
        notes.extend(has_processes.then(|| BACKGROUND_ENDED.to_owned()));
        status
    });
    let ending = match finished.await {
        Ok(Ok(status)) => ending_of(status),
        Ok(Err(error)) => unknown_ending(error),
        Err(stopped) => Err(stopped.to_string()),
    };
    drop(group);
    _ = timeout(READ_AFTER_KILL, drain(&mut pipe, &mut output)).await;
    let Some(protected) = protected else {
        return Ok(report(output, ending, |_| notes));
    };
    notes.extend(sandbox_notes::of_new_paths(protected, cx.workspace, cx.permissions).await);
    Ok(report(output, ending, |text| {
        [notes, sandbox_notes::of_output(text, cx.permissions)].concat()
    }))
}

/// The command's processes, and the pipe that has both its output streams.
pub(super) async fn start(
    cx: &ToolContext<'_>,
    shell: &str,
    command: &str,
    folder: &Path,
    sandbox: Option<Confinement>,
) -> Result<(ProcessGroup, ChildStdout), ToolError> {
    let (args, cwd) = (["-c", command].map(str::to_owned), folder.display());
    let spawned = cx.until_stopped(async { spawn(shell, &args, folder, sandbox, cx.workspace) });
    let spawned = spawned.await?;
    spawned
        .map_err(|error| ToolError::Other(format!("Could not start `{shell}` in {cwd}: {error}")))
}

fn spawn(
    shell: &str,
    args: &[String],
    folder: &Path,
    sandbox: Option<Confinement>,
    workspace: &Workspace,
) -> io::Result<(ProcessGroup, ChildStdout)> {
    // One pipe for both streams keeps them in the order they were written.
    let (reader, writer) = io::pipe().map_err(crate::os::open_files::explain)?;
    #[cfg(unix)]
    let reader = std::os::fd::OwnedFd::from(reader);
    #[cfg(windows)]
    let reader = std::os::windows::io::OwnedHandle::from(reader);
    let reader = ChildStdout::from_std(reader.into())?;

    let unattended = (UNATTENDED.iter()).map(|(name, value)| (name.into(), value.into()));
    let spec = CommandSpec {
        program: shell,
        args,
        env: unattended.chain([("PWD".into(), folder.into())]).collect(),
        cwd: folder,
        key_variables: workspace.key_variables(),
    };
    let streams = [Stdio::null(), writer.try_clone()?.into(), writer.into()];
    Ok((ProcessGroup::spawn(&spec, streams, sandbox)?, reader))
}

/// As [`drain`], and shows the output as it comes. A quick command has ended before that starts.
pub(super) async fn stream(
    pipe: &mut (impl AsyncRead + Unpin),
    output: &mut Capture,
    cx: &ToolContext<'_>,
) {
    let (mut buffer, mut live) = (vec![0; 16 * 1024], LiveOutput::starting_in(INTERVAL));
    loop {
        let due = live.due();
        tokio::select! {
            biased;
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                cx.reporter.show_output(live.take()).await;
            }
            read = pipe.read(&mut buffer) => {
                let Ok(length @ 1..) = read else { return };
                output.push(&buffer[..length]);
                live.push(&buffer[..length]);
            }
        }
    }
}

/// Reads until every writer has closed the pipe. Loses nothing if dropped.
pub(super) async fn drain(pipe: &mut (impl AsyncRead + Unpin), output: &mut Capture) {
    let mut buffer = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        output.push(&buffer[..length]);
    }
}

pub(super) fn ending_of(status: ExitStatus) -> CommandEnd {
    #[cfg(unix)]
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(not(unix))]
    let signal = None::<i32>;
    ending(signal, status.code())
}
