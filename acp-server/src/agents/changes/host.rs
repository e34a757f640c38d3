//! Gives a copy its folder on a host, and shows why a task waits for that.

use std::path::Path;
use std::sync::Arc;

use acp_schema::{ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdateFields};
use event_converter::{AgentEvent, QUEUED_CALL_ID};
use session_manager::Scope;
use tokio::sync::watch;

use super::project::Settings;
use super::rows;
use crate::agents::Context;
use crate::agents::row::{new_id, row_end};
use crate::changes::{Result, WorkingCopy, blocking};
use crate::config::HostConfig;
use crate::hosts::{Remote, Slot};
use crate::text::display::literal;

/// The task's claim on a host, which it has not taken yet.
pub(super) fn slot(host: &Arc<HostConfig>, cx: &Context) -> Slot {
    let (queue, reasons) = watch::channel(None);
    tokio::spawn(show_queue(reasons, literal(&host.name), cx.scope.clone()));
    cx.services.hosts.slot(host, queue)
}

/// Has a row open for each reason, while that holds.
async fn show_queue(mut reasons: watch::Receiver<Option<String>>, host: String, scope: Scope) {
    let mut row = None;
    loop {
        let is_over = reasons.changed().await.is_err();
        let reason = reasons.borrow_and_update().clone().filter(|_| !is_over);
        if let Some(id) = row.take() {
            scope
                .emit(row_end(id, ToolCallUpdateFields::new(), false))
                .await;
        }
        if let Some(reason) = reason {
            let id: &ToolCallId = row.insert(format!("{}:{QUEUED_CALL_ID}", new_id()).into());
            let title = format!("Queued on {host} ({})", literal(&reason));
            scope
                .emit(
                    ToolCall::new(id.clone(), title)
                        .status(ToolCallStatus::InProgress)
                        .into(),
                )
                .await;
        } else if is_over {
            return;
        }
    }
}

/// Has the commands of `cx`, which works in `copy`, run on the host.
pub(super) async fn enter(slot: Slot, copy: &Arc<WorkingCopy>, cx: &mut Context) -> Result<()> {
    let (workspace, root) = (cx.workspace.clone(), copy.folder.root.clone());
    let permissions = Arc::clone(&cx.services.permissions);
    let resolving = workspace.clone();
    let root = blocking(move || {
        Ok(resolving
            .resolve_as_given(&root)
            .map_err(|it| it.to_string())?)
    })
    .await?;
    let stays = move |name: &Path| {
        let file = root.below(name, &workspace);
        let is_plain = || file.real.symlink_metadata().is_ok_and(|it| it.is_file());
        permissions.keeps_here(&file) || is_plain() && workspace.keys().finds_in_file(&file.real)
    };
    slot.keep().await;
    cx.remote = Some(Remote::new(slot, Arc::clone(copy), Arc::new(stays)).await?);
    Ok(())
}

/// Makes the copy's files the start of the work on the host, if there is one.
/// Gives what [`Remote::begin`] does, and adds what the agent must know to `briefing`.
pub(super) async fn send_files(
    settings: &Settings,
    briefing: &mut Vec<String>,
    cx: &Context,
) -> Result<String> {
    let Some(remote) = &cx.remote else {
        return Ok(String::new());
    };
    let title = format!("Send the files to {}", literal(&remote.host().name));
    let row = rows::open(title, ToolCallUpdateFields::new(), cx).await;
    let begun = remote.begin(settings.project.setup.clone()).await;
    rows::close(row, begun.as_ref().err().map(ToString::to_string), cx).await;
    for news in remote.take_news() {
        cx.emit(AgentEvent::Notice(news.clone())).await;
        briefing.push(news);
    }
    begun
}

impl Context {
    /// The host on which the agent's commands run.
    pub(in crate::agents) fn host(&self) -> Option<&Arc<HostConfig>> {
        self.remote.as_ref().map(|it| it.host())
    }

    /// Call this when the agent starts to wait for other work that may need a host.
    pub(in crate::agents) fn release_host(&self) {
        self.remote.iter().for_each(|it| it.slot.release());
    }
}
