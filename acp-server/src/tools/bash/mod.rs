//! The `bash` tool.

mod background;
mod far;
mod local;
mod sandbox_notes;
mod terminal;

use std::env;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use acp_schema::{ToolCallContent, ToolCallStatus, ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

pub(super) use self::background::{OutputTool, StopTool};
use super::commands::{Capture, CommandEnd};
use super::tool::{Effect, Tool, boolean, integer};
use super::{PreparedCall, ToolContext, ToolError, ToolOutput};
use crate::config::HostConfig;
use crate::editor::Editor;
use crate::permissions::PermissionMode::Sandboxed;
use crate::permissions::sandbox::Confined;
use crate::permissions::{Action, Command, Permissions};
use crate::text::display::{fenced, title, visible, with_notes};
use crate::workspace::{Workspace, needs_no_quotes};

/// Makes the programs that would open an editor, a pager or a login dialog go on or fail at once.
/// With `true` as its editor, git takes the default message, or says that there is none.
const UNATTENDED: &[(&str, &str)] = &[
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GH_EDITOR", "false"),
    ("HGEDITOR", "false"),
    ("JJ_EDITOR", "false"),
    ("KUBE_EDITOR", "false"),
    ("SVN_EDITOR", "false"),
    ("PAGER", "cat"),
    ("AWS_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("GIT_ASKPASS", ""),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

const BACKGROUND_ENDED: &str = "Background processes were ended with the command. \
    To keep one running, use `background: true`.";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BashTool {
    #[serde(alias = "cmd")]
    command: String,
    #[serde(default)]
    unsandboxed: bool,
    #[serde(default)]
    timeout: u32,
    #[serde(default, alias = "run_in_background")]
    background: bool,
    /// Accepted and ignored, since many models send a description.
    #[serde(rename = "description")]
    _description: Option<IgnoredAny>,
}

impl Tool for BashTool {
    const NAME: &str = "bash";
    const EFFECT: Effect = Effect::Anything;
    const DESCRIPTION: &str = "Run a command in a new shell in the workspace, with no input.";
    const REQUIRED: &[&str] = &["command"];

    fn properties() -> Value {
        json!({
            "command": {"type": "string"},
            "timeout": integer("Seconds"),
            "background": boolean("For a server: return an id at once"),
            "unsandboxed": boolean("Only if a result says so"),
        })
    }

    fn row(&self, _: &Workspace) -> ToolCallUpdateFields {
        let heading = match self.command.trim() {
            "" => "(empty command)".to_owned(),
            command => title(command),
        };
        ToolCallUpdateFields::new()
            .title(heading)
            .kind(ToolKind::Execute)
    }

    fn time_limit(&self) -> Option<Duration> {
        (self.timeout > 0 && !self.background).then(|| Duration::from_secs(self.timeout.into()))
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        if self.command.trim().is_empty() {
            return Err(ToolError::Other("The command is empty.".to_owned()));
        }
        let (text, workspace) = (redirected(cx, &self.command), cx.workspace.clone());
        let mut command = cx
            .blocking(move |_| Ok(Command::new(&self.command, &workspace)))
            .await?;
        command.is_confined = cx
            .remote
            .map_or(!self.unsandboxed, |it| it.host().is_sandboxed);
        command.host = cx.remote.map(|it| it.host().name.clone());
        let confined = get_permission(cx, &mut command).await?;
        cx.show_started().await?;
        let (text, shell) = (text?, find_shell(cx).await?);
        cx.check_not_denied(Action::Run(&command))?;
        if !self.background {
            return execute(cx, shell, text, cx.workspace.cwd(), confined).await;
        }
        (cx.commands.check_room(cx.agent.0)).map_err(ToolError::Other)?;
        // The shell stays for as long as a job that it has started with `&`.
        let script = format!("trap wait EXIT; {text}");
        match cx.remote {
            Some(remote) => far::start_in_background(cx, remote, &script, &command.text).await,
            None => background::start(cx, shell, &script, &command.text, confined).await,
        }
    }
}

/// Gives the sandbox to run in, if the mode has one. Without that, the command is judged as unconfined.
async fn get_permission(
    cx: &ToolContext<'_>,
    command: &mut Command,
) -> Result<Option<Confined>, ToolError> {
    let mut has_asked = false;
    loop {
        let (mut confined, is_sandboxed) = (None, cx.permissions.mode() == Sandboxed);
        if is_sandboxed && command.is_confined && cx.remote.is_none() {
            let confine = cx
                .sandbox
                .confine(cx.workspace.cwd(), cx.workspace, cx.permissions);
            confined = cx.until_stopped(confine).await?;
            command.is_confined = confined.is_some();
            has_asked &= command.is_confined;
        }
        if !cx.must_ask(Action::Run(command))? || has_asked {
            return Ok(confined);
        }
        let place = where_it_runs(
            cx.remote.map(|it| &**it.host()),
            is_sandboxed && !command.is_confined,
        );
        let preview = [fenced("sh", &visible(&command.text))]
            .into_iter()
            .chain(place);
        cx.ask(Action::Run(command), preview.collect()).await?;
        has_asked = true;
    }
}

/// For a question about a command that does not run where the user would expect.
pub(crate) fn where_it_runs(
    host: Option<&HostConfig>,
    leaves_sandbox: bool,
) -> Option<ToolCallContent> {
    match host {
        Some(host) => Some(format!("This would run on the host `{}`.", host.name).into()),
        None => leaves_sandbox.then(|| "This would run outside the sandbox.".into()),
    }
}

/// A command of the server's, such as a check, for which the caller has permission.
/// Editors show its title as the command, so `label` is a comment there.
pub(crate) fn prepare_allowed_command(
    label: &str,
    command: String,
    folder: PathBuf,
    confined: Option<Confined>,
) -> PreparedCall {
    let row = ToolCallUpdateFields::new()
        .title(format!("{}  # {label}", title(&command)))
        .kind(ToolKind::Execute)
        .status(ToolCallStatus::InProgress);
    PreparedCall::new(row, move |cx| {
        Box::pin(async move {
            let command = redirected(cx, &command)?;
            execute(cx, find_shell(cx).await?, command, &folder, confined).await
        })
    })
}

/// An editor's terminal cannot be put in the sandbox.
pub(crate) fn runs_in_editor(editor: &dyn Editor, permissions: &Permissions) -> bool {
    editor.runs_commands() && permissions.mode() != Sandboxed
}

/// The command with the workspace's paths turned into those of the agent's copy.
fn redirected(cx: &ToolContext<'_>, command: &str) -> Result<String, ToolError> {
    let redirected = cx.workspace.redirect_text(command);
    // It is not known whether a path stands inside quotes.
    if redirected != command && !needs_no_quotes(&cx.workspace.cwd().to_string_lossy()) {
        let advice = "This runs in a copy of the folder that it names. Use relative paths.";
        return Err(ToolError::Other(advice.to_owned()));
    }
    let python_path = cx.workspace.python_path().filter(|_| cx.remote.is_none());
    Ok(
        match python_path
            .as_deref()
            .and_then(|it| shlex::try_quote(it).ok())
        {
            Some(path) => {
                format!("export PYTHONPATH={path}${{PYTHONPATH:+:$PYTHONPATH}}; {redirected}")
            }
            None => redirected,
        },
    )
}

async fn execute(
    cx: &ToolContext<'_>,
    shell: &str,
    command: String,
    folder: &Path,
    confined: Option<Confined>,
) -> Result<ToolOutput, ToolError> {
    if let Some(remote) = cx.remote {
        far::run(cx, remote, &command, folder).await
    } else if confined.is_none() && runs_in_editor(cx.editor, cx.permissions) {
        terminal::run(cx, shell, command, folder).await
    } else {
        local::run(cx, shell, command, folder, confined).await
    }
}

/// Fails if the workspace is gone.
async fn find_shell(cx: &ToolContext<'_>) -> Result<&'static str, ToolError> {
    cx.resolve(".").await?;
    cx.blocking(|_| Ok(shell())).await
}

fn shell() -> &'static str {
    let path = env::var_os("PATH").unwrap_or_default();
    let bash = format!("bash{}", env::consts::EXE_SUFFIX);
    let has_bash = crate::os::process::folder_with(&bash, &path).is_some();
    if has_bash { "bash" } else { "sh" }
}

fn ending(signal: Option<impl Display>, code: Option<impl Into<i64>>) -> CommandEnd {
    match (signal, code.map(Into::into)) {
        (Some(signal), _) => Err(format!("Killed by signal {signal}.")),
        (None, Some(0)) => Ok(()),
        (None, Some(code)) => Err(format!("Exit code {code}.")),
        (None, None) => unknown_ending("the editor gave none"),
    }
}

fn unknown_ending(why: impl Display) -> CommandEnd {
    Err(format!("The exit status is unknown: {why}."))
}

/// `notes` gets the output's text.
fn report(
    mut output: Capture,
    ending: CommandEnd,
    notes: impl FnOnce(&str) -> Vec<String>,
) -> ToolOutput {
    let ((text, saved), is_error) = (output.take(), ending.is_err());
    let mut notes = notes(&text);
    notes.extend(saved);
    notes.extend(ending.err());
    if text.trim().is_empty() && notes.is_empty() {
        notes.push("No output. Exit code 0.".to_owned());
    }
    ToolOutput {
        is_error,
        ..ToolOutput::success(with_notes(&text, &notes))
    }
}
