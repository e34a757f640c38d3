//! The `write` tool.

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::{self, FileChange, NewText};
use super::read::MAX_LINE_CHARS;
use super::tool::{Effect, Tool, file_row};
use super::{ToolContext, ToolError, ToolOutput};
use crate::editor::files::Document;
use crate::text::display::counted;
use crate::text::keys::KeyFilter;
use crate::text::line_endings::{line_at, restore, to_lf, uniform_ending};
use crate::workspace::seen::Seen;
use crate::workspace::{FileError, Target, Workspace};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteTool {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

impl Tool for WriteTool {
    const NAME: &str = "write";
    const EFFECT: Effect = Effect::ChangesFile;
    const DESCRIPTION: &str =
        "Create a file, or replace one that you have read whole. For a part, use edit.";
    const REQUIRED: &[&str] = &["path", "content"];

    fn properties() -> Value {
        json!({"path": {"type": "string"}, "content": {"type": "string"}})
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

    fn apply(
        &self,
        target: &Target,
        document: &Document,
        seen: Seen,
        keys: &KeyFilter,
    ) -> Result<NewText, FileError> {
        if self.path.ends_with(std::path::is_separator) {
            return Err(target.error("was given as a folder. Give the path of a file."));
        }
        let current = document.text.as_deref();
        let (old, inserted) = (to_lf(current.unwrap_or_default()), to_lf(&self.content));
        // With a U+FFFD in the content, encoding keeps every invalid byte or fails.
        if let Some(offset) = old.find('\u{fffd}')
            && document.has_invalid_bytes
            && !inserted.contains('\u{fffd}')
        {
            return Err(target.error(format!(
                "has bytes in line {} that read shows only as \u{fffd}, and write would destroy \
                 them. Use edit on the text around them, convert the file to UTF-8 with iconv, \
                 or delete it first if all of it is to go. Nothing was written.",
                line_at(&old, offset)
            )));
        }
        if let Some(problem) = unseen_text(seen).filter(|_| old != inserted) {
            let problem = unreadable_line(&old, keys).unwrap_or(problem);
            return Err(target.error(format!("{problem}. Nothing was written.")));
        }
        let text = match current {
            Some(current) if old.contains('\n') => restore(
                current,
                &self.content,
                uniform_ending(current).unwrap_or("\n"),
            ),
            _ => self.content.clone(),
        };
        let (name, lines) = (&target.name, counted(inserted.lines().count(), "line"));
        let summary = match current {
            Some(current) if current == text && current != self.content => {
                format!("`{name}` is unchanged. {}", change::ENDINGS_ARE_KEPT)
            }
            Some(_) => format!("Wrote `{name}` ({lines})."),
            None => format!("Created `{name}` ({lines})."),
        };
        Ok(NewText {
            summary,
            places: std::iter::once(0..old.len()).collect(),
            is_known: true,
            inserted,
            text,
        })
    }
}

/// Why a write would destroy text that the agent does not know.
fn unseen_text(seen: Seen) -> Option<String> {
    let problem = match seen {
        Seen::All => return None,
        Seen::Nothing => "already exists. Read it first".to_owned(),
        Seen::AnotherVersion => "has changed since you read it. Read it again".to_owned(),
        Seen::UpTo(line) => {
            format!("has text that you have not seen, from line {line}. Read the rest")
        }
    };
    Some(format!(
        "{problem}, or use edit. If you have neither tool, write to a new path"
    ))
}

/// Why no read can show all of `text`.
fn unreadable_line(text: &str, keys: &KeyFilter) -> Option<String> {
    let first = |is_wanted: &dyn Fn(&str) -> bool| Some(text.lines().position(is_wanted)? + 1);
    if let Some(line) = first(&|line| keys.finds(line)) {
        return Some(format!(
            "has a hidden key in line {line}, which write would destroy. Use edit on the text \
             around the key"
        ));
    }
    let line = first(&|line| line.chars().nth(MAX_LINE_CHARS).is_some())?;
    Some(format!(
        "has more text in line {line} than read can show, so write cannot replace it. Use edit, \
         or delete the file first if all of it is to go"
    ))
}
