//! The `projects` section.

use ignore::gitignore::GitignoreBuilder;

use super::ProjectConfig;
use super::error::Result;
use super::loader::Loader;
use super::names::quoted;
use super::section::{Ignored, Keys};
use super::yaml::Node;

pub(super) const KEYS: Keys = Keys {
    of: "a project",
    known: &["setup", "check", "protect"],
    ignored: Ignored::Only(&[]),
};

/// A mistake here is a warning, since another program's file may have a section of this name.
pub(super) fn read(node: Option<&Node>, loader: &mut Loader) -> Vec<ProjectConfig> {
    let entries = node.map_or(Ok(&[][..]), Node::entries);
    let entries = loader.or_warn(entries, "`projects` is ignored");
    let projects = entries.unwrap_or_default().iter().filter_map(|entry| {
        let project = read_project(entry, loader);
        let effect = format!("{} gets no setup and no check", quoted(&entry.key));
        loader.or_warn(project, &effect)
    });
    projects.collect()
}

fn read_project(node: &Node, loader: &mut Loader) -> Result<ProjectConfig> {
    if KEYS.known.contains(&&*node.key) && !node.is_map() {
        return Err(node.diagnostic(format!(
            "`{}` is a key of a project; indent it under that project's folder",
            node.key
        )));
    }
    let section = KEYS.check(node, loader)?;
    let command = |key| {
        let text = section.read(key, Node::text)?;
        Ok(text.filter(|it| !it.is_empty()).map(str::to_owned))
    };
    let folder = (loader.resolve(&node.key)).map_err(|error| node.diagnostic(error))?;
    if !folder.is_dir() {
        let message = format!(
            "{} is not a folder, so its settings do nothing",
            folder.display()
        );
        loader.warn(node, message);
    }
    Ok(ProjectConfig {
        setup: command("setup")?,
        check: command("check")?,
        protect: section.read("protect", read_patterns)?,
        folder,
    })
}

fn read_patterns(node: &Node) -> Result<Vec<String>> {
    let patterns = node.items().iter().map(|item| {
        let pattern = item.text()?;
        let pattern =
            (pattern.strip_prefix("./")).map_or(pattern.to_owned(), |it| format!("/{it}"));
        match GitignoreBuilder::new("").add_line(None, &pattern) {
            Ok(_) => Ok(pattern),
            Err(error) => Err(item.diagnostic(format!("{error}; write it as in .gitignore"))),
        }
    });
    patterns.collect()
}
