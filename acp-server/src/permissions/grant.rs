//! The actions that need permission, and the grants that allow them for the rest of a session.

use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command::Command;
use super::command_scope::CommandScope::{self, Exact, Prefix};
use crate::text::display::visible_path;
use crate::workspace::{Target, follow_links, passes_git};

/// A longer rule could not be shown whole in a question's option.
const MAX_RULE_CHARS: usize = 120;

/// What an agent wants to do.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Action<'a> {
    Read(&'a Target),
    Change(&'a Target),
    Run(&'a Command),
    /// Have the server run this command on the agent's work.
    Check(&'a Command),
    /// `name` is `mcp__SERVER__TOOL`. `key` also tells apart two servers of one name.
    CallMcpTool {
        key: &'a str,
        name: &'a str,
        title: &'a str,
    },
    /// Get a page from this host.
    Fetch(&'a str),
    /// Get a page from this machine or its network: `localhost` or an IP address, and a port.
    FetchPrivate(&'a str, u16),
    LoadSkill(&'a str),
    /// Give this agent a task.
    Delegate(&'a str),
    /// Start the process of the external subagent or the MCP server with this name.
    Start(&'a str),
    /// A read by an external agent, of files that are not known.
    ReadUnknown,
    /// Anything else by an external agent, with its title.
    Unknown(&'a str),
}

/// What one "always allow" covers. It is stored with its session: no variant is renamed or removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Grant {
    WorkspaceChanges,
    ReadsUnder(PathBuf),
    ChangesUnder {
        root: PathBuf,
        in_git: bool,
    },
    Commands(CommandScope),
    /// In the mode `sandboxed`, no other grant lets a command run outside the sandbox.
    Unconfined(CommandScope),
    Check(String),
    McpTool {
        key: String,
        name: String,
        title: String,
    },
    Fetch(String),
    FetchPrivate(String, u16),
    Start(String),
    /// An external agent's calls with this title.
    Calls(String),
    /// What an external agent's own "always" has allowed, for that agent alone.
    OfAgent(String, Box<Grant>),
    /// What was allowed for commands on this host, and nowhere else.
    OnHost(String, Box<Grant>),
    /// A kind that a later release added. It covers nothing.
    #[serde(untagged)]
    Unknown(serde_json::Value),
}

impl Grant {
    /// What "always" means for `action`.
    pub(crate) fn usual(action: Action<'_>) -> Option<Self> {
        Some(match action {
            Action::Read(target) => Self::ReadsUnder(grant_root(target)),
            Action::Change(target) if target.is_ordinary() && !target.is_secret => {
                Self::WorkspaceChanges
            }
            Action::Change(target) => Self::under(target),
            Action::Run(command) => Self::Commands(CommandScope::of(&command.text)).at(command),
            Action::Check(command) => Self::Check(command.text.clone()).at(command),
            Action::CallMcpTool { key, name, title } => Self::McpTool {
                key: key.to_owned(),
                name: name.to_owned(),
                title: title.to_owned(),
            },
            Action::Fetch(host) => Self::Fetch(host.to_owned()),
            Action::FetchPrivate(host, port) => Self::FetchPrivate(host.to_owned(), port),
            Action::Start(name) => Self::Start(name.to_owned()),
            Action::Unknown(title) if !title.is_empty() => Self::Calls(title.to_owned()),
            Action::Delegate(_)
            | Action::LoadSkill(_)
            | Action::ReadUnknown
            | Action::Unknown(_) => return None,
        })
    }

    /// This grant, for the machine on which `command` would run.
    fn at(self, command: &Command) -> Self {
        match &command.host {
            Some(host) => Self::OnHost(host.clone(), Box::new(self)),
            None => self,
        }
    }

    /// The grant for changes in the folder of `target`, even if that is protected.
    pub(super) fn under(target: &Target) -> Self {
        Self::ChangesUnder {
            root: grant_root(target),
            in_git: target.in_git,
        }
    }

    pub(super) fn covers(&self, action: Action<'_>) -> bool {
        match (self, action) {
            // A secret needs a grant of its own.
            (Self::ReadsUnder(root), Action::Read(target))
            | (Self::ChangesUnder { root, .. }, Action::Read(target) | Action::Change(target))
                if target.is_secret =>
            {
                target.real == *root
            }
            (Self::WorkspaceChanges, Action::Change(target)) => {
                target.is_ordinary() && !target.is_secret
            }
            (Self::ReadsUnder(root) | Self::ChangesUnder { root, .. }, Action::Read(target)) => {
                target.real.starts_with(root)
            }
            (Self::ChangesUnder { root, in_git }, Action::Change(target)) => {
                let below = target.real.strip_prefix(root);
                below.is_ok_and(|below| !passes_git(below)) && (*in_git || !target.in_git)
            }
            (
                Self::Commands(scope) | Self::Unconfined(scope),
                Action::Run(it) | Action::Check(it),
            ) => *scope == CommandScope::of(&it.text),
            (Self::OnHost(host, grant), Action::Run(it) | Action::Check(it)) => {
                it.host.as_ref() == Some(host) && grant.covers(action)
            }
            (Self::Check(granted), Action::Check(command)) => *granted == command.text,
            (Self::McpTool { key, .. }, Action::CallMcpTool { key: called, .. }) => key == called,
            (Self::FetchPrivate(..), Action::FetchPrivate(..)) => {
                Self::usual(action).as_ref() == Some(self)
            }
            (Self::Start(granted), Action::Start(name))
            | (Self::Fetch(granted), Action::Fetch(name))
            | (Self::Calls(granted), Action::Unknown(name)) => granted == name,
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
            Self::Unconfined(scope) => {
                Self::Commands(scope.clone()).label() + " outside the sandbox"
            }
            Self::OnHost(host, grant) => format!("{} on {host}", grant.label()),
            Self::McpTool { title, .. } | Self::Fetch(title) => format!("Always allow {title}"),
            Self::FetchPrivate(host, port) => format!("Always allow {host}:{port}"),
            _ => "Allow in this session".to_owned(),
        }
    }

    /// The rule that would allow the same in every session of a project, if one can.
    pub(crate) fn rule(&self) -> Option<String> {
        let glob = |root: &Path| Some(format!("/{}", globset::escape(root.to_str()?)));
        let rule = match self {
            Self::WorkspaceChanges => "Edit(./**)".to_owned(),
            Self::ReadsUnder(root) => format!("Read({})", glob(root)?),
            Self::ChangesUnder {
                root,
                in_git: false,
            } => format!("Edit({})", glob(root)?),
            Self::Commands(Prefix(prefix)) => format!("Bash({prefix} *)"),
            Self::Commands(Exact(command)) | Self::Check(command) => {
                format!("Bash({})", escape(command.trim()))
            }
            Self::McpTool { name, .. } => escape(name),
            Self::Fetch(host) | Self::FetchPrivate(host, _) => format!("WebFetch(domain:{host})"),
            Self::Start(name) if !name.contains('`') => format!("Agent({})", escape(name)),
            _ => return None,
        };
        let is_shown_whole = crate::text::display::visible_line(&rule) == rule;
        // The old spelling of a prefix ends with `:*`.
        let is_literal = !rule.contains(r":\*)") && !rule.contains(r"\\*");
        (is_shown_whole && is_literal && rule.chars().count() <= MAX_RULE_CHARS).then_some(rule)
    }
}

/// A file's folder, or the file alone if it is a secret, or if that folder holds the user's
/// whole home or, for a protected file, a whole checkout.
fn grant_root(target: &Target) -> PathBuf {
    let home = env::home_dir().and_then(|home| follow_links(&home));
    let holds_home = |folder: &Path| {
        folder.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(folder))
    };
    let name = Path::new(target.real.file_name().unwrap_or_default());
    let is_alone = target.is_folder || target.is_secret || crate::workspace::is_protected(name);
    match target.real.parent() {
        Some(folder) if !is_alone && !holds_home(folder) => folder.to_owned(),
        _ => target.real.clone(),
    }
}

/// The pattern that matches only `text`.
pub(super) fn escape(text: &str) -> String {
    text.replace('*', r"\*")
}
