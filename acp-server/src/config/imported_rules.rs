//! The rules in Claude Code's settings.

use std::path::{Path, PathBuf};

use super::loader;
use super::permissions::{LISTS, RuleSet, rules};
use super::yaml::{self, Node};

/// The `deny` and `ask` rules in Claude Code's settings. A workspace may be a stranger's, so
/// `allow` is not read.
#[derive(Debug, Default)]
pub(crate) struct ImportedRules {
    pub(crate) rules: RuleSet,
    /// The files that had any.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

impl ImportedRules {
    /// From the home folder, and from `cwd` up to the top of its repository. Blocks on the disk.
    pub(crate) fn read(cwd: &Path, home: Option<&Path>) -> Self {
        // The outermost one counts, so that a `git init` cannot hide a rule.
        let tops = cwd.ancestors().enumerate();
        let top = tops.filter(|(_, it)| it.join(".git").exists()).last();
        let depth = top.map_or(0, |(depth, _)| depth);
        let folders = cwd
            .ancestors()
            .take(depth + 1)
            .filter(|it| Some(*it) != home);
        let tops = folders.map(|it| (it, it.to_owned()));
        let mut imported = Self::default();
        for (folder, top) in tops.chain(home.map(|it| (it, it.join(".claude")))) {
            for name in ["settings.json", "settings.local.json"] {
                let file = folder.join(".claude").join(name);
                // Opening a FIFO would block.
                if file.is_file() {
                    imported.add(file, &top, home);
                }
            }
        }
        imported
    }

    fn add(&mut self, file: PathBuf, top: &Path, home: Option<&Path>) {
        let text = loader::read_text(&file, yaml::MAX_MEBIBYTES, &mut Vec::new());
        let root = text.and_then(|text| yaml::parse(&text));
        let before = self.rules.len();
        let mut warn = |mut problem: super::Diagnostic, effect: &str| {
            problem.message += effect;
            self.warnings.push(problem.in_file(Some(&file)).to_string());
        };
        let root = root.map_err(|problem| warn(problem, " (none of its rules applies)"));
        let section = root.as_ref().ok().and_then(|it| it.get("permissions"));
        if let Some(Err(problem)) = section.map(Node::entries) {
            warn(problem, " (none of its rules applies)");
        }
        for (key, effect) in &LISTS[1..] {
            for rule in rules(section.and_then(|it| it.get(key)), *effect, Some(top), home) {
                self.rules
                    .extend(rule.map_err(|problem| warn(problem, " (it does not apply)")));
            }
        }
        self.files
            .extend((self.rules.len() > before).then_some(file));
    }
}
