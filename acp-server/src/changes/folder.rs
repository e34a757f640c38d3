//! A folder that changes start from and land in: the workspace, or a parent's copy.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::Result;
use super::files::{self, Name};
use super::git::{Git, items, list};
use super::journal;
use super::lock::Lock;
use super::objects::Tree;
use super::project::Project;
use super::snapshot::Snapshot;

/// Lists the untracked paths that `setup` has made in a copy.
pub(super) const FROM_SETUP: &str = "from-setup";
/// Lists the paths of the workspace that no snapshot has.
const WITHHELD: &str = "withheld";

#[derive(Debug, Clone)]
pub(crate) struct Folder {
    pub(crate) project: Arc<Project>,
    pub(crate) root: PathBuf,
    /// Holds the index, the lock and the other files about this folder.
    pub(super) state: PathBuf,
}

impl Folder {
    /// The user's own files.
    pub(crate) fn workspace(project: &Arc<Project>) -> Self {
        Self {
            root: project.root.clone(),
            state: project.dir.join("workspace"),
            project: Arc::clone(project),
        }
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.root != self.project.root
    }

    /// Leaves these real paths, and no others, out of the workspace's later snapshots.
    pub(crate) fn withhold(&self, paths: &[PathBuf]) -> Result<()> {
        let names = list(paths.iter().filter_map(|it| files::name_of(&self.root, it)));
        let file = self.state.join(WITHHELD);
        match files::read(&file)? == names {
            true => Ok(()),
            false => files::write(&file, names),
        }
    }

    /// The files as they are now.
    pub(crate) fn snapshot(&self) -> Result<Tree> {
        let lock = self.lock()?;
        self.snapshot_with(&[], &lock)
    }

    /// `also` names paths that count even if they are ignored.
    pub(super) fn snapshot_with(&self, also: &[Name], _: &Lock) -> Result<Tree> {
        self.project.check_data_is_outside()?;
        let began = std::time::Instant::now();
        let snapshot = Snapshot {
            objects: &self.project.objects,
            root: &self.root,
            index: &self.index(),
            withheld: self.names(WITHHELD)?,
            left_out: (self.is_copy().then(|| self.names(FROM_SETUP))).transpose()?,
        };
        let tree = snapshot.take(also)?;
        let (micros, is_copy) = (began.elapsed().as_micros(), self.is_copy());
        tracing::debug!(micros, is_copy, "took a snapshot");
        Ok(tree)
    }

    /// Keeps out other snapshots and landings, and rolls back a landing that was cut short.
    pub(super) fn lock(&self) -> Result<Lock> {
        let lock = Lock::exclusive(&self.state.join("lock"))?;
        // A git that was killed leaves this.
        files::remove(&self.state.join("index.lock"))?;
        journal::recover(&self.project, &self.journal())?;
        Ok(lock)
    }

    pub(super) fn journal(&self) -> PathBuf {
        match self.is_copy() {
            true => self.state.join("journal"),
            false => self.project.data.journals().join(&self.project.key),
        }
    }

    pub(super) fn index(&self) -> PathBuf {
        self.state.join("index")
    }

    pub(super) fn git(&self) -> Git {
        self.project.objects.0.on(&self.root, &self.index())
    }

    /// The paths in one of the lists about this folder.
    pub(super) fn names(&self, list: &str) -> Result<HashSet<Name>> {
        let bytes = files::read(&self.state.join(list))?;
        Ok(items(&bytes).map(Name::from).collect())
    }

    /// Where `path`, a real path in the workspace, is in this folder.
    pub(crate) fn place_of(&self, path: &Path) -> Option<PathBuf> {
        let below = path.strip_prefix(&self.project.root).ok()?;
        Some(self.root.iter().chain(below).collect())
    }
}
