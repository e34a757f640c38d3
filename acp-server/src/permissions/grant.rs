//! The actions that need permission, and the grants that allow them for the rest of a session.

use std::env;
use std::path::{Path, PathBuf};

use super::command_scope::CommandScope::{self, Exact, Prefix};
use crate::text::display::visible_path;
use crate::workspace::{Target, follow_links, passes_git};

/// What an agent wants to do.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Action<'a> {
    Read(&'a Target),
    Change(&'a Target),
    Run(&'a str),
    /// Have the server run this command on the agent's work.
    Check(&'a str),
    /// Call the MCP tool that this key identifies within the session.
    CallMcpTool(&'a str),
    /// Start the process of the external subagent or the MCP server with this name.
    Start(&'a str),
    /// A read by an external agent, of files that are not known.
    ReadUnknown,
    /// Anything else by an external agent.
    Unknown,
}

/// What one "always allow" covers.
#[derive(Debug)]
pub(crate) enum Grant {
    WorkspaceChanges,
    ReadsUnder(PathBuf),
    ChangesUnder { root: PathBuf, in_git: bool },
    Commands(CommandScope),
    Check(String),
    McpTool { key: String, title: String },
    Start(String),
}

impl Grant {
    /// The grant to offer for a read of `target`.
    pub(crate) fn to_read(target: &Target) -> Self {
        Self::ReadsUnder(grant_root(target))
    }

    /// The grant to offer for a change of `target`.
    pub(crate) fn to_change(target: &Target) -> Self {
        if target.is_ordinary() {
            return Self::WorkspaceChanges;
        }
        Self::ChangesUnder {
            root: grant_root(target),
            in_git: target.in_git,
        }
    }

    /// The grant to offer for `command`.
    pub(crate) fn to_run(command: &str) -> Self {
        Self::Commands(CommandScope::of(command))
    }

    pub(super) fn covers(&self, action: Action<'_>) -> bool {
        match (self, action) {
            (Self::WorkspaceChanges, Action::Change(target)) => target.is_ordinary(),
            (Self::ReadsUnder(root) | Self::ChangesUnder { root, .. }, Action::Read(target)) => {
                target.real.starts_with(root)
            }
            (Self::ChangesUnder { root, in_git }, Action::Change(target)) => {
                let below = target.real.strip_prefix(root);
                below.is_ok_and(|below| !passes_git(below)) && (*in_git || !target.in_git)
            }
            (Self::Commands(scope), Action::Run(command) | Action::Check(command)) => {
                *scope == CommandScope::of(command)
            }
            (Self::Check(granted), Action::Check(command)) => granted == command,
            (Self::McpTool { key, .. }, Action::CallMcpTool(called)) => key == called,
            (Self::Start(granted), Action::Start(agent)) => granted == agent,
            _ => false,
        }
    }

    /// The label of the option that gives this grant.
    pub(crate) fn label(&self) -> String {
        match self {
            Self::WorkspaceChanges => "Always allow edits in the workspace".to_owned(),
            Self::ReadsUnder(root) => format!("Always allow reading {}", visible_path(root)),
            Self::ChangesUnder { root, .. } => {
                format!("Always allow editing {}", visible_path(root))
            }
            Self::Commands(Prefix(prefix)) => format!("Always allow `{prefix}` commands"),
            Self::Commands(Exact(_)) => "Always allow this exact command".to_owned(),
            Self::McpTool { title, .. } => format!("Always allow {title}"),
            Self::Start(_) | Self::Check(_) => "Allow in this session".to_owned(),
        }
    }
}

/// A file's folder, or the file alone if that folder holds the user's whole
/// home or, for a `.git` file, a whole checkout.
fn grant_root(target: &Target) -> PathBuf {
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
