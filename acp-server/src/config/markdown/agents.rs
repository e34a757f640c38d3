//! Adds the agents in `.claude/agents` to a pool.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::files::{self, Wanted};
use super::{MarkdownContext, definition, model};
use crate::config::error::Diagnostic;
use crate::config::loader::Loader;
use crate::config::names::{normalise, quoted};
use crate::config::{AgentConfig, Config};

const FOLDER: &str = ".claude/agents";

impl Config {
    /// The pool for a session in `cwd`: this pool plus the Markdown agents of
    /// that project and the home folder. Blocks on the disk.
    pub(crate) fn in_workspace(&self, cwd: &Path) -> Self {
        let (mut pool, mut warnings) = (self.clone(), Vec::new());
        // Without a model, Markdown agents could only fail.
        let Some(inherited) = model::inherited(self) else {
            return pool;
        };
        let names = (self.agents.iter().map(|it| &it.name)).chain(&self.reserved_names);
        let reserved: HashSet<_> = names.map(|it| normalise(it)).collect();
        let (project, mut added) = (self.user_folders.project(cwd), HashSet::new());

        // As in Claude Code, a project's agent hides the user's agent of the same name.
        for (root, workspace) in self.user_folders.roots(&project) {
            let context = MarkdownContext {
                pool: self,
                inherited: &inherited,
                workspace,
            };
            let agents = read_folder(root, reserved.clone(), context, &mut warnings).into_iter();
            let new = agents.filter(|agent| added.insert(normalise(&agent.name)));
            pool.agents.extend(new.map(Arc::new));
        }
        files::limit_warnings(&mut warnings, FOLDER);
        pool.warnings.extend(warnings);
        pool
    }
}

fn read_folder(
    root: &Path,
    mut taken: HashSet<String>,
    context: MarkdownContext<'_>,
    warnings: &mut Vec<String>,
) -> Vec<AgentConfig> {
    let (boundary, mut agents) = (context.workspace, Vec::new());
    for path in files::list(&root.join(FOLDER), Wanted::Markdown, boundary, warnings) {
        let mut loader = Loader::new(Some(&path), &context.pool.models.providers.env);
        let agent = files::read(&path, boundary, &|_| true, &mut loader.warnings)
            .and_then(|text| definition::read(&text, &path, context, &mut loader));
        let error = match agent {
            Ok(agent) if !taken.insert(normalise(&agent.name)) => Diagnostic::new(format!(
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
