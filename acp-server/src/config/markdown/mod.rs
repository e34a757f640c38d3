//! Agents written as Markdown for Claude Code, from `.claude/agents`.
//!
//! Invariant: a workspace may be a stranger's. Its agents bring a prompt and
//! nothing that runs, replace none of the pool's agents, and have no tool or
//! endpoint that the pool lacks. A bad file is skipped with a warning.

mod definition;
mod files;
pub(super) mod front_matter;
mod model;
mod tools;

use std::path::Path;
use std::sync::Arc;

use super::error::Diagnostic;
use super::names::{self, quoted};
use super::source::Source;
use super::{AgentConfig, Config, ModelChoice};

const FOLDER: &str = ".claude/agents";

/// A downloaded collection can have the same flaw in a hundred files.
const MAX_WARNINGS: usize = 10;

/// Whose folder a file is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FolderOwner {
    User,
    Workspace,
}

/// What a file needs from the pool to become an agent.
#[derive(Clone, Copy)]
struct MarkdownContext<'a> {
    pool: &'a Config,
    inherited: &'a ModelChoice,
    owner: FolderOwner,
}

impl Config {
    /// The pool for a session in `cwd`: this pool plus the Markdown agents of
    /// that folder and the home folder. It holds only the new warnings.
    /// Blocks on the disk.
    pub(crate) fn in_workspace(&self, cwd: &Path) -> Self {
        let mut pool = Self {
            warnings: Vec::new(),
            ..self.clone()
        };
        // Without a model, Markdown agents could only fail.
        let Some(inherited) = model::inherited(self) else {
            return pool;
        };
        let resolve = |folder: &Path| folder.canonicalize().ok();
        let home = self.origin.env.home().and_then(resolve);
        let workspace = resolve(cwd).filter(|cwd| Some(cwd) != home.as_ref());

        // As in Claude Code, a project's agent hides the user's agent of the same name.
        for (root, owner) in [
            (workspace, FolderOwner::Workspace),
            (home, FolderOwner::User),
        ] {
            let Some(root) = root else { continue };
            let context = MarkdownContext {
                pool: self,
                inherited: &inherited,
                owner,
            };
            for agent in read_folder(&root, context, &mut pool.warnings) {
                if !pool.has_name(&agent.name) {
                    pool.agents.push(Arc::new(agent));
                }
            }
        }
        if pool.warnings.len() > MAX_WARNINGS + 1 {
            let more = pool.warnings.split_off(MAX_WARNINGS).len();
            (pool.warnings).push(format!("and {more} more warnings about {FOLDER}"));
        }
        pool
    }

    fn has_name(&self, name: &str) -> bool {
        let teams = self.teams.iter().map(|team| &team.name);
        let mut names = self.agents.iter().map(|agent| &agent.name).chain(teams);
        names.any(|taken| names::same(taken, name))
    }
}

fn read_folder(
    root: &Path,
    context: MarkdownContext<'_>,
    warnings: &mut Vec<String>,
) -> Vec<AgentConfig> {
    let boundary = (context.owner == FolderOwner::Workspace).then_some(root);
    let mut agents = Vec::<AgentConfig>::new();
    for path in files::list(&root.join(FOLDER), boundary, warnings) {
        let mut source = Source::new(Some(&path), &context.pool.origin.env);
        let agent = files::read(&path, boundary)
            .and_then(|text| definition::read(&text, &path, context, &mut source))
            .and_then(|agent| {
                let is_duplicate =
                    (agents.iter()).any(|duplicate| names::same(&duplicate.name, &agent.name));
                if is_duplicate || context.pool.has_name(&agent.name) {
                    let name = quoted(&agent.name);
                    return Err(Diagnostic::new(format!(
                        "the name {name} is taken; change `name`"
                    )));
                }
                Ok(agent)
            });
        match agent {
            Ok(agent) => {
                agents.push(agent);
                warnings.extend(source.into_warnings());
            }
            Err(error) => {
                let error = error.in_file(Some(&path));
                warnings.push(format!("{error} (this agent is left out)"));
            }
        }
    }
    agents
}
