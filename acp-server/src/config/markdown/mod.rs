//! What is written in Markdown for Claude Code and Codex: agents, skills, commands and instructions.
//!
//! Invariant: a workspace may be a stranger's. Its files bring text and nothing that runs by
//! itself, and lead to no file outside it. Its agents replace none of the pool's, and have no
//! tool or endpoint that the pool lacks. A bad file is skipped with a warning.

mod agents;
mod definition;
mod files;
pub(super) mod folders;
pub(super) mod front_matter;
mod imports;
mod instructions;
mod model;
mod skill;
mod skills;
mod tools;

use std::path::Path;

pub(crate) use self::files::MayLoad;
pub(crate) use self::folders::UserFolders;
pub(crate) use self::instructions::{InstructionFile, InstructionReader};
pub(crate) use self::skill::Skill;
pub(crate) use self::skills::Skills;
use super::{Config, ModelChoice};

/// What a file needs from the pool to become an agent.
#[derive(Clone, Copy)]
struct MarkdownContext<'a> {
    pool: &'a Config,
    inherited: &'a ModelChoice,
    /// The project that the file is in. `None` for the user's own files.
    workspace: Option<&'a Path>,
}
