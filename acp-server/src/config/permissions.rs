//! The sections `permissions` and `sandbox`.

use std::path::{Path, PathBuf};

use super::error::Result;
use super::loader::Loader;
use super::section::{Ignored, Keys};
use super::yaml::Node;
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

pub(super) const LISTS: [(&str, Effect); 3] = [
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

pub(super) fn rules<'a>(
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
