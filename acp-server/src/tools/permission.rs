//! Decides whether a call may go ahead, and asks the user when the mode says so.

use std::env;
use std::path::{Path, PathBuf};

use acp_schema::{ToolCallContent, ToolCallLocation, ToolCallUpdateFields};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::context::Failure;
use super::{Answer, Question, ToolContext, ToolOutput};
use crate::permissions::PermissionMode;
use crate::permissions::command_scope::CommandScope;
use crate::text::display::{fenced, literal, visible, visible_line};
use crate::workspace::{Target, Workspace, follow_links, passes_git};

/// The mode and the "always allow" grants that a root session shares with its children.
#[derive(Debug)]
pub(crate) struct Permissions {
    mode: Mutex<PermissionMode>,
    grants: Mutex<Vec<Grant>>,
    changed: Notify,
}

impl Permissions {
    pub(crate) fn new(mode: PermissionMode) -> Self {
        Self {
            mode: Mutex::new(mode),
            grants: Mutex::default(),
            changed: Notify::new(),
        }
    }

    pub(crate) fn mode(&self) -> PermissionMode {
        *self.mode.lock()
    }

    /// Also governs calls whose prompt is open.
    pub(crate) fn set_mode(&self, mode: PermissionMode) {
        *self.mode.lock() = mode;
        self.changed.notify_waiters();
    }

    fn grant(&self, grant: Grant) {
        self.grants.lock().push(grant);
        self.changed.notify_waiters();
    }

    /// The first answer of `verdict`, which is tried now and after each change of the mode or the grants.
    pub(crate) async fn decided<T, F: Future<Output = Option<T>>>(
        &self,
        verdict: impl Fn() -> F,
    ) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(answer) = verdict().await {
                return answer;
            }
            changed.await;
        }
    }

    /// Resolves once the mode or a grant decides `need`, either way.
    async fn settled(&self, need: Need<'_>) {
        let is_open = || matches!(self.must_ask(need), Ok(true));
        self.decided(|| async { (!is_open()).then_some(()) }).await;
    }

    /// Whether our own tools could read or change `path` without asking. Blocks on the disk.
    pub(crate) fn lets_pass(&self, workspace: &Workspace, path: &Path, changes: bool) -> bool {
        let Ok(target) = workspace.resolve(&path.to_string_lossy()) else {
            return false;
        };
        let need = if changes {
            Need::Change(&target)
        } else {
            Need::Read(&target)
        };
        matches!(self.must_ask(need), Ok(false))
    }

    /// Whether the user must be asked. An error if no answer would do.
    pub(super) fn must_ask(&self, need: Need<'_>) -> Result<bool, Failure> {
        self.refuse_if_read_only(need)?;
        Ok(match (self.mode(), need) {
            (PermissionMode::AllowAll, _) => false,
            (_, Need::Read(target)) if target.in_workspace => false,
            (PermissionMode::AcceptEdits, Need::Change(target)) if is_ordinary(target) => false,
            _ => !self.grants.lock().iter().any(|grant| grant.covers(need)),
        })
    }

    /// To be called again just before acting, as the mode can change during any wait.
    pub(super) fn refuse_if_read_only(&self, need: Need<'_>) -> Result<(), Failure> {
        match (self.mode(), need) {
            (PermissionMode::ReadOnly, Need::Change(_) | Need::Run(_)) => Err(Failure::ReadOnly),
            // A server's own claim that a tool only reads cannot be checked.
            (PermissionMode::ReadOnly, Need::Mcp(_)) => Err(Failure::Other(
                "The session is read-only, so MCP tools are refused.".to_owned(),
            )),
            _ => Ok(()),
        }
    }
}

