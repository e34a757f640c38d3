//! Puts an external agent's call in the terms of the permission policy.

use std::sync::Arc;

use acp_schema::{ToolCall, ToolKind};
use serde_json::Value;

use crate::acp_client::tool_call::paths_of;
use crate::agents::Context;
use crate::permissions::{Action, Command};
use crate::workspace::Target;

/// What a call is about, as far as it says.
pub(super) struct CallSubject {
    kind: ToolKind,
    title: String,
    /// `None` if one cannot be resolved.
    files: Option<Vec<Target>>,
    /// A command, and whether it is the call's argument, and not only its title.
    command: Option<(Command, bool)>,
    host: Option<String>,
    mcp_tool: Option<String>,
}

impl CallSubject {
    pub(super) async fn of(call: &ToolCall, cx: &Context) -> Option<Self> {
        let (call, workspace) = (call.clone(), cx.workspace.clone());
        let permissions = Arc::clone(&cx.services.permissions);
        let subject = tokio::task::spawn_blocking(move || {
            let (input, mut linked) = (call.raw_input.as_ref().unwrap_or(&Value::Null), None);
            let files = paths_of(&call).map(|path| {
                let mut file = workspace.resolve_as_given(path).ok()?;
                permissions.add_hard_links(&mut file, &workspace, &mut linked);
                Some(file)
            });
            let command = (call.kind == ToolKind::Execute).then(|| {
                let line = command_line(&input["command"]);
                let text = line.as_deref().unwrap_or(call.title.trim_matches('`'));
                (Command::new(text, &workspace), line.is_some())
            });
            let url = input["url"]
                .as_str()
                .filter(|_| call.kind == ToolKind::Fetch);
            Self {
                files: files.collect(),
                command,
                host: url.and_then(|it| {
                    Some(
                        url::Url::parse(it)
                            .ok()?
                            .host_str()?
                            .trim_end_matches('.')
                            .to_owned(),
                    )
                }),
                mcp_tool: call.name.filter(|it| it.starts_with("mcp__")),
                kind: call.kind,
                title: call.title,
            }
        });
        subject.await.ok()
    }

    /// All that must be allowed.
    pub(super) fn actions(&self) -> Vec<Action<'_>> {
        let files = self.files.iter().flatten();
        let mut actions: Vec<_> = match (self.kind, &self.command, &self.host, &self.mcp_tool) {
            (.., Some(name)) => vec![Action::CallMcpTool {
                key: name,
                name,
                title: name,
            }],
            (ToolKind::Read | ToolKind::Search, ..) => files.map(Action::Read).collect(),
            (ToolKind::Edit, ..) => files.map(Action::Change).collect(),
            (ToolKind::Delete | ToolKind::Move, ..) => files
                .map(Action::Change)
                .chain([Action::Unknown(&self.title)])
                .collect(),
            (_, Some((command, true)), ..) => vec![Action::Run(command)],
            (_, _, Some(host), _) => vec![Action::Fetch(host)],
            _ => Vec::new(),
        };
        if actions.is_empty() {
            actions.push(match self.by_kind() {
                Action::Unknown(_) => Action::Unknown(&self.title),
                action => action,
            });
        }
        actions
    }

    /// Any call of this kind. No grant covers that.
    pub(super) fn by_kind(&self) -> Action<'_> {
        match self.kind {
            ToolKind::Read | ToolKind::Search => Action::ReadUnknown,
            _ => Action::Unknown(""),
        }
    }

    /// The command in its title, which is enough to deny the call, and not to allow it.
    pub(super) fn suspected(&self) -> Option<Action<'_>> {
        self.command
            .as_ref()
            .map(|(command, _)| Action::Run(command))
    }

    pub(super) fn may_change_any_file(&self) -> bool {
        self.files.is_none()
            && matches!(
                self.kind,
                ToolKind::Edit | ToolKind::Delete | ToolKind::Move
            )
    }
}

/// Some agents give a line, and some give words, such as those that start a shell on a line.
fn command_line(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else {
        return command.as_str().map(str::to_owned);
    };
    let words: Vec<_> = words.iter().map(Value::as_str).collect::<Option<_>>()?;
    match words[..] {
        [shell, "-c" | "-lc", line]
            if matches!(
                shell.trim_start_matches("/usr").trim_start_matches("/bin/"),
                "bash" | "zsh" | "sh"
            ) =>
        {
            Some(line.to_owned())
        }
        _ => shlex::try_join(words).ok(),
    }
}
