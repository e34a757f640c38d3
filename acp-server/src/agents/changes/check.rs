//! Runs a check. It runs the agent's code, so it needs the permission that a command needs.

use std::path::Path;

use acp_schema::{ToolCallStatus, ToolCallUpdateFields, ToolKind};

use super::project::Settings;
use super::rows;
use crate::agents::Context;
use crate::agents::asking::ask_for_session;
use crate::changes::{ChangeError, Check, Result, blocking};
use crate::config::HostConfig;
use crate::permissions::PermissionMode::Sandboxed;
use crate::permissions::sandbox::Confined;
use crate::permissions::{Action, Actor, Command, Decision};
use crate::text::display::{code_span, fenced, title, visible};
use crate::tools::{ToolOutput, where_it_runs};

/// Why the server runs a command.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Role {
    Check,
    Setup,
}

impl Role {
    fn warning(self) -> &'static str {
        match self {
            Self::Check => {
                "It runs whenever a subagent is done, on code that the subagent has written."
            }
            Self::Setup => "It runs in a copy of your files, which agents have changed.",
        }
    }
}

/// Asks the user if the policy says so: once in a session, or once in a turn after a refusal.
/// `is_confined` says whether the mode `sandboxed` would confine the command on this machine.
async fn ask(
    role: Role,
    text: &str,
    is_confined: bool,
    host: Option<&HostConfig>,
    cx: &Context,
) -> Result<Command> {
    let mut command = parse(text, cx).await?;
    command.host = host.map(|it| it.name.clone());
    command.is_confined = host.map_or(is_confined, |it| it.is_sandboxed);
    let (permissions, action) = (&cx.services.permissions, Action::Check(&command));
    let decide = || permissions.decide(Actor::ModelAgent, action);
    if decide() != Decision::Ask {
        return Ok(command);
    }
    let _waiting = cx.scope.waiting();
    let mut refused = unless_stopped(cx.services.changes.refused_checks.lock(), cx).await?;
    if decide() != Decision::Ask {
        return Ok(command);
    }
    if refused.get(text) != Some(&cx.turn_began) {
        let mut content = vec![fenced("sh", &visible(text)), role.warning().into()];
        content.extend(where_it_runs(
            host,
            permissions.mode() == Sandboxed && !is_confined,
        ));
        let fields = ToolCallUpdateFields::new()
            .kind(ToolKind::Execute)
            .status(ToolCallStatus::Pending)
            .content(content);
        let id = rows::open(format!("{}  # as the {role}", title(text)), fields, cx).await;
        if ask_for_session(id, permissions.offer(Actor::ModelAgent, action), decide, cx).await {
            return Ok(command);
        }
        if !cx.scope.stop().is_cancelled() {
            refused.insert(text.to_owned(), cx.turn_began);
        }
    }
    Err(format!("the user did not allow the {role} {}", code_span(text)).into())
}

/// Asks before the work begins, so that the user need not be there at its end.
pub(super) async fn ask_early(
    check: &Check,
    host: Option<&HostConfig>,
    cx: &Context,
) -> Result<()> {
    let permissions = &cx.services.permissions;
    let is_confined =
        permissions.mode() != Sandboxed || host.is_none() && permissions.has_sandbox().await;
    let command = ask(Role::Check, &check.command, is_confined, host, cx).await?;
    denial(Role::Check, &command, cx).map_or(Ok(()), Err)
}

async fn parse(text: &str, cx: &Context) -> Result<Command> {
    let (line, workspace) = (text.to_owned(), cx.workspace.clone());
    blocking(move || Ok(Command::new(&line, &workspace))).await
}

/// For a command that needs no question.
pub(super) async fn check_not_denied(role: Role, text: &str, cx: &Context) -> Result<()> {
    denial(role, &parse(text, cx).await?, cx).map_or(Ok(()), Err)
}

fn denial(role: Role, command: &Command, cx: &Context) -> Option<ChangeError> {
    let why = cx.services.permissions.denial(Action::Check(command))?;
    Some(format!("the {role} {} may not run: {why}", code_span(&command.text)).into())
}

/// Fails unless the command may run in `folder` now. With `wants_sandbox`, it gives the sandbox
/// if the mode has one.
pub(super) async fn permit(
    role: Role,
    text: &str,
    folder: &Path,
    wants_sandbox: bool,
    cx: &Context,
) -> Result<Option<Confined>> {
    let (permissions, host) = (&cx.services.permissions, cx.host().map(|it| &**it));
    loop {
        let (mode, mut confined) = (permissions.mode(), None);
        if mode == Sandboxed && wants_sandbox && host.is_none() {
            confined = cx.sandbox.confine(folder, &cx.workspace, permissions).await;
        }
        let is_confined = wants_sandbox && (mode != Sandboxed || confined.is_some());
        let command = ask(role, text, is_confined, host, cx).await?;
        if permissions.decide(Actor::ModelAgent, Action::Check(&command)) == Decision::Deny {
            let read_only = || format!("the session is read-only, so no {role} may run").into();
            return Err(denial(role, &command, cx).unwrap_or_else(read_only));
        }
        if mode == Sandboxed || permissions.mode() != Sandboxed {
            return Ok(confined);
        }
    }
}

/// Runs the check where the agent works. Gives its output if it fails.
/// If its host is to blame, it runs once more, and then gives no verdict.
pub(super) async fn run(label: &str, check: &Check, cx: &Context) -> Result<Option<String>> {
    let cut_offs = || cx.remote.as_ref().map(|it| it.cut_offs());
    let mut is_first = true;
    loop {
        set_up_new_folder(cx).await?;
        let before = cut_offs();
        let output = run_as(Role::Check, label, &check.command, &check.folder, cx).await?;
        if cut_offs() == before {
            return Ok(output.is_error.then_some(output.text));
        } else if !std::mem::take(&mut is_first) {
            return Err(format!("its host failed during the check:\n\n{}", output.text).into());
        }
    }
}

/// A new folder on the host lacks what the project's setup has made.
async fn set_up_new_folder(cx: &Context) -> Result<()> {
    let Some(remote) = &cx.remote else {
        return Ok(());
    };
    let project = Settings::find(cx).await?.project;
    if let Some(setup) = &project.setup
        && unless_stopped(remote.push_and_see_if_new(), cx).await??
    {
        let output = run_as(Role::Setup, "setup", setup, &project.folder, cx).await?;
        if output.is_error {
            return Err(format!(
                "the project's setup failed in a new folder:\n\n{}",
                output.text
            )
            .into());
        }
    }
    Ok(())
}

/// `folder` is a real path in the workspace.
async fn run_as(
    role: Role,
    label: &str,
    command: &str,
    folder: &Path,
    cx: &Context,
) -> Result<ToolOutput> {
    let folder = match &cx.copy {
        Some(copy) => copy.folder.place_of(folder),
        None => Some(folder.to_owned()),
    };
    let folder = folder.unwrap_or_else(|| cx.workspace.cwd().to_owned());
    // The mode may have changed since the task began.
    let confined = permit(role, command, &folder, true, cx).await?;
    let output = rows::run_command(label, command, &folder, confined, cx).await;
    cx.pull_side_effects().await?;
    match cx.scope.stop().is_cancelled() {
        true => Err(stopped()),
        false => Ok(output),
    }
}

pub(super) async fn unless_stopped<T>(wait: impl Future<Output = T>, cx: &Context) -> Result<T> {
    (cx.scope.stop().run_until_cancelled(wait).await).ok_or_else(stopped)
}

pub(super) fn stopped() -> ChangeError {
    "it was stopped".to_owned().into()
}
