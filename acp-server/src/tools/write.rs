//! The `write` tool.

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;

use super::change::{self, Applied, Change};
use super::context::Failure;
use super::{ToolContext, ToolOutput};
use crate::text::display::counted;
use crate::text::line_endings::{restore, to_lf};
use crate::workspace::{Target, Workspace};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Write {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

impl Write {
    pub(super) fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        workspace.file_row("Write", ToolKind::Edit, &self.path, None)
    }

    pub(super) async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, Failure> {
        change::run(cx, self).await
    }
}

impl Change for Write {
    fn path(&self) -> &str {
        &self.path
    }

    fn apply(&self, target: &Target, current: Option<&str>) -> Result<Applied, Failure> {
        if self.path.ends_with(std::path::is_separator) {
            return Err(target.failure("was given as a folder. Give the path of a file."));
        }
        let text = match current {
            Some(old) if old.contains('\n') => restore(old, &to_lf(&self.content), "\n"),
            _ => self.content.clone(),
        };
        let verb = if current.is_some() {
            "Wrote"
        } else {
            "Created"
        };
        let lines = counted(text.lines().count(), "line");
        Ok(Applied {
            summary: format!("{verb} `{}` ({lines}).", target.name),
            replaced: current.map(str::to_owned),
            text,
        })
    }
}
