//! Commands that go on after their call, and the tools `bash_output` and `bash_stop`.

use std::sync::Arc;
use std::time::Duration;

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;

use super::local::{self, READ_AFTER_KILL};
use super::{sandbox_notes, unknown_ending};
use crate::permissions::sandbox::Confined;
use crate::text::display::with_notes;
use crate::tools::commands::{BackgroundCommand, CommandEnd};
use crate::tools::tool::{Effect, Tool, integer};
use crate::tools::{ToolContext, ToolError, ToolOutput};
use crate::workspace::Workspace;

/// From SIGTERM to SIGKILL. A stopped agent is dropped after two seconds.
const STOP_TIME: Duration = Duration::from_secs(1);
/// A wait ends once new output has paused for this long.
const QUIET_TIME: Duration = Duration::from_millis(500);

/// Starts `script`, which the model knows as `line`. An editor's terminal would end with the call.
pub(super) async fn start(
    cx: &ToolContext<'_>,
    shell: &str,
    script: &str,
    line: &str,
    confined: Option<Confined>,
) -> Result<ToolOutput, ToolError> {
    let (sandbox, protected) = confined.unzip();
    let (mut group, mut pipe) =
        local::start(cx, shell, script, cx.workspace.cwd(), sandbox).await?;
    let command = cx.commands.add(cx.agent, line, protected.is_some());
    let started = started(&command);

    let (commands, workspace) = (Arc::clone(cx.commands), cx.workspace.clone());
    let permissions = Arc::clone(cx.permissions);
    tokio::spawn(async move {
        let running = async {
            if let Some(status) = command.stop.run_until_cancelled(group.wait()).await {
                return status.map_or_else(unknown_ending, local::ending_of);
            }
            _ = timeout(STOP_TIME, group.terminate()).await;
            stopped()
        };
        let reading = async {
            read(&mut pipe, &command).await;
            std::future::pending().await
        };
        let end = tokio::select! { end = running => end, never = reading => never };
        drop(group);
        _ = timeout(READ_AFTER_KILL, read(&mut pipe, &command)).await;
        let note = match protected {
            Some(before) => sandbox_notes::of_new_paths(before, &workspace, &permissions).await,
            None => None,
        };
        commands.end(&command, end, Vec::from_iter(note));
    });
    Ok(started)
}

pub(super) fn started(command: &BackgroundCommand) -> ToolOutput {
    let id = command.id;
    ToolOutput::success(format!(
        "It runs in the background, with the id {id}. See bash_output and bash_stop."
    ))
}

pub(super) fn stopped() -> CommandEnd {
    Err("It was stopped.".to_owned())
}

pub(super) async fn read(pipe: &mut (impl AsyncRead + Unpin), command: &BackgroundCommand) {
    let mut buffer = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        (command.state).send_modify(|state| state.unread.push(&buffer[..length]));
    }
}

/// The output since the last report, and the command's state.
fn report(command: &BackgroundCommand, cx: &ToolContext<'_>) -> ToolOutput {
    let (mut text, mut notes, mut end) = Default::default();
    command.state.send_if_modified(|state| {
        let saved;
        (text, saved) = state.unread.take();
        notes = Vec::from_iter(saved.into_iter().chain(state.notes.drain(..)));
        end = state.end.clone();
        false
    });
    if command.is_confined {
        notes.extend(sandbox_notes::of_output(&text, cx.permissions));
    }
    notes.extend(text.is_empty().then(|| "No new output.".to_owned()));
    let is_error = matches!(end, Some(Err(_))) && !command.stop.is_cancelled();
    notes.push(match end {
        Some(end) => end.err().unwrap_or_else(|| "Exit code 0.".to_owned()),
        None => format!(
            "Still running, after {} s.",
            command.started.elapsed().as_secs()
        ),
    });
    ToolOutput {
        is_error,
        ..ToolOutput::success(with_notes(&text, &notes))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct OutputTool {
    #[serde(alias = "bash_id")]
    id: u32,
    #[serde(default)]
    wait: u32,
}

impl Tool for OutputTool {
    const NAME: &str = "bash_output";
    const EFFECT: Effect = Effect::Reads;
    const DESCRIPTION: &str = "Get a background command's new output.";
    const REQUIRED: &[&str] = &["id"];

    fn properties() -> Value {
        json!({
            "id": {"type": "integer"},
            "wait": integer("Most seconds to wait"),
        })
    }

    fn row(&self, _: &Workspace) -> ToolCallUpdateFields {
        ToolCallUpdateFields::new()
            .title(format!("Check background command {}", self.id))
            .kind(ToolKind::Read)
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let command = cx
            .commands
            .find(cx.agent.0, self.id)
            .map_err(ToolError::Other)?;
        cx.show_started().await?;
        let mut state = command.state.subscribe();
        let news = async {
            drop(
                state
                    .wait_for(|it| !it.unread.is_empty() || it.end.is_some())
                    .await,
            );
            while state.borrow_and_update().end.is_none()
                && timeout(QUIET_TIME, state.changed()).await.is_ok()
            {}
        };
        // However the wait ends, there is something to report.
        _ = cx
            .until_stopped(timeout(Duration::from_secs(self.wait.into()), news))
            .await;
        Ok(report(&command, cx))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct StopTool {
    #[serde(alias = "bash_id", alias = "shell_id")]
    id: u32,
}

impl Tool for StopTool {
    const NAME: &str = "bash_stop";
    const EFFECT: Effect = Effect::Anything;
    const DESCRIPTION: &str = "End a background command.";
    const REQUIRED: &[&str] = &["id"];

    fn properties() -> Value {
        json!({"id": {"type": "integer"}})
    }

    fn row(&self, _: &Workspace) -> ToolCallUpdateFields {
        ToolCallUpdateFields::new().title(format!("Stop background command {}", self.id))
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let command = cx
            .commands
            .find(cx.agent.0, self.id)
            .map_err(ToolError::Other)?;
        if command.state.borrow().end.is_none() {
            command.stop.cancel();
        }
        cx.until_stopped(command.ended()).await?;
        Ok(report(&command, cx))
    }
}
