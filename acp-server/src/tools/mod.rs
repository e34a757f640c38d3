//! The tools that model agents call.
//!
//! To add a tool, name it in [`ToolName`], implement `Tool` in a new file, and list it in
//! `table_entry`.

mod approval;
mod arguments;
mod bash;
mod change;
mod context;
mod edit;
mod glob;
mod grep;
mod output;
pub(crate) mod plan;
mod read;
mod search;
pub(crate) mod task;
mod tool;
mod write;

pub(crate) use self::approval::path_warning;
pub(crate) use self::arguments::{parse_arguments, repairs};
pub(crate) use self::bash::{UNCONFINED, prepare_allowed_command, runs_in_editor};
pub(crate) use self::context::{PermissionAnswer, PermissionPrompt, ToolContext, ToolHost};
pub(crate) use self::output::{ToolError, ToolOutput};
pub(crate) use self::tool::PreparedCall;
use self::tool::{Effect, TableEntry};
use crate::config::ToolName;
use crate::models::ToolSpec;
use crate::workspace::Workspace;

/// `None` for `task` and `plan`, which have no row and which the agent runs itself.
fn table_entry(tool: ToolName) -> Option<TableEntry> {
    Some(match tool {
        ToolName::Task | ToolName::Plan => return None,
        ToolName::Read => TableEntry::of::<read::ReadTool>(),
        ToolName::Grep => TableEntry::of::<grep::GrepTool>(),
        ToolName::Glob => TableEntry::of::<glob::GlobTool>(),
        ToolName::Write => TableEntry::of::<write::WriteTool>(),
        ToolName::Edit => TableEntry::of::<edit::EditTool>(),
        ToolName::Bash => TableEntry::of::<bash::BashTool>(),
    })
}

/// A tool's description and parameters. `None` for `task`, whose spec depends on the pool.
pub(crate) fn spec(tool: ToolName) -> Option<ToolSpec> {
    match tool {
        ToolName::Plan => Some(plan::spec()),
        _ => table_entry(tool).map(|entry| (entry.spec)(tool.name())),
    }
}

/// Checks a call's arguments, without I/O. The error is for the model.
pub(crate) fn prepare(
    tool: ToolName,
    raw_arguments: &str,
    workspace: &Workspace,
) -> Result<PreparedCall, String> {
    let name = tool.name();
    let entry = table_entry(tool).ok_or_else(|| format!("`{name}` is not available here."))?;
    (entry.prepare)(name, raw_arguments, workspace)
}

/// Whether the tool called `name` changes nothing. A tool that is not built in may do anything.
pub(crate) fn only_reads(name: &str) -> bool {
    let tool = ToolName::all().find(|tool| tool.name() == name);
    tool.and_then(table_entry)
        .is_some_and(|entry| entry.effect == Effect::Reads)
}
