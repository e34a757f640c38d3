//! Runs a command in a terminal of the editor.

use std::time::Duration;

use acp_schema::{Terminal, ToolCallContent, ToolCallUpdateFields};

use super::{Capture, ending, report, unknown_ending};
use crate::tools::{ToolContext, ToolError, ToolOutput};

/// More than the model gets, since an editor keeps only the end and the start matters too.
const EDITOR_OUTPUT_BYTES: u64 = 1024 * 1024;
/// How long a stopped call waits for the output so far.
const READ_AFTER_STOP: Duration = Duration::from_millis(50);

pub(super) async fn run(
    cx: &ToolContext<'_>,
    shell: &str,
    args: Vec<String>,
) -> Result<ToolOutput, ToolError> {
    let editor = cx.editor;
    let created = editor.create_terminal(
        shell.to_owned(),
        args,
        cx.workspace.cwd(),
        EDITOR_OUTPUT_BYTES,
    );
    let id = cx.until_stopped(created).await?.map_err(|error| {
        ToolError::Other(format!("The editor could not start the command: {error}"))
    })?;
    let id = cx.terminal.hold(id);

    let terminal = ToolCallContent::Terminal(Terminal::new(id.clone()));
    let exited = cx.until_stopped(async {
        let row = ToolCallUpdateFields::new().content(vec![terminal.clone()]);
        cx.host.show(row).await;
        editor.wait_for_exit(id).await
    });
    let ending = match exited.await {
        Ok(Ok(status)) => ending(status.signal, status.exit_code),
        Ok(Err(error)) => unknown_ending(error),
        Err(stopped) => {
            editor.kill_terminal(id);
            Err(stopped.to_string())
        }
    };

    let out_of_time = async {
        cx.stop.cancelled().await;
        tokio::time::sleep(READ_AFTER_STOP).await;
    };
    let fetched = tokio::select! {
        biased;
        fetched = editor.terminal_output(id) => fetched.map_err(|error| error.to_string()),
        () = out_of_time => Err("no answer in time".to_owned()),
    };
    let mut output = Capture::default();
    let mut notes = Vec::new();
    match &fetched {
        Ok(response) => {
            output.push(response.output.as_bytes());
            if response.truncated {
                notes.push("The editor kept only part of the output.".to_owned());
            }
        }
        Err(why) => notes.push(format!("The editor did not return the output: {why}.")),
    }

    let mut result = report(output, ending, notes);
    let content = result.row.content.get_or_insert_default();
    content.insert(0, terminal);
    Ok(result)
}
