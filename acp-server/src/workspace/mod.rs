//! The folders of a session, and where a path really leads.

pub(crate) mod disk;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io, iter};

use acp_schema::{ToolCallLocation, ToolCallUpdateFields, ToolKind};

use crate::text::display::{literal, visible_line};
use crate::tools::ToolContext;
use crate::tools::context::Failure;

/// As many symbolic links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// The folders that a session works in. All are absolute.
#[derive(Debug, Clone)]
pub(crate) struct Workspace {
    cwd: Arc<Path>,
    additional: Arc<[PathBuf]>,
    key_variables: Arc<[String]>,
}

/// A path from a model, with `..` and symbolic links resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Target {
    /// What the model is told. It reveals nothing about where a link leads.
    pub(crate) name: String,
    /// The path that is judged and opened.
    pub(crate) real: PathBuf,
    /// `real`, under the editor's spelling of the workspace, which may itself be a link.
    pub(crate) shown: PathBuf,
    pub(crate) in_workspace: bool,
    /// Whether it is a `.git` or lies under one.
    pub(crate) in_git: bool,
    pub(crate) is_folder: bool,
}

impl Workspace {
    pub(crate) fn new(cwd: PathBuf, additional: Vec<PathBuf>) -> Self {
        Self {
            cwd: cwd.into(),
            additional: additional.into(),
            key_variables: Arc::default(),
        }
    }

    /// Names the variables that hold the pool's keys, whatever they are called.
    pub(crate) fn withholding(mut self, key_variables: Vec<String>) -> Self {
        self.key_variables = key_variables.into();
        self
    }

    /// What no program that starts here inherits.
    pub(crate) fn key_variables(&self) -> &[String] {
        &self.key_variables
    }

    /// Where relative paths start and commands run.
    pub(crate) fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Further folders that count as the workspace.
    pub(crate) fn additional(&self) -> &[PathBuf] {
        &self.additional
    }

    /// `path` for a reader: relative if it is under the working directory.
    pub(crate) fn name(&self, path: &Path) -> String {
        match path.strip_prefix(&self.cwd) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) => visible_line(&relative.to_string_lossy()),
            Err(_) => visible_line(&path.to_string_lossy()),
        }
    }

    /// The row of a call that works on one file.
    pub(crate) fn file_row(
        &self,
        verb: &str,
        kind: ToolKind,
        path: &str,
        line: Option<u32>,
    ) -> ToolCallUpdateFields {
        let path = self.absolute(path);
        ToolCallUpdateFields::new()
            .title(format!("{verb} {}", literal(&self.name(&path))))
            .kind(kind)
            .locations(vec![ToolCallLocation::new(path).line(line)])
    }

    /// Anchors a model's path without I/O. `..` stays, as its meaning depends on links.
    pub(crate) fn absolute(&self, path: &str) -> PathBuf {
        let in_home = Path::new(path).strip_prefix("~").ok();
        let path = in_home
            .and_then(|rest| Some(env::home_dir()?.join(rest)))
            .unwrap_or_else(|| self.cwd.join(path));
        path.components().collect()
    }

    pub(crate) fn resolve(&self, path: &str) -> Result<Target, Failure> {
        let given = self.absolute(path);
        let name = self.name(&given);
        let Some(real) = follow_links(&given) else {
            return Err(Failure::Other(format!(
                "`{name}` leads through too many symbolic links."
            )));
        };
        let mut roots = iter::once(self.cwd()).chain(self.additional.iter().map(PathBuf::as_path));
        let inside =
            roots.find_map(|root| Some((root, real.strip_prefix(follow_links(root)?).ok()?)));
        let (root, relative) = inside.unwrap_or((Path::new(""), &real));
        // `.git` may be a link to a folder of any name.
        let git = inside.and_then(|_| follow_links(&root.join(".git")));
        Ok(Target {
            name,
            shown: root.iter().chain(relative).collect(),
            in_workspace: inside.is_some(),
            in_git: passes_git(relative)
                || passes_git(given.strip_prefix(root).unwrap_or(&given))
                || git.is_some_and(|git| real.starts_with(git)),
            is_folder: real.is_dir(),
            real,
        })
    }
}

impl Target {
    pub(crate) fn io_failure(&self, error: io::Error) -> Failure {
        let name = self.name.clone();
        Failure::Io { name, error }
    }

    /// A failure whose sentence starts with the path.
    pub(crate) fn failure(&self, predicate: impl std::fmt::Display) -> Failure {
        Failure::Other(format!("`{}` {predicate}", self.name))
    }
}

impl ToolContext<'_> {
    pub(crate) async fn resolve(&self, path: &str) -> Result<Target, Failure> {
        let (workspace, path) = (self.workspace.clone(), path.to_owned());
        self.blocking(move |_| workspace.resolve(&path)).await
    }

    /// Fails if `path` no longer leads where it did when the user was asked.
    pub(crate) async fn confirm(&self, path: &str, target: &Target) -> Result<(), Failure> {
        if self.resolve(path).await?.real == target.real {
            return Ok(());
        }
        Err(target.failure("moved while the user was being asked, so nothing was done."))
    }
}

/// Whether a component is `.git`, in any case, as some file systems ignore it.
pub(crate) fn passes_git(path: &Path) -> bool {
    path.iter().any(|part| part.eq_ignore_ascii_case(".git"))
}

/// Like [`fs::canonicalize`], but the path need not exist. `None` for a loop of links.
pub(crate) fn follow_links(path: &Path) -> Option<PathBuf> {
    fn descend(real: &mut PathBuf, path: &Path, links_left: &mut usize) -> Option<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                Component::Prefix(_) | Component::RootDir => real.push(component),
                Component::Normal(name) => {
                    real.push(name);
                    if let Ok(destination) = fs::read_link(&real) {
                        *links_left = links_left.checked_sub(1)?;
                        real.pop();
                        descend(real, &destination, links_left)?;
                    }
                }
            }
        }
        Some(())
    }

    let (mut real, mut links_left) = (PathBuf::new(), MAX_LINKS);
    descend(&mut real, path, &mut links_left)?;
    Some(real)
}
