//! Runs a check. It runs the agent's code, so it needs the permission that a command needs.

use acp_schema::{ToolCallStatus, ToolCallUpdateFields, ToolKind};

use super::rows;
use crate::agents::Context;
use crate::agents::asking::ask_for_session;
use crate::changes::{ChangeError, Check, Result};
use crate::permissions::{Action, Actor, Decision, Grant};
use crate::text::display::{code_span, fenced, title, visible};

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

fn decide(command: &str, cx: &Context) -> Decision {
    (cx.services.permissions).decide(Actor::ModelAgent, Action::Check(command))
}

/// Asks the user if the policy says so: once in a session, or once in a turn after a refusal.
pub(super) async fn ask(role: Role, command: &str, cx: &Context) -> Result<()> {
    if decide(command, cx) != Decision::Ask {
        return Ok(());
    }
    let _waiting = cx.scope.waiting();
    let mut refused = unless_stopped(cx.services.changes.refused_checks.lock(), cx).await?;
    if decide(command, cx) != Decision::Ask {
        return Ok(());
    }
    if refused.get(command) != Some(&cx.turn) {
        let fields = ToolCallUpdateFields::new()
            .kind(ToolKind::Execute)
            .status(ToolCallStatus::Pending)
            .content(vec![fenced("sh", &visible(command)), role.warning().into()]);
        let id = rows::open(format!("{}  # as the {role}", title(command)), fields, cx).await;
        let grant = Grant::Check(command.to_owned());
        if ask_for_session(id, &grant, || decide(command, cx), cx).await {
            // No grant: what `allow-all` allows holds only as long as that mode.
            if decide(command, cx) == Decision::Ask {
                cx.services.permissions.grant(grant);
            }
            return Ok(());
        }
        if !cx.scope.stop().is_cancelled() {
            refused.insert(command.to_owned(), cx.turn);
        }
    }
    Err(format!("the user did not allow the {role} {}", code_span(command)).into())
}

/// Fails unless the command may run now.
pub(super) async fn permit(role: Role, command: &str, cx: &Context) -> Result<()> {
    ask(role, command, cx).await?;
    match decide(command, cx) {
        Decision::Allow => Ok(()),
        _ => Err(format!("the session is read-only, so no {role} may run").into()),
    }
}

/// Runs the check where the agent works. Gives its output if it fails.
pub(super) async fn run(label: &str, check: &Check, cx: &Context) -> Result<Option<String>> {
    // The mode may have changed since the task began.
    permit(Role::Check, &check.command, cx).await?;
    let folder = match &cx.copy {
        Some(copy) => copy.folder.place_of(&check.folder),
        None => Some(check.folder.clone()),
    };
    let folder = folder.unwrap_or_else(|| cx.workspace.cwd().to_owned());
    let output = rows::run_command(label, &check.command, &folder, cx).await;
    if cx.scope.stop().is_cancelled() {
        return Err(stopped());
    }
    Ok(output.is_error.then_some(output.text))
}

pub(super) async fn unless_stopped<T>(wait: impl Future<Output = T>, cx: &Context) -> Result<T> {
    (cx.scope.stop().run_until_cancelled(wait).await).ok_or_else(stopped)
}

pub(super) fn stopped() -> ChangeError {
    "it was stopped".to_owned().into()
}
