//! The folders of a session, and where a path really leads.

pub(crate) mod disk;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io, iter};

use crate::os::stoppable::Interrupted;
use crate::text::display::visible_path;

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
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Target {
    /// The path as the model is told it, which does not reveal where a link leads.
    pub(crate) name: String,
    /// The path that permissions are checked for, and that is opened.
    pub(crate) real: PathBuf,
    /// `real`, under the editor's spelling of the workspace, which may itself be a link.
    pub(crate) shown: PathBuf,
    pub(crate) in_workspace: bool,
    /// Whether the path is a `.git` or lies under one.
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

    /// The variables that no process started in this workspace inherits.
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

    /// `path` for display: relative if it is under the working directory.
    pub(crate) fn name(&self, path: &Path) -> String {
        match path.strip_prefix(&self.cwd) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) => visible_path(relative),
            Err(_) => visible_path(path),
        }
    }

    /// Makes a model's path absolute, without I/O. `..` stays, as its meaning depends on links.
    pub(crate) fn absolute(&self, path: &str) -> PathBuf {
        let in_home = Path::new(path).strip_prefix("~").ok();
        let path = in_home
            .and_then(|rest| Some(env::home_dir()?.join(rest)))
            .unwrap_or_else(|| self.cwd.join(path));
        path.components().collect()
    }

    /// Finds where a model's path leads. Blocks on the disk.
    pub(crate) fn resolve(&self, path: &str) -> Result<Target, FileError> {
        let given = self.absolute(path);
        let name = self.name(&given);
        let Some(real) = follow_links(&given) else {
            return Err(FileError(format!(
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
    /// Whether the path is in the workspace and outside `.git`, where an edit can run code.
    pub(crate) fn is_ordinary(&self) -> bool {
        self.in_workspace && !self.in_git
    }

    pub(crate) fn io_error(&self, error: io::Error) -> FileError {
        FileError(format!("`{}`: {error}", self.name))
    }

    /// An error whose sentence starts with the path.
    pub(crate) fn error(&self, predicate: impl std::fmt::Display) -> FileError {
        FileError(format!("`{}` {predicate}", self.name))
    }
}

/// Why a path could not be resolved, read or written, in words for a model.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct FileError(String);

impl From<Interrupted> for FileError {
    fn from(interrupted: Interrupted) -> Self {
        Self(interrupted.to_string())
    }
}

/// Whether a component is `.git`, in any case, as some file systems ignore case.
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
