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
use super::loader::Loader;
use super::names::{self, quoted};
use super::{AgentConfig, Config, ModelChoice};

const FOLDER: &str = ".claude/agents";

/// A downloaded collection can have the same flaw in a hundred files.
const MAX_WARNINGS: usize = 10;

/// What a file needs from the pool to become an agent.
#[derive(Clone, Copy)]
struct MarkdownContext<'a> {
    pool: &'a Config,
    inherited: &'a ModelChoice,
    /// The workspace that the file is in. `None` for the user's own files.
    workspace: Option<&'a Path>,
}

impl Config {
    /// The pool for a session in `cwd`: this pool plus the Markdown agents of
    /// that folder and the home folder. Blocks on the disk.
    pub(crate) fn in_workspace(&self, cwd: &Path) -> Self {
        let (mut pool, mut warnings) = (self.clone(), Vec::new());
        // Without a model, Markdown agents could only fail.
        let Some(inherited) = model::inherited(self) else {
            return pool;
        };
        let resolve = |folder: &Path| folder.canonicalize().ok();
        let home = self.models.providers.env.home.as_deref().and_then(resolve);
        let workspace = resolve(cwd).filter(|cwd| Some(cwd) != home.as_ref());

        // As in Claude Code, a project's agent hides the user's agent of the same name.
        for root in [&workspace, &home].into_iter().flatten() {
            let context = MarkdownContext {
                pool: self,
                inherited: &inherited,
                workspace: workspace.as_deref().filter(|it| it == root),
            };
            for agent in read_folder(root, context, &mut warnings) {
                if !pool.has_name(&agent.name) {
                    pool.agents.push(Arc::new(agent));
                }
            }
        }
        if warnings.len() > MAX_WARNINGS + 1 {
            let more = warnings.split_off(MAX_WARNINGS).len();
            warnings.push(format!("and {more} more warnings about {FOLDER}"));
        }
        pool.warnings.extend(warnings);
        pool
    }

    fn has_name(&self, name: &str) -> bool {
        let agents = self.agents.iter().map(|agent| &agent.name);
        (agents.chain(&self.reserved_names)).any(|taken| names::same(taken, name))
    }
}

fn read_folder(
    root: &Path,
    context: MarkdownContext<'_>,
    warnings: &mut Vec<String>,
) -> Vec<AgentConfig> {
    let (boundary, mut agents) = (context.workspace, Vec::<AgentConfig>::new());
    for path in files::list(&root.join(FOLDER), boundary, warnings) {
        let mut loader = Loader::new(Some(&path), &context.pool.models.providers.env);
        let agent = files::read(&path, boundary, &mut loader.warnings)
            .and_then(|text| definition::read(&text, &path, context, &mut loader));
        let is_taken = |name: &str| {
            context.pool.has_name(name) || agents.iter().any(|it| names::same(&it.name, name))
        };
        let error = match agent {
            Ok(agent) if is_taken(&agent.name) => Diagnostic::new(format!(
                "the name {} is taken; change `name`",
                quoted(&agent.name)
            )),
            Ok(agent) => {
                agents.push(agent);
                warnings.extend(loader.into_warnings());
                continue;
            }
            Err(error) => error,
        };
        let error = error.in_file(Some(&path));
        warnings.push(format!("{error} (this agent is left out)"));
    }
    agents
}
