//! One call of a tool, from its arguments to its result.

use acp_schema::ToolCallUpdateFields;
use serde_json::Value;

use super::bash::Bash;
use super::edit::Edit;
use super::glob::Glob;
use super::grep::Grep;
use super::read::Read;
use super::write::Write;
use super::{ToolContext, parse_arguments};
use crate::config::ToolName;
use crate::text::display::fenced;
use crate::workspace::Workspace;

/// Past this size, a change's arguments are left to its diff.
const MAX_REPEATED_BYTES: usize = 2048;

/// A call whose arguments are well formed.
#[derive(Debug)]
pub(crate) struct Call {
    action: Action,
    raw_input: Option<Value>,
}

#[derive(Debug)]
enum Action {
    Read(Read),
    Grep(Grep),
    Glob(Glob),
    Write(Write),
    Edit(Edit),
    Bash(Bash),
}

impl Call {
    /// Checks the arguments, without I/O. The error is for the model.
    pub(crate) fn parse(tool: ToolName, raw_arguments: &str) -> Result<Self, String> {
        let name = tool.name();
        let action = match tool {
            ToolName::Task | ToolName::Plan => {
                return Err(format!("`{name}` is not available here."));
            }
            ToolName::Read => Action::Read(parse_arguments(name, raw_arguments)?),
            ToolName::Grep => Action::Grep(parse_arguments(name, raw_arguments)?),
            ToolName::Glob => Action::Glob(parse_arguments(name, raw_arguments)?),
            ToolName::Write => Action::Write(parse_arguments(name, raw_arguments)?),
            ToolName::Edit => Action::Edit(parse_arguments(name, raw_arguments)?),
            ToolName::Bash => Action::Bash(parse_arguments(name, raw_arguments)?),
        };
        let raw_input = match tool {
            ToolName::Write | ToolName::Edit if raw_arguments.len() > MAX_REPEATED_BYTES => None,
            _ => Some(parse_arguments(name, raw_arguments)?),
        };
        Ok(Self { action, raw_input })
    }

    /// How the call's row starts. Does no I/O.
    pub(crate) fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        let row = match &self.action {
            Action::Read(read) => read.row(workspace),
            Action::Grep(grep) => grep.row(workspace),
            Action::Glob(glob) => glob.row(),
            Action::Write(write) => write.row(workspace),
            Action::Edit(edit) => edit.row(workspace),
            Action::Bash(bash) => bash.row(),
        };
        row.raw_input(self.raw_input.clone())
    }

    /// Runs the call, asking the user where the mode says so. Returns promptly on `cx.stop`.
    pub(crate) async fn run(self, cx: &ToolContext<'_>) -> ToolOutput {
        let result = match self.action {
            Action::Read(read) => read.run(cx).await,
            Action::Grep(grep) => grep.run(cx).await,
            Action::Glob(glob) => glob.run(cx).await,
            Action::Write(write) => write.run(cx).await,
            Action::Edit(edit) => edit.run(cx).await,
            Action::Bash(bash) => bash.run(cx).await,
        };
        result.unwrap_or_else(|failure| ToolOutput::error(failure.to_string()))
    }
}

/// How a call ended.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ToolOutput {
    /// What the model is told.
    pub(crate) text: String,
    pub(crate) is_error: bool,
    /// The last change to the call's row, without a status.
    pub(crate) row: ToolCallUpdateFields,
}

impl ToolOutput {
    /// A failure whose row shows `text`.
    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::success(text)
        }
    }

    /// A success whose row shows `text`.
    pub(super) fn success(text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            row: ToolCallUpdateFields::new().content(vec![fenced("", &text)]),
            text,
            is_error: false,
        }
    }
}
