//! What models are told about each tool.

use serde_json::{Value, json};

use crate::config::ToolName;
use crate::models::ToolSpec;

/// A tool's description and parameters. Those of `task` depend on the pool, so it has none here.
pub(crate) fn spec(tool: ToolName) -> Option<ToolSpec> {
    let path = string("File path, relative to the workspace or absolute");
    let (description, properties, required): (_, _, &[&str]) = match tool {
        ToolName::Task => return None,
        ToolName::Read => (
            "Read a text file. Each line comes after its number and a tab, which are not in the file.",
            json!({
                "path": path,
                "offset": {"type": "integer", "description": "First line to read, from 1"},
                "limit": {"type": "integer", "description": "Most lines to read"},
            }),
            &["path"],
        ),
        ToolName::Grep => (
            "Search the contents of files. Returns path:line:text. Skips files ignored by git.",
            json!({
                "pattern": string("Regular expression for one line. Start with (?i) to ignore case"),
                "path": string("File or folder to search. Default: the workspace"),
                "glob": string("Search only files that match, such as *.rs"),
            }),
            &["pattern"],
        ),
        ToolName::Glob => (
            "List the files whose paths match a pattern. Skips files ignored by git.",
            json!({"pattern": string("Such as src/**/*.rs. * stays in one folder, ** crosses folders")}),
            &["pattern"],
        ),
        ToolName::Write => (
            "Create a file, with its folders, or replace all of its text. To change a part, use edit.",
            json!({"path": path, "content": string("The whole text of the file")}),
            &["path", "content"],
        ),
        ToolName::Edit => (
            "Replace text in a file. Read the file first.",
            json!({
                "path": path,
                "old_text": string("Exact text to replace, with its indentation and without line numbers. Must occur once, unless replace_all"),
                "new_text": string("Text to put in its place"),
                "replace_all": {"type": "boolean", "description": "Replace every occurrence"},
            }),
            &["path", "old_text", "new_text"],
        ),
        ToolName::Bash => (
            "Run a shell command in the workspace and return its output. Each call is a new shell \
             with no input. Background processes end when the command does.",
            json!({"command": string("The command to run")}),
            &["command"],
        ),
        ToolName::Plan => (
            "Show the user your plan for work of several steps, and keep it current. \
             Send the whole list each time.",
            json!({"entries": {"type": "array", "items": {
                "type": "object",
                "properties": {
                    "content": string("The step, in one line"),
                    "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]},
                },
                "required": ["content", "status"],
            }}}),
            &["entries"],
        ),
    };
    Some(ToolSpec {
        name: tool.name().to_owned(),
        description: description.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    })
}

fn string(description: &str) -> Value {
    json!({"type": "string", "description": description})
}
