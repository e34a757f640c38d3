//! The `write` tool.

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::{self, FileChange, NewText};
use super::tool::{Effect, PATH_DESCRIPTION, Tool, file_row, string};
use super::{ToolContext, ToolError, ToolOutput};
use crate::text::display::counted;
use crate::text::line_endings::{restore, to_lf};
use crate::workspace::{FileError, Target, Workspace};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteTool {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

impl Tool for WriteTool {
    const EFFECT: Effect = Effect::ChangesFile;
    const DESCRIPTION: &str =
        "Create a file, with its folders, or replace all of its text. To change a part, use edit.";
    const REQUIRED: &[&str] = &["path", "content"];

    fn properties() -> Value {
        json!({"path": string(PATH_DESCRIPTION), "content": string("The whole text of the file")})
    }

    fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        file_row(workspace, "Write", ToolKind::Edit, &self.path, None)
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        change::run(cx, self).await
    }
}

impl FileChange for WriteTool {
    fn path(&self) -> &str {
        &self.path
    }

    fn apply(&self, target: &Target, current: Option<&str>) -> Result<NewText, FileError> {
        if self.path.ends_with(std::path::is_separator) {
            return Err(target.error("was given as a folder. Give the path of a file."));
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
        Ok(NewText {
            summary: format!("{verb} `{}` ({lines}).", target.name),
            replaced: current.map(str::to_owned),
            text,
        })
    }
}
