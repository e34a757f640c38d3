//! Asks the user before an external subagent starts.

use std::collections::HashMap;
use std::sync::Arc;

use acp_schema::{
    PermissionOption, PermissionOptionKind, ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use parking_lot::Mutex;

use super::asking::ask_until_decided;
use crate::acp_client::process::LaunchSpec;
use crate::agents::Context;
use crate::config::AcpPermission;
use crate::permissions::PermissionMode;

/// By agent, whether the user has let it start in this session. The lock makes parallel starts ask once.
#[derive(Default)]
pub(super) struct Consents(Mutex<HashMap<String, Arc<tokio::sync::Mutex<bool>>>>);

/// Nothing holds such a program back once it runs, so starting it is what needs leave.
pub(super) async fn get_consent(
    consents: &Consents,
    launch: &LaunchSpec,
    cx: &Context,
) -> Result<(), String> {
    let name = &launch.name;
    let mode = || match cx.services.permissions.mode() {
        PermissionMode::ReadOnly => Err(format!(
            "the session is read-only, and `{name}` is another program that could change things, so it was not started."
        )),
        mode => Ok(mode),
    };

    let consent = Arc::clone(consents.0.lock().entry(name.clone()).or_default());
    let _waiting = cx.scope.waiting();
    let mut consent = consent.lock().await;
    if mode()? == PermissionMode::AllowAll || launch.agent.permission == AcpPermission::Allow {
        return Ok(());
    }
    let is_allowed = *consent || ask_to_start(launch, cx).await;
    // What `allow-all` has answered holds only as long as that mode.
    *consent = mode()? != PermissionMode::AllowAll && is_allowed;
    if !is_allowed {
        return Err(format!(
            "the user did not let `{name}` start. Do not try to get the same effect another way."
        ));
    }
    Ok(())
}

async fn ask_to_start(launch: &LaunchSpec, cx: &Context) -> bool {
    let id = ToolCallId::new("start");
    let warning = format!(
        "`{}` is another program, and is not sandboxed: it can edit files and run commands without asking.",
        launch.command_line(&[])
    );
    let row = ToolCall::new(id.clone(), format!("Start {}", launch.name));
    let row = row.kind(ToolKind::Other).content(vec![warning.into()]);
    cx.scope.emit(row.into()).await;
    let options = [
        PermissionOption::new(
            "allow",
            "Allow in this session",
            PermissionOptionKind::AllowOnce,
        ),
        PermissionOption::new("reject", "Reject", PermissionOptionKind::RejectOnce),
    ];
    let verdict = || async {
        match cx.services.permissions.mode() {
            PermissionMode::AllowAll => Some(true),
            PermissionMode::ReadOnly => Some(false),
            PermissionMode::Ask | PermissionMode::AcceptEdits => None,
        }
    };
    let is_allowed = ask_until_decided(cx, &id, &options, verdict).await == Some("allow".into());
    let end = ToolCallUpdateFields::new().status(match is_allowed {
        true => ToolCallStatus::Completed,
        false => ToolCallStatus::Failed,
    });
    cx.scope.emit(ToolCallUpdate::new(id, end).into()).await;
    is_allowed
}
