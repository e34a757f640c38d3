//! The tools that model agents call.
//!
//! To add a tool, name it in [`ToolName`], implement `Tool` in a new file, and list it in `table`.

mod approval;
mod arguments;
mod bash;
mod change;
mod commands;
mod context;
mod edit;
mod fetch;
mod glob;
mod grep;
pub(crate) mod image;
pub(crate) mod listing;
mod output;
pub(crate) mod plan;
mod read;
mod search;
pub(crate) mod skill;
pub(crate) mod task;
mod tool;
mod write;

pub(crate) use self::approval::path_warning;
pub(crate) use self::arguments::{parse_arguments, repairs};
pub(crate) use self::bash::{prepare_allowed_command, runs_in_editor, where_it_runs};
pub(crate) use self::commands::SessionCommands;
pub(crate) use self::context::{PermissionAnswer, PermissionPrompt, Reporter, ToolContext};
pub(crate) use self::output::{ToolError, ToolOutput};
pub(crate) use self::tool::PreparedCall;
use self::tool::{Effect, TableEntry};
use crate::config::{Skills, ToolName};
use crate::models::ToolSpec;
use crate::workspace::Workspace;

/// What each name grants. `task` and `plan` have no row, and the agent runs them itself.
fn table(tool: ToolName) -> Vec<TableEntry> {
    match tool {
        ToolName::Task | ToolName::Plan => Vec::new(),
        ToolName::Read => vec![TableEntry::of::<read::ReadTool>()],
        ToolName::Grep => vec![TableEntry::of::<grep::GrepTool>()],
        ToolName::Glob => vec![TableEntry::of::<glob::GlobTool>()],
        ToolName::Write => vec![TableEntry::of::<write::WriteTool>()],
        ToolName::Edit => vec![TableEntry::of::<edit::EditTool>()],
        ToolName::Bash => vec![
            TableEntry::of::<bash::BashTool>(),
            TableEntry::of::<bash::OutputTool>(),
            TableEntry::of::<bash::StopTool>(),
        ],
        ToolName::Skill => vec![TableEntry::of::<skill::SkillTool>()],
        ToolName::Fetch => vec![TableEntry::of::<fetch::FetchTool>()],
    }
}

/// The descriptions and parameters of what a name grants. Those of `task` come from the pool.
pub(crate) fn specs(tool: ToolName, skills: &Skills) -> Vec<ToolSpec> {
    match tool {
        ToolName::Plan => vec![plan::spec()],
        ToolName::Skill => Vec::from_iter(skill::spec(skills)),
        _ => table(tool).iter().map(|entry| (entry.spec)()).collect(),
    }
}

/// Checks a call's arguments, without I/O. The error is for the model.
/// `None` if `granted` has no tool of this name.
pub(crate) fn prepare(
    granted: &[ToolName],
    name: &str,
    raw_arguments: &str,
    workspace: &Workspace,
) -> Option<Result<PreparedCall, String>> {
    let entry = find(granted.iter().copied(), name)?;
    Some((entry.prepare)(raw_arguments, workspace))
}

/// Whether the tool called `name` changes nothing. A tool that is not built in may do anything.
pub(crate) fn only_reads(name: &str) -> bool {
    find(ToolName::all(), name).is_some_and(|entry| entry.effect == Effect::Reads)
}

fn find(tools: impl Iterator<Item = ToolName>, name: &str) -> Option<TableEntry> {
    tools.flat_map(table).find(|entry| entry.name == name)
}