/// What a call wants to do.
#[derive(Debug, Clone, Copy)]
pub(super) enum Need<'a> {
    Read(&'a Target),
    Change(&'a Target),
    Run(&'a str),
    Mcp(&'a McpUse),
}

/// The MCP tool that a call is for.
#[derive(Debug, Clone)]
pub(crate) struct McpUse {
    key: String,
    pub(crate) title: String,
}

impl McpUse {
    /// An "always allow" covers the calls with this `key`.
    pub(crate) fn new(key: String, name: &str) -> Self {
        let title = literal(name);
        Self { key, title }
    }
}

impl Need<'_> {
    /// Tells the user where an unusual path really leads.
    fn warning(self) -> Option<ToolCallContent> {
        let (place, target) = match self {
            Self::Read(target) | Self::Change(target) if !target.in_workspace => {
                ("Outside the workspace", target)
            }
            Self::Change(target) if target.in_git => {
                ("Inside .git, where edits can run code", target)
            }
            _ => return None,
        };
        Some(fenced("", &format!("{place}: {}", spelled(&target.real))))
    }
}

/// Git runs hooks and configured commands, so its files are not ordinary ones.
fn is_ordinary(target: &Target) -> bool {
    target.in_workspace && !target.in_git
}

/// What one "always allow" covers.
#[derive(Debug)]
enum Grant {
    WorkspaceChanges,
    ReadsUnder(PathBuf),
    ChangesUnder { root: PathBuf, in_git: bool },
    Commands(CommandScope),
    McpTool(McpUse),
}

impl Grant {
    fn offered_for(need: Need<'_>) -> Self {
        match need {
            Need::Read(target) => Self::ReadsUnder(neighbourhood(target)),
            Need::Change(target) if is_ordinary(target) => Self::WorkspaceChanges,
            Need::Change(target) => Self::ChangesUnder {
                root: neighbourhood(target),
                in_git: target.in_git,
            },
            Need::Run(command) => Self::Commands(CommandScope::of(command)),
            Need::Mcp(tool) => Self::McpTool(tool.clone()),
        }
    }

    fn covers(&self, need: Need<'_>) -> bool {
        match (self, need) {
            (Self::WorkspaceChanges, Need::Change(target)) => is_ordinary(target),
            (Self::ReadsUnder(root) | Self::ChangesUnder { root, .. }, Need::Read(target)) => {
                target.real.starts_with(root)
            }
            (Self::ChangesUnder { root, in_git }, Need::Change(target)) => {
                let below = target.real.strip_prefix(root);
                below.is_ok_and(|below| !passes_git(below)) && (*in_git || !target.in_git)
            }
            (Self::Commands(scope), Need::Run(command)) => *scope == CommandScope::of(command),
            (Self::McpTool(granted), Need::Mcp(tool)) => granted.key == tool.key,
            _ => false,
        }
    }

    fn label(&self) -> String {
        match self {
            Self::WorkspaceChanges => "Always allow edits in the workspace".to_owned(),
            Self::ReadsUnder(root) => format!("Always allow reading {}", spelled(root)),
            Self::ChangesUnder { root, .. } => format!("Always allow editing {}", spelled(root)),
            Self::Commands(scope) => format!("Always allow {scope}"),
            Self::McpTool(tool) => format!("Always allow {}", tool.title),
        }
    }
}

/// A file's folder, or the file alone if that folder holds the user's whole
/// home or, for a `.git` file, a whole checkout.
fn neighbourhood(target: &Target) -> PathBuf {
    let home = env::home_dir().and_then(|home| follow_links(&home));
    let holds_home = |folder: &Path| {
        folder.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(folder))
    };
    let name = Path::new(target.real.file_name().unwrap_or_default());
    match target.real.parent() {
        Some(folder) if !target.is_folder && !holds_home(folder) && !passes_git(name) => {
            folder.to_owned()
        }
        _ => target.real.clone(),
    }
}

fn spelled(path: &Path) -> String {
    visible_line(&path.to_string_lossy())
}

impl ToolContext<'_> {
    /// Shows `preview` of what the call will do, and asks the user to allow it.
    pub(super) async fn ask(
        &self,
        need: Need<'_>,
        preview: Option<ToolCallContent>,
    ) -> Result<(), Failure> {
        let content: Vec<_> = need.warning().into_iter().chain(preview).collect();
        let mut row = ToolCallUpdateFields::new().content(content);
        if let Need::Read(target) | Need::Change(target) = need {
            row = row.locations(vec![ToolCallLocation::new(&target.shown)]);
        }
        self.show(row).await?;

        let grant = Grant::offered_for(need);
        let always = grant.label();
        let settled = Box::pin(self.permissions.settled(need));
        let answer = self.until_stopped(self.host.ask(Question { always, settled }));
        match answer.await? {
            _ if self.stop.is_cancelled() => return Err(Failure::Stopped),
            Answer::Rejected => return Err(Failure::Rejected),
            Answer::Cancelled => return Err(Failure::Unanswered),
            // The mode may have changed back since.
            Answer::Withdrawn if self.permissions.must_ask(need)? => {
                return Err(Failure::Unanswered);
            }
            Answer::Always => self.permissions.grant(grant),
            Answer::Once | Answer::Withdrawn => {}
        }
        self.permissions.refuse_if_read_only(need)
    }

    /// Gets leave to use an MCP tool with these `arguments`, and only then polls `call`.
    pub(crate) async fn use_mcp_tool(
        &self,
        tool: &McpUse,
        arguments: &str,
        call: impl Future<Output = ToolOutput>,
    ) -> ToolOutput {
        let need = Need::Mcp(tool);
        let output = async {
            if self.permissions.must_ask(need)? {
                self.ask(need, Some(fenced("json", &visible(arguments))))
                    .await?;
            }
            self.show_started().await?;
            self.permissions.refuse_if_read_only(need)?;
            self.until_stopped(call).await
        };
        output
            .await
            .unwrap_or_else(|failure| ToolOutput::error(failure.to_string()))
    }

    /// Resolves `path`, gets leave to read it, and shows the call as started.
    pub(super) async fn start_reading(&self, path: &str) -> Result<Target, Failure> {
        let target = self.resolve(path).await?;
        if self.permissions.must_ask(Need::Read(&target))? {
            self.ask(Need::Read(&target), None).await?;
            self.confirm(path, &target).await?;
        }
        self.show_started().await?;
        Ok(target)
    }
}
