//! Runs a command on the agent's host.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::{BACKGROUND_ENDED, UNATTENDED, background, ending, local, report};
use crate::hosts::{FarProcess, HostError, Remote, Work};
use crate::permissions::leaves_a_job;
use crate::tools::commands::CommandEnd;
use crate::tools::{ToolContext, ToolError, ToolOutput};

/// How long a stopped command gets to end, so that what it has done can come back.
const STOP_TIME: Duration = Duration::from_millis(1200);

pub(super) async fn run(
    cx: &ToolContext<'_>,
    remote: &Arc<Remote>,
    command: &str,
    folder: &Path,
) -> Result<ToolOutput, ToolError> {
    let mut process = start(cx, remote, command, folder).await?;
    let mut output = cx.commands.capture();
    let finished = cx.until_stopped(async {
        local::stream(&mut process.output, &mut output, cx).await;
        process.end.clone().await
    });
    let finished = finished.await;
    drop(process.input);
    let has_ended = matches!(finished, Ok(Ok(_)));
    let end = match finished {
        Ok(end) => ending_of(end),
        Err(stopped) => {
            _ = timeout(STOP_TIME, local::drain(&mut process.output, &mut output)).await;
            Err(stopped.to_string())
        }
    };
    let note = (has_ended && leaves_a_job(command)).then(|| BACKGROUND_ENDED.to_owned());
    Ok(report(output, end, |_| Vec::from_iter(note)))
}

/// Starts `script`, which the model knows as `line`.
pub(super) async fn start_in_background(
    cx: &ToolContext<'_>,
    remote: &Arc<Remote>,
    script: &str,
    line: &str,
) -> Result<ToolOutput, ToolError> {
    let mut process = start(cx, remote, script, cx.workspace.cwd()).await?;
    // A server must not keep the commands that use it from running.
    process.slot.take();
    let (command, commands) = (
        cx.commands.add(cx.agent, line, false),
        Arc::clone(cx.commands),
    );
    let started = background::started(&command);
    tokio::spawn(async move {
        let running = async {
            background::read(&mut process.output, &command).await;
            ending_of(process.end.await)
        };
        let end = command.stop.run_until_cancelled(running).await;
        drop(process.input);
        _ = timeout(STOP_TIME, background::read(&mut process.output, &command)).await;
        drop(process.carrier);
        commands.end(
            &command,
            end.unwrap_or_else(background::stopped),
            Vec::new(),
        );
    });
    Ok(started)
}

async fn start(
    cx: &ToolContext<'_>,
    remote: &Arc<Remote>,
    command: &str,
    folder: &Path,
) -> Result<FarProcess, ToolError> {
    let env = UNATTENDED
        .iter()
        .map(|&(name, value)| (name.to_owned(), value.to_owned()));
    let env = Vec::from_iter(env);
    let started = cx.until_stopped(remote.start(Work::Command(command), folder, &env));
    (started.await?).map_err(|error| ToolError::Other(format!("The command did not run: {error}.")))
}

fn ending_of(end: Result<i32, HostError>) -> CommandEnd {
    let code = end.map_err(|error| format!("The command was cut off: {error}."))?;
    ending(None::<i32>, Some(code))
}
