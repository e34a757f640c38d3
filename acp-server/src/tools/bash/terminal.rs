//! Runs a command in a terminal of the editor.

use std::sync::OnceLock;
use std::time::Duration;

use acp_schema::{Terminal, TerminalExitStatus, TerminalId, ToolCallContent, ToolCallUpdateFields};

use super::{Capture, Ending, report};
use crate::editor::Editor;
use crate::tools::context::Failure;
use crate::tools::{ToolContext, ToolOutput};

/// More than the model gets, since an editor keeps only the end and the start matters too.
const EDITOR_OUTPUT_BYTES: u64 = 1024 * 1024;
/// How long a stopped call waits for the output so far.
const LAST_READ: Duration = Duration::from_millis(50);

/// The terminal of one call, if it opens one. Dropping this releases it, after
/// which an editor rejects any update that names it.
pub(crate) struct TerminalLease<'a> {
    editor: &'a dyn Editor,
    id: OnceLock<TerminalId>,
}

impl<'a> TerminalLease<'a> {
    pub(crate) fn new(editor: &'a dyn Editor) -> Self {
        let id = OnceLock::new();
        Self { editor, id }
    }
}

impl Drop for TerminalLease<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.get() {
            self.editor.release_terminal(id);
        }
    }
}

pub(super) async fn run(
    cx: &ToolContext<'_>,
    shell: &str,
    script: &str,
) -> Result<ToolOutput, Failure> {
    let editor = cx.editor;
    let args = vec!["-c".to_owned(), script.to_owned()];
    let created = editor.create_terminal(
        shell.to_owned(),
        args,
        cx.workspace.cwd(),
        EDITOR_OUTPUT_BYTES,
    );
    let id = cx.until_stopped(created).await?.map_err(|error| {
        Failure::Other(format!("The editor could not start the command: {error}"))
    })?;
    let id = cx.terminal.id.get_or_init(|| id);

    let live = ToolCallContent::Terminal(Terminal::new(id.clone()));
    let exited = cx.until_stopped(async {
        let row = ToolCallUpdateFields::new().content(vec![live.clone()]);
        cx.host.show(row).await;
        editor.wait_for_exit(id).await
    });
    let ending = match exited.await {
        Ok(Ok(status)) => ending(status),
        Ok(Err(error)) => Ending::Unknown(error.to_string()),
        Err(_) => {
            editor.kill_terminal(id);
            Ending::Stopped
        }
    };

    let out_of_time = async {
        cx.stop.cancelled().await;
        tokio::time::sleep(LAST_READ).await;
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

    let mut result = report(output, &ending, notes);
    result.row.content.get_or_insert_default().insert(0, live);
    Ok(result)
}

fn ending(status: TerminalExitStatus) -> Ending {
    match (status.signal, status.exit_code) {
        (Some(signal), _) => Ending::Signal(signal),
        (None, Some(code)) => Ending::Code(code.into()),
        (None, None) => Ending::Unknown("the editor gave none".to_owned()),
    }
}
