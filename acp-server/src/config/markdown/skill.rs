//! One skill or command, from its file.

use std::path::{Path, PathBuf};

use super::files::{self, MayLoad};
use super::front_matter::{self, FileKind};
use crate::config::error::{Diagnostic, Result};
use crate::config::names;
use crate::config::yaml::Node;
use crate::text::cut::clip;

/// Where Claude Code cuts a description.
const MAX_DESCRIPTION_CHARS: usize = 1536;
/// What Claude Code acts on, and this server does not.
const UNSUPPORTED: [&str; 7] = [
    "context",
    "disallowed-tools",
    "effort",
    "hooks",
    "model",
    "paths",
    "shell",
];

/// Instructions that the model or the user can call up by name. A command is one without a folder.
#[derive(Debug, Clone)]
pub(crate) struct Skill {
    /// One word, fit for a slash command.
    pub(crate) name: String,
    /// A skill's `name` key, or a command's name without its folders.
    pub(super) alias: String,
    pub(crate) description: String,
    /// What to type after the command.
    pub(crate) hint: Option<String>,
    pub(crate) argument_names: Vec<String>,
    pub(crate) is_for_model: bool,
    pub(crate) is_for_user: bool,
    /// The keys of the file that have no effect here.
    pub(crate) unsupported: Vec<&'static str>,
    pub(crate) wants_grants: bool,
    pub(crate) path: PathBuf,
    /// The real path of a skill's own folder.
    pub(crate) folder: Option<PathBuf>,
    boundary: Option<PathBuf>,
}

impl Skill {
    /// `words` are the parts of its name. Blocks on the disk.
    pub(super) fn read(
        words: &[&str],
        path: &Path,
        boundary: Option<&Path>,
        may_load: MayLoad<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let (front, body) = parse(path, boundary, may_load, warnings)?;
        let entries = (front.entries()).map_err(|_| front_matter::not_keys(&front))?;
        let get = |key| (entries.iter()).find(|it| names::same(&it.key, key) && !it.is_null());
        let flag = |key| get(key).map(Node::flag).transpose();
        let text = |key| get(key).map(words_of).filter(|it| !it.is_empty());

        let mut description = text("description").unwrap_or_else(|| first_paragraph(&body));
        description.extend(text("when_to_use").map(|when| format!(" {when}")));
        let description = Vec::from_iter(description.split_whitespace()).join(" ");
        let arguments = text("arguments").unwrap_or_default();
        let arguments = arguments.split([' ', ',']).filter(|it| !it.is_empty());
        let alias = text("name").filter(|_| words.len() == 1);
        Ok(Self {
            name: one_word(&words.join(":")),
            alias: one_word(alias.as_deref().or(words.last().copied()).unwrap_or("")),
            description: clip(&description, MAX_DESCRIPTION_CHARS).into_owned(),
            hint: text("argument-hint"),
            argument_names: arguments.map(str::to_owned).collect(),
            is_for_model: flag("disable-model-invocation")? != Some(true),
            is_for_user: flag("user-invocable")? != Some(false),
            unsupported: (UNSUPPORTED.into_iter().filter(|key| get(key).is_some())).collect(),
            wants_grants: get("allowed-tools").is_some(),
            path: path.to_owned(),
            folder: None,
            boundary: boundary.map(Path::to_owned),
        })
    }

    /// The text after the front matter, as it is now. Blocks on the disk.
    pub(crate) fn body(&self, may_load: MayLoad<'_>) -> Result<String, String> {
        let parsed = parse(
            &self.path,
            self.boundary.as_deref(),
            may_load,
            &mut Vec::new(),
        );
        let parsed = parsed.map_err(|error| error.in_file(Some(&self.path)).to_string());
        Ok(parsed?.1)
    }
}

fn parse(
    path: &Path,
    boundary: Option<&Path>,
    may_load: MayLoad<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(Node, String)> {
    let text = files::read(path, boundary, may_load, warnings)?;
    if text.trim().is_empty() {
        return Err(Diagnostic::new("the file is empty; write or remove it"));
    }
    front_matter::parse(&text, FileKind::Other, warnings)
}

/// A text, or a list's texts. Of an item with keys, its `name` counts.
fn words_of(node: &Node) -> String {
    let items = node.items().iter().map(|it| it.get("name").unwrap_or(it));
    Vec::from_iter(items.filter_map(|it| it.text().ok())).join(" ")
}

fn first_paragraph(body: &str) -> String {
    let lines = body.lines().take_while(|line| !line.trim().is_empty());
    Vec::from_iter(lines.map(|line| line.trim_start_matches('#'))).join(" ")
}

fn one_word(name: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || c.is_control() || "/`".contains(c);
    name.replace(is_gap, "-")
}
