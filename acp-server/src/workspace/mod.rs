//! The folders of a session, and where a path really leads.

pub(crate) mod buffers;
mod copy_paths;
pub(crate) mod disk;
mod git;
mod links;
pub(crate) mod lock;
pub(crate) mod pinned;
mod python_path;
pub(crate) mod seen;
mod sensitive;

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, io, iter};

use self::buffers::Buffers;
use self::copy_paths::CopyPaths;
pub(crate) use self::copy_paths::needs_no_quotes;
pub(crate) use self::git::{guarded_paths, passes_git};
pub(crate) use self::links::follow_links;
pub(crate) use self::sensitive::{is_protected, is_secret};
use crate::config::saved_keys;
use crate::os::stoppable::Interrupted;
use crate::text::display::visible_path;
use crate::text::keys::KeyFilter;

/// The folders that a session works in. All are absolute.
#[derive(Debug, Clone)]
pub(crate) struct Workspace {
    cwd: Arc<Path>,
    additional: Arc<[PathBuf]>,
    key_variables: Arc<[String]>,
    keys: Arc<OnceLock<KeyFilter>>,
    buffers: Buffers,
    /// For an isolated agent, whose `cwd` lies in its copy.
    copy: Option<Arc<CopyPaths>>,
}

/// Which side of an agent's isolation a path is on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Side {
    /// The agent is not isolated, or the path has nothing to do with its copy.
    #[default]
    Shared,
    OwnCopy,
    /// Among the files that the copy was made from.
    Original,
}

/// What one call did to a file. A side is `None` if the file did not exist.
#[derive(Debug)]
pub(crate) struct FileEdit {
    /// A real path.
    pub(crate) path: PathBuf,
    pub(crate) before: Option<Vec<u8>>,
    pub(crate) after: Option<Vec<u8>>,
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
    /// Whether git runs the file or takes commands from it, as under `.git`.
    pub(crate) in_git: bool,
    /// Whether another program would run what is written there, as under `.vscode`.
    pub(crate) is_protected: bool,
    /// Whether it is a `.env` file or a private key.
    pub(crate) is_secret: bool,
    pub(crate) is_folder: bool,
    /// For a path in a copy, the same path in the user's files.
    pub(crate) original: Option<PathBuf>,
    /// Further names by which a rule may know the file: its links.
    pub(crate) other_names: Vec<PathBuf>,
    pub(crate) side: Side,
}

impl Workspace {
    pub(crate) fn new(cwd: PathBuf, additional: Vec<PathBuf>) -> Self {
        Self {
            cwd: cwd.into(),
            additional: additional.into(),
            key_variables: Arc::default(),
            keys: Arc::default(),
            buffers: Buffers::default(),
            copy: None,
        }
    }

    /// Names the variables that hold the pool's keys, whatever they are called.
    pub(crate) fn withholding(mut self, key_variables: Vec<String>) -> Self {
        self.key_variables = key_variables.into();
        self
    }

    /// This workspace as an agent sees it that works in `copy`, a copy of the folder `root`.
    /// Both are real paths. Blocks on the disk.
    pub(crate) fn in_copy(&self, root: &Path, copy: &Path) -> Self {
        let paths = CopyPaths::new(self.copy.as_deref(), &self.cwd, root, copy);
        let additional = self.additional.iter().map(|it| paths.redirect(it.clone()));
        Self {
            cwd: paths.redirect(self.cwd.to_path_buf()).into(),
            additional: additional.collect(),
            copy: Some(Arc::new(paths)),
            ..self.clone()
        }
    }

    /// `text` with each path of the original files turned into the same path in the copy.
    pub(crate) fn redirect_text(&self, text: &str) -> String {
        (self.copy.as_ref()).map_or_else(|| text.to_owned(), |it| it.redirect_text(text))
    }

    /// What must lead `PYTHONPATH` in a copy, or an editable install would import the user's files.
    pub(crate) fn python_path(&self) -> Option<String> {
        let copy = self.copy.as_ref().filter(|it| !it.editable.is_empty())?;
        let folders = copy.editable.iter().map(|it| copy.redirect(it.clone()));
        env::join_paths(folders).ok()?.into_string().ok()
    }

    /// The variables that no process started in this workspace inherits.
    pub(crate) fn key_variables(&self) -> &[String] {
        &self.key_variables
    }

    /// Finds the values of [`Self::key_variables`], which a file or a command may still show.
    pub(crate) fn keys(&self) -> &KeyFilter {
        self.keys.get_or_init(|| {
            let values = (self.key_variables.iter()).filter_map(|name| saved_keys::var(name));
            KeyFilter::new(&values.collect::<Vec<_>>())
        })
    }

    pub(crate) fn buffers(&self) -> &Buffers {
        &self.buffers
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
        let path = self.absolute_as_given(Path::new(path));
        match &self.copy {
            Some(copy) => copy.redirect(path),
            None => path,
        }
    }

