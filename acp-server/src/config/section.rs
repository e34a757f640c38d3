//! Reads a mapping with fixed keys, and reports unknown keys.

use super::error::Result;
use super::loader::Loader;
use super::names;
use super::yaml::Node;

/// The keys of one kind of section.
pub(super) struct Keys {
    /// Names the section in messages, as in "an agent".
    pub(super) of: &'static str,
    pub(super) known: &'static [&'static str],
    pub(super) ignored: Ignored,
}

/// The keys that earlier releases ignored. A file that they took must still load, so
/// neither a typo of one of these nor one in the wrong place is an error.
const ONCE_IGNORED: &[&str] = &[
    "extends",
    "host",
    "hosts",
    "isolation",
    "max_check_retries",
    "max_turn_cost",
    "max_turn_tokens",
    "permissions",
    "price",
    "projects",
    "sandbox",
    "skills",
];

/// Which unknown keys get a warning. The rest are errors.
pub(super) enum Ignored {
    /// The keys in any of these lists.
    Only(&'static [&'static [&'static str]]),
    /// All but typos of a known key.
    AllButTypos,
}

/// A mapping whose keys have been checked.
pub(super) struct Section<'a> {
    node: &'a Node,
    keys: &'a Keys,
}

impl Keys {
    /// Whether `key` is one of these, and an error outside this section.
    pub(super) fn owns(&self, key: &str) -> bool {
        self.known.contains(&key) && !ONCE_IGNORED.contains(&key)
    }

    pub(super) fn check<'a>(&'a self, node: &'a Node, loader: &mut Loader) -> Result<Section<'a>> {
        for entry in node.entries()? {
            self.check_key(entry, loader)?;
        }
        Ok(Section { node, keys: self })
    }

    fn check_key(&self, entry: &Node, loader: &mut Loader) -> Result<()> {
        let key = entry.key.as_str();
        // The usual keys for YAML anchors, and for an editor's schema.
        let is_users_own = key.starts_with("x-") || key.starts_with(['.', '_', '$']);
        if self.known.contains(&key) || is_users_own {
            return Ok(());
        }
        if key.starts_with(char::is_whitespace) {
            return Err(entry.diagnostic("this line is indented with a special space, such as a no-break one; use plain spaces"));
        }
        let known = self.known.iter().copied();
        let is_ignored = match self.ignored {
            Ignored::Only(lists) => lists.iter().any(|keys| keys.contains(&key)),
            Ignored::AllButTypos => {
                names::nearest(key, known.clone().filter(|it| self.owns(it))).is_none()
            }
        };
        let unknown = || names::unknown(key, &format!("a key of {}", self.of), known.clone());
        match names::nearest(key, known.clone()) {
            _ if !is_ignored => return Err(entry.diagnostic(unknown())),
            Some(near) if !self.owns(near) => loader.warn(entry, unknown()),
            _ => loader.ignore(entry, key),
        }
        Ok(())
    }
}

impl<'a> Section<'a> {
    /// The value of a key. A key left empty, or set to `~`, counts as omitted.
    pub(super) fn get(&self, key: &str) -> Option<&'a Node> {
        self.written(key).filter(|node| !node.is_null())
    }

    /// Like [`Self::get`], but also gives a key that has no value.
    pub(super) fn written(&self, key: &str) -> Option<&'a Node> {
        debug_assert!(self.keys.known.contains(&key), "`{key}` is not declared");
        (self.node.entries().ok()?.iter()).find(|entry| entry.key == key)
    }

    /// The value of a key that has two spellings.
    pub(super) fn either(&self, key: &str, alias: &str) -> Result<Option<&'a Node>> {
        match (self.get(key), self.get(alias)) {
            (Some(_), Some(duplicate)) => Err(duplicate.diagnostic(format!(
                "`{alias}` and `{key}` set the same thing; keep only `{key}`"
            ))),
            (node, duplicate) => Ok(node.or(duplicate)),
        }
    }

    /// The entries of a mapping that may be omitted.
    pub(super) fn entries(&self, key: &str) -> Result<&'a [Node]> {
        self.get(key).map_or(Ok(&[]), Node::entries)
    }

    /// Reads a key that may be omitted.
    pub(super) fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }
}
