//! Runs a command in a terminal of the editor.

use std::time::Duration;

use acp_schema::{Terminal, ToolCallContent, ToolCallUpdateFields};

use super::{BACKGROUND_ENDED, UNATTENDED, ending, report, unknown_ending};
use crate::tools::{ToolContext, ToolError, ToolOutput};

/// More than the model gets, since an editor keeps only the end and the start matters too.
const EDITOR_OUTPUT_BYTES: u64 = 1024 * 1024;
/// How long a stopped call waits for the output so far.
const READ_AFTER_STOP: Duration = Duration::from_millis(50);

/// Runs `$1` with the shell `$0` as a local command runs: with no input, and in a process group
/// that ends with it. It prints `NOTE` if that ends a process.
///
/// The group is in the terminal's background, where ignoring SIGTTIN makes a read of the terminal
/// fail. The second job ends the group if the editor kills this shell. The lines are joined,
/// because an editor may pass the script through a shell that cannot quote a line break.
const SUPERVISOR: &[&str] = &[
    "exec 3>&2 2>/dev/null;",
    r#"trap "" TTIN TTOU; set -m;"#,
    r#""$0" -c "$1" </dev/null 2>&3 3>&- & job=$!;"#,
    "(while kill -0 $$; do sleep 1; done; kill -s KILL -- -$job) </dev/null >&2 3>&- & watch=$!;",
    "set +m; wait $job; code=$?;",
    r#"kill -s 0 -- -$job && sleep 0.2 && kill -s KILL -- -$job && echo && echo "[NOTE]";"#,
    "kill -s KILL -- -$watch $watch; exit $code",
];

pub(super) async fn run(
    cx: &ToolContext<'_>,
    shell: &str,
    command: String,
    folder: &std::path::Path,
) -> Result<ToolOutput, ToolError> {
    let editor = cx.editor;
    let script = SUPERVISOR.join(" ").replace("NOTE", BACKGROUND_ENDED);
    let args = vec!["-c".to_owned(), script, shell.to_owned(), command];
    let (cwd, program) = (folder, shell.to_owned());
    let created = editor.create_terminal(program, args, UNATTENDED, cwd, EDITOR_OUTPUT_BYTES);
    let id = cx.until_stopped(created).await?.map_err(|error| {
        ToolError::Other(format!("The editor could not start the command: {error}"))
    })?;
    let id = cx.terminal.hold(id);

    let terminal = ToolCallContent::Terminal(Terminal::new(id.clone()));
    let exited = cx.until_stopped(async {
        let row = ToolCallUpdateFields::new().content(vec![terminal.clone()]);
        cx.reporter.show(row).await;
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
    let mut output = cx.commands.capture();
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

    let mut result = report(output, ending, |_| notes);
    let content = result.row.content.get_or_insert_default();
    content.insert(0, terminal);
    Ok(result)
}
