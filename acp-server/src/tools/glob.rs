//! The `glob` tool.

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::search::{Search, compile_glob};
use super::tool::{Effect, Tool};
use super::{ToolContext, ToolError, ToolOutput};
use crate::text::display::code_span;
use crate::workspace::Workspace;

const MAX_PATHS: usize = 500;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GlobTool {
    pattern: String,
}

impl Tool for GlobTool {
    const NAME: &str = "glob";
    const EFFECT: Effect = Effect::Reads;
    const DESCRIPTION: &str =
        "List the files that git does not ignore, by a pattern such as src/**/*.rs.";
    const REQUIRED: &[&str] = &["pattern"];

    fn properties() -> Value {
        json!({"pattern": {"type": "string"}})
    }

    fn row(&self, _: &Workspace) -> ToolCallUpdateFields {
        ToolCallUpdateFields::new()
            .title(format!("Find {}", code_span(&self.pattern)))
            .kind(ToolKind::Search)
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let (folder, pattern) = split(&self.pattern);
        let matcher = compile_glob(pattern)?;
        let search = Search {
            root: cx.start_reading(folder).await?,
            max_depth: (!pattern.contains("**")).then(|| pattern.split('/').count()),
            max_results: MAX_PATHS,
            shows_text: false,
            note_if_empty: "No files match. To look in every folder, start with **/.",
            note_if_full: "Narrow the pattern to see the rest.",
        };
        search
            .run(cx, move |found, results| {
                if matcher.is_match(found.relative) && !found.is_withheld {
                    results.push(&found.name);
                }
            })
            .await
    }
}

/// The folder that a pattern starts with, which needs permission like any path, and the rest.
fn split(pattern: &str) -> (&str, &str) {
    let literal = pattern
        .split(['*', '?', '[', '{', '\\'])
        .next()
        .unwrap_or("");
    match pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1)) {
        (folder, "") => (folder, "*"),
        parts => parts,
    }
}
