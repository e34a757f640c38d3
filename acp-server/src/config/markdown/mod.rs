//! Agents written as Markdown for Claude Code, from `.claude/agents`.
//!
//! Invariant: a workspace may be a stranger's. Its agents bring a prompt and
//! nothing that runs, replace none of the pool's agents, and have no tool or
//! endpoint that the pool lacks. A bad file costs only itself.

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
enum Owner {
    User,
    Workspace,
}

/// What a file is read against.
#[derive(Clone, Copy)]
struct Setting<'a> {
    pool: &'a Config,
    inherited: &'a ModelChoice,
    owner: Owner,
}

impl Config {
    /// The pool for a session in `cwd`: this one, and the Markdown agents of
    /// that folder and the home folder. Its warnings are only the new ones.
    /// Blocks on the disk.
    pub(crate) fn in_workspace(&self, cwd: &Path) -> Self {
        let mut pool = Self {
            warnings: Vec::new(),
            ..self.clone()
        };
        // Without a model they could only fail.
        let Some(inherited) = model::inherited(self) else {
            return pool;
        };
        let resolve = |folder: &Path| folder.canonicalize().ok();
        let home = self.origin.env.home().and_then(resolve);
        let workspace = resolve(cwd).filter(|cwd| Some(cwd) != home.as_ref());

        // As in Claude Code, a project's agent hides the user's of the same name.
        for (root, owner) in [(workspace, Owner::Workspace), (home, Owner::User)] {
            let Some(root) = root else { continue };
            let setting = Setting {
                pool: self,
                inherited: &inherited,
                owner,
            };
            for agent in read_folder(&root, setting, &mut pool.warnings) {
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

fn read_folder(root: &Path, setting: Setting<'_>, warnings: &mut Vec<String>) -> Vec<AgentConfig> {
    let fence = (setting.owner == Owner::Workspace).then_some(root);
    let mut agents = Vec::<AgentConfig>::new();
    for path in files::list(&root.join(FOLDER), fence, warnings) {
        let mut source = Source::new(Some(&path), &setting.pool.origin.env);
        let agent = files::read(&path, fence)
            .and_then(|text| definition::read(&text, &path, setting, &mut source))
            .and_then(|agent| {
                let is_twin = (agents.iter()).any(|twin| names::same(&twin.name, &agent.name));
                if is_twin || setting.pool.has_name(&agent.name) {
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
            Err(problem) => {
                let problem = problem.in_file(Some(&path));
                warnings.push(format!("{problem} (this agent is left out)"));
            }
        }
    }
    agents
}
