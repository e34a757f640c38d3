//! The `bash` tool.

mod capture;
mod local;
mod terminal;

use std::env;

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde::de::IgnoredAny;

use self::capture::Capture;
pub(crate) use self::terminal::TerminalLease;
use super::context::Failure;
use super::permission::Need;
use super::{ToolContext, ToolOutput};
use crate::text::display::{fenced, title, visible, with_notes};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Bash {
    #[serde(alias = "cmd")]
    command: String,
    /// Many models add one out of habit, and it changes nothing.
    #[serde(rename = "description")]
    _description: Option<IgnoredAny>,
}

impl Bash {
    pub(super) fn row(&self) -> ToolCallUpdateFields {
        let heading = match self.command.trim() {
            "" => "(empty command)".to_owned(),
            command => title(command),
        };
        ToolCallUpdateFields::new()
            .title(heading)
            .kind(ToolKind::Execute)
    }

    pub(super) async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, Failure> {
        if self.command.trim().is_empty() {
            return Err(Failure::Other("The command is empty.".to_owned()));
        }
        let need = Need::Run(&self.command);
        if cx.permissions.must_ask(need)? {
            // The title may be cut short, so the whole command goes in the row.
            let preview = fenced("sh", &visible(&self.command));
            cx.ask(need, Some(preview)).await?;
        }
        cx.show_started().await?;

        let shell = cx.blocking(|_| Ok(shell())).await?;
        cx.permissions.refuse_if_read_only(need)?;
        if cx.editor.runs_commands() {
            terminal::run(cx, shell, &self.command).await
        } else {
            local::run(cx, shell, &self.command).await
        }
    }
}

fn shell() -> &'static str {
    let path = env::var_os("PATH").unwrap_or_default();
    let bash = format!("bash{}", env::consts::EXE_SUFFIX);
    let has_bash = crate::os::process::folder_with(&bash, &path).is_some();
    if has_bash { "bash" } else { "sh" }
}

/// How a command ended.
#[derive(Debug)]
enum Ending {
    Code(i64),
    Signal(String),
    Stopped,
    Unknown(String),
}

fn report(output: Capture, ending: &Ending, mut notes: Vec<String>) -> ToolOutput {
    if output.is_cut() {
        notes.push("For all of the output, send it to a file and use read or grep.".to_owned());
    }
    let text = output.into_text();
    notes.extend(match ending {
        Ending::Code(0) if text.trim().is_empty() && notes.is_empty() => {
            Some("No output. Exit code 0.".to_owned())
        }
        Ending::Code(0) => None,
        Ending::Code(code) => Some(format!("Exit code {code}.")),
        Ending::Signal(signal) => Some(format!("Killed by signal {signal}.")),
        Ending::Stopped => Some(Failure::Stopped.to_string()),
        Ending::Unknown(why) => Some(format!("The exit status is unknown: {why}.")),
    });
    ToolOutput {
        is_error: !matches!(ending, Ending::Code(0)),
        ..ToolOutput::success(with_notes(&text, &notes))
    }
}
