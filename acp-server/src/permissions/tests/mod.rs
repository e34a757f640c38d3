//! Decisions on real files, with rules as the user writes them.

mod commands;
mod policy;
mod rules;

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::workspace::Workspace;

/// A session in `work`, beside a folder `home`.
struct Rig {
    permissions: Permissions,
    workspace: Workspace,
    folder: TempDir,
}

impl Rig {
    fn new(rules: &[(Effect, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (cwd, home) = (root.join("work"), root.join("home"));
        fs::create_dir(&cwd).unwrap();
        let parse = |(effect, text): &(_, &str)| Rule::parse(text, *effect, None, Some(&home));
        let rules = rules.iter().map(|it| parse(it).unwrap());
        let permissions =
            Permissions::new(PermissionConfig::default(), &cwd, ProjectRules::default());
        permissions.policy.lock().rules = Arc::new(Rules::new(rules, &[], &cwd));
        Self {
            permissions,
            workspace: Workspace::new(cwd, Vec::new()),
            folder,
        }
    }

    fn file(&self, path: &str, text: &str) -> Target {
        let path = self.workspace.cwd().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        self.workspace.resolve_as_given(&path).unwrap()
    }

    fn decide(&self, action: Action<'_>) -> Decision {
        self.permissions.decide(Actor::ModelAgent, action)
    }

    fn run(&self, line: &str) -> Decision {
        self.decide(Action::Run(&Command::new(line, &self.workspace)))
    }
}
