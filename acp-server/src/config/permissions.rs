//! The sections `permissions` and `sandbox`, and the rules in Claude Code's settings.

use std::path::{Path, PathBuf};

use super::error::Result;
use super::loader::{self, Loader};
use super::section::{Ignored, Keys};
use super::yaml::{self, Node};
use super::{Effect, PermissionMode, Rule, names};

pub(super) const KEYS: Keys = Keys {
    of: "`permissions`",
    known: &["mode", "allow", "ask", "deny"],
    ignored: Ignored::AllButTypos,
};

pub(super) const SANDBOX_KEYS: Keys = Keys {
    of: "`sandbox`",
    known: &["writable", "network"],
    ignored: Ignored::Only(&[]),
};

const LISTS: [(&str, Effect); 3] = [
    ("allow", Effect::Allow),
    ("ask", Effect::Ask),
    ("deny", Effect::Deny),
];
/// For each list of each file.
const MAX_RULES: usize = 2000;

pub(crate) type RuleSet = Vec<Rule>;

#[derive(Debug, Clone, Default)]
pub(crate) struct PermissionConfig {
    /// Where a new session starts.
    pub(crate) mode: PermissionMode,
    pub(crate) rules: RuleSet,
    pub(crate) sandbox: SandboxConfig,
    /// The configuration's own file, which no agent may change unasked.
    pub(crate) file: Option<PathBuf>,
    /// Whether nobody can answer a question.
    pub(crate) is_unattended: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct SandboxConfig {
    /// Absolute.
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) network: bool,
}

/// A rule that cannot be read is an error. Most other mistakes are warnings, since another
/// program's file may have sections of these names.
pub(super) fn read(
    section: Option<&Node>,
    sandbox: Option<&Node>,
    loader: &mut Loader,
) -> Result<PermissionConfig> {
    let sandbox = sandbox.map(|node| read_sandbox(node, loader)).transpose();
    let mut config = PermissionConfig {
        sandbox: (loader.or_warn(sandbox, "`sandbox` is ignored").flatten()).unwrap_or_default(),
        file: loader
            .file
            .as_deref()
            .and_then(|it| std::path::absolute(it).ok()),
        ..PermissionConfig::default()
    };
    let Some(node) = section else {
        return Ok(config);
    };
    if loader
        .or_warn(node.entries(), "`permissions` is ignored")
        .is_none()
    {
        return Ok(config);
    }
    let section = KEYS.check(node, loader)?;
    let mode = section.read("mode", |node| {
        let found = names::find(
            node.text()?,
            "a permission mode",
            &PermissionMode::ALL,
            |it| it.id(),
        );
        found.copied().map_err(|message| node.diagnostic(message))
    });
    config.mode = (loader.or_warn(mode, "sessions start in `ask`").flatten()).unwrap_or_default();
    for (key, effect) in LISTS {
        for rule in rules(section.get(key), effect, None, loader.env.home.as_deref()) {
            config.rules.push(rule?);
        }
    }
    Ok(config)
}

fn rules<'a>(
    list: Option<&'a Node>,
    effect: Effect,
    top: Option<&'a Path>,
    home: Option<&'a Path>,
) -> impl Iterator<Item = Result<Rule>> + 'a {
    let items = list.map_or(&[][..], Node::items).iter().take(MAX_RULES + 1);
    items.enumerate().map(move |(index, item)| match index {
        MAX_RULES => Err(item.diagnostic(format!(
            "a list has over {MAX_RULES} rules; join some with `*`"
        ))),
        _ => Rule::parse(item.text()?, effect, top, home).map_err(|why| item.diagnostic(why)),
    })
}

fn read_sandbox(node: &Node, loader: &mut Loader) -> Result<SandboxConfig> {
    let section = SANDBOX_KEYS.check(node, loader)?;
    let writable = section.get("writable").map_or(&[][..], Node::items).iter();
    let writable = writable.map(|it| loader.resolve(it.text()?).map_err(|why| it.diagnostic(why)));
    Ok(SandboxConfig {
        writable: writable.collect::<Result<_>>()?,
        network: section.read("network", Node::flag)?.unwrap_or(false),
    })
}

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
