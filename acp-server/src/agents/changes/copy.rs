//! Gets a copy ready for a task.

use std::sync::Arc;
use std::time::Duration;

use acp_schema::ToolCallUpdateFields;

use super::check::{self, Role};
use super::project::Settings;
use super::{host, rows};
use crate::agents::Context;
use crate::changes::{Folder, Project, Result, Tree, WorkingCopy, blocking};
use crate::config::HostConfig;
use crate::permissions::PermissionMode;
use crate::permissions::sandbox::Sandbox;
use crate::text::display::code_span;
use crate::workspace::Workspace;

/// How often a follow-up looks whether its copy is free. Another process may have it.
const POLL: Duration = Duration::from_millis(100);

/// A copy, and the folder whose files it has.
#[derive(Clone)]
pub(super) struct Prepared {
    pub(super) copy: Arc<WorkingCopy>,
    /// The context in which the copy was made. Its workspace has `source`.
    pub(super) outside: Context,
    pub(super) source: Folder,
    pub(super) base: Tree,
    /// What the agent must know of the copy.
    pub(super) briefing: Vec<String>,
}

/// Makes a copy of the files that `cx` works on, and moves `cx` into it.
/// `number` is that of the copy which the agent had before.
pub(super) async fn enter(
    number: Option<u32>,
    host: Option<&Arc<HostConfig>>,
    settings: &Settings,
    cx: &mut Context,
) -> Result<Prepared> {
    let outside = cx.clone();
    let _waiting = outside.scope.waiting();
    let (slot, mut briefing) = (host.map(|it| host::slot(it, cx)), Vec::new());
    // Queued tasks then reuse the copies of those before. A follow-up may wait for its copy, and
    // must not hold the slot meanwhile.
    if let Some(slot) = slot.as_ref().filter(|_| number.is_none()) {
        slot.keep().await;
    }
    let title = "Copy the workspace".to_owned();
    let row = rows::open(title, ToolCallUpdateFields::new(), cx).await;
    let filled = fill(number, settings, cx).await;
    rows::close(row, filled.as_ref().err().map(ToString::to_string), cx).await;
    let (copy, source, mut base) = filled?;

    let (workspace, root, place) = (cx.workspace.clone(), source.root.clone(), Arc::clone(&copy));
    cx.workspace = blocking(move || Ok(workspace.in_copy(&root, &place.folder.root))).await?;
    cx.copy = Some(Arc::clone(&copy));
    cx.sandbox = Arc::new(Sandbox::reading(vec![source.project.objects_folder()]));
    cx.remote = None;
    if let Some(slot) = slot {
        host::enter(slot, &copy, cx).await?;
    }
    let far_folder = host::send_files(settings, &mut briefing, cx).await?;
    if let Some(command) = &settings.project.setup {
        set_up(command, far_folder, &copy, &base, settings, cx).await?;
        if source.is_copy() {
            let (copy, source) = (Arc::clone(&copy), source.clone());
            base = blocking(move || {
                let base = source.snapshot()?;
                copy.switch(&base).and_then(|()| copy.set_head(&base))?;
                Ok(base)
            })
            .await?;
            host::send_files(settings, &mut briefing, cx).await?;
        }
    }
    // A tree has no empty folders.
    let cwd = cx.workspace.cwd().to_owned();
    blocking(move || std::fs::create_dir_all(cwd).map_err(|it| it.to_string().into())).await?;
    Ok(Prepared {
        copy,
        outside: outside.clone(),
        source,
        base,
        briefing,
    })
}

async fn fill(
    number: Option<u32>,
    settings: &Settings,
    cx: &Context,
) -> Result<(Arc<WorkingCopy>, Folder, Tree)> {
    let (data, cwd) = (cx.services.changes.data.clone(), settings.cwd.clone());
    let source = match &cx.copy {
        Some(parent) => parent.folder.clone(),
        None => Folder::workspace(&blocking(move || Project::open(&data, &cwd)).await?),
    };
    let copy = Arc::new(take(number, &source, cx).await?);
    withhold(&source.project, cx).await?;
    // `setup` may run unasked, and so never on a parent's work.
    let first = match settings.project.setup {
        Some(_) => Folder::workspace(&source.project),
        None => source.clone(),
    };
    let filling = Arc::clone(&copy);
    let base = blocking(move || filling.reset(&first)).await?;
    Ok((copy, source, base))
}

/// Keeps the files that the agents may not read out of the next snapshots.
pub(super) async fn withhold(project: &Arc<Project>, cx: &Context) -> Result<()> {
    let (folder, services) = (Folder::workspace(project), Arc::clone(&cx.services));
    blocking(move || {
        let workspace = Workspace::new(folder.root.clone(), Vec::new());
        folder.withhold(&services.permissions.kept_from_copies(&workspace)?)
    })
    .await
}

async fn take(mut number: Option<u32>, source: &Folder, cx: &Context) -> Result<WorkingCopy> {
    let mut row = None;
    loop {
        let project = Arc::clone(&source.project);
        let taken = blocking(move || match number {
            Some(number) => WorkingCopy::take(&project, number),
            None => WorkingCopy::take_any(&project).map(Some),
        });
        match taken.await? {
            Some(copy) => {
                if let Some(row) = row {
                    rows::close(row, None, cx).await;
                }
                return Ok(copy);
            }
            // Its own ancestor may have the copy, and would never let go.
            None if source.is_copy() => number = None,
            None if row.is_none() => {
                let title = "Wait for its copy, which another task is using".to_owned();
                row = Some(rows::open(title, ToolCallUpdateFields::new(), cx).await);
            }
            None => tokio::time::sleep(POLL).await,
        }
    }
}

/// `far_folder` is empty, or tells apart the folders on hosts.
async fn set_up(
    command: &str,
    far_folder: String,
    copy: &Arc<WorkingCopy>,
    base: &Tree,
    settings: &Settings,
    cx: &Context,
) -> Result<()> {
    let key = far_folder + command;
    let (place, text) = (Arc::clone(copy), key.clone());
    if !blocking(move || place.needs_setup(&text)).await? {
        return Ok(());
    }
    let folder = copy.folder.place_of(&settings.project.folder);
    let folder = folder.unwrap_or_else(|| copy.folder.root.clone());
    // A setup may copy from the workspace, so its paths are not redirected.
    let unredirected = Context {
        workspace: cx.services.workspace.clone(),
        ..cx.clone()
    };
    let run = |confined| rows::run_command("setup", command, &folder, confined, &unredirected);
    let permit = |wants_sandbox| check::permit(Role::Setup, command, &folder, wants_sandbox, cx);
    // Unasked and unconfined, it runs only on what the user has written.
    let is_trusted = cx.services.permissions.mode() != PermissionMode::Sandboxed
        && super::of_session(cx).await?.in_workspace().all.is_empty();
    let confined = if is_trusted {
        check::check_not_denied(Role::Setup, command, cx).await?;
        None
    } else {
        permit(true).await?
    };
    let was_confined = confined.is_some();
    let mut output = run(confined).await;
    // Most setups need the network.
    if output.is_error && was_confined && !cx.scope.stop().is_cancelled() {
        let failed = |why| format!("{why}, which failed in the sandbox:\n\n{}", output.text);
        output = run(permit(false).await.map_err(failed)?).await;
    }
    if output.is_error {
        let command = code_span(command);
        return Err(format!("the project's setup, {command}, failed:\n\n{}", output.text).into());
    }
    cx.pull_side_effects().await?;
    let (place, base) = (Arc::clone(copy), base.clone());
    blocking(move || place.finish_setup(&key, &base)).await
}