    fn absolute_as_given(&self, path: &Path) -> PathBuf {
        let in_home = path.strip_prefix("~").ok();
        let path = in_home
            .and_then(|rest| Some(env::home_dir()?.join(rest)))
            .unwrap_or_else(|| self.cwd.join(path));
        path.components().collect()
    }

    /// Finds where a model's path leads. Blocks on the disk.
    pub(crate) fn resolve(&self, path: &str) -> Result<Target, FileError> {
        self.resolve_as_given(&self.absolute(path))
    }

    /// As [`Self::resolve`], for a path that another program will open, and so is not redirected.
    pub(crate) fn resolve_as_given(&self, path: &Path) -> Result<Target, FileError> {
        let given = self.absolute_as_given(path);
        let name = self.name(&given);
        let Some(real) = follow_links(&given) else {
            return Err(FileError(format!(
                "`{name}` leads through too many symbolic links."
            )));
        };
        let mut roots = iter::once(self.cwd()).chain(self.additional.iter().map(PathBuf::as_path));
        let inside = roots.find_map(|root| {
            let real_root = follow_links(root)?;
            Some((root, real.strip_prefix(&real_root).ok()?, real_root))
        });
        let (root, relative, real_root) = match inside {
            Some((root, ..)) if !root.is_dir() => {
                return Err(FileError(format!(
                    "The workspace {} no longer exists, so nothing was done. \
                     If it was moved, the user must open a session in its new place.",
                    visible_path(root)
                )));
            }
            Some((root, relative, real_root)) => (root, relative, Some(real_root)),
            None => (Path::new(""), &*real, None),
        };
        let side = self.copy.as_ref().map(|it| it.side_of(&real));
        Ok(Target {
            side: side.unwrap_or_default(),
            name,
            shown: root.iter().chain(relative).collect(),
            in_workspace: real_root.is_some()
                || self
                    .copy
                    .as_ref()
                    .is_some_and(|it| it.is_original_workspace(&real)),
            in_git: passes_git(relative)
                || passes_git(given.strip_prefix(root).unwrap_or(&given))
                || git::is_guarded(&real, real_root.as_deref()),
            is_protected: is_protected(relative)
                || is_protected(given.strip_prefix(root).unwrap_or(&given)),
            is_secret: is_secret(&real) || is_secret(&given),
            is_folder: real.is_dir(),
            original: self.original_of(&real),
            // After a `..`, the path is no longer inside the folder before it.
            other_names: Vec::from_iter(
                (!given.components().any(|it| it == Component::ParentDir))
                    .then(|| self.original_of(&given).unwrap_or_else(|| given.clone())),
            ),
            real,
        })
    }

    /// Where a real path in a copy is in the user's own files.
    pub(crate) fn original_of(&self, real: &Path) -> Option<PathBuf> {
        self.copy.as_ref()?.original_of(real)
    }

    /// The real paths of the folders that the agent works in. Blocks on the disk.
    pub(crate) fn own_folders(&self) -> Vec<PathBuf> {
        let own = self.copy.as_ref().map_or(self.cwd(), |it| it.root());
        let all = iter::once(own).chain(self.additional.iter().map(PathBuf::as_path));
        let holds_original = |it: &PathBuf| self.originals().any(|top| top.starts_with(it));
        all.filter_map(follow_links)
            .filter(|it| !holds_original(it))
            .collect()
    }

    /// [`Self::own_folders`], and those that its copy was made from.
    pub(crate) fn all_folders(&self) -> Vec<PathBuf> {
        let originals = self.originals().map(Path::to_owned);
        self.own_folders().into_iter().chain(originals).collect()
    }

    fn originals(&self) -> impl Iterator<Item = &Path> {
        self.copy.iter().flat_map(|it| it.originals())
    }
}

impl Target {
    /// Whether the path is in the workspace and outside `.git`, where an edit can run code.
    pub(crate) fn is_ordinary(&self) -> bool {
        self.in_workspace && !self.in_git
    }

    /// The real path that rules are about.
    pub(crate) fn as_original(&self) -> &Path {
        self.original.as_deref().unwrap_or(&self.real)
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = &Path> {
        iter::once(self.as_original()).chain(self.other_names.iter().map(PathBuf::as_path))
    }

    /// The file at `relative` below this folder, which a walk has reached through no link.
    pub(crate) fn below(&self, relative: &Path, workspace: &Workspace) -> Self {
        let join = |path: &PathBuf| PathBuf::from_iter(path.iter().chain(relative));
        let (real, shown) = (join(&self.real), join(&self.shown));
        Self {
            name: workspace.name(&shown),
            is_secret: is_secret(&real),
            is_folder: false,
            original: workspace.original_of(&real),
            other_names: self.other_names.iter().map(join).collect(),
            real,
            shown,
            ..*self
        }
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
