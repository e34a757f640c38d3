//! A copy of the workspace, held for one task. Later tasks reuse its folder.

mod exchange;
mod reset;
mod save;
mod setup;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::exchange::Exchange;
use super::error::Result;
use super::files;
use super::folder::Folder;
use super::lock::Lock;
use super::project::{Project, plain_name};

/// Holds the id of the change whose work is not saved yet.
const UNSAVED: &str = "unsaved";
/// Lists the paths that file tools wrote during the task.
const WRITTEN: &str = "written";
/// Lists the ignored paths that the next task must not find.
const LEFTOVERS: &str = "leftovers";
/// Its time says when the copy was last taken.
const LAST_USED: &str = "last-used";

/// A copy that no other task uses until this is dropped.
#[derive(Debug)]
pub(crate) struct WorkingCopy {
    pub(crate) folder: Folder,
    pub(crate) number: u32,
    _in_use: Lock,
}

impl WorkingCopy {
    /// The first copy that is free, or else a new one. Its files are not up to date yet.
    pub(crate) fn take_any(project: &Arc<Project>) -> Result<Self> {
        project.check_data_is_outside()?;
        let mut number = 0;
        loop {
            number += 1;
            let Some(copy) = Self::lock(project, number)? else {
                continue;
            };
            match copy.rescue() {
                Ok(()) => return copy.mark_used(),
                Err(error) => {
                    tracing::warn!("a copy is left alone, as it has unsaved work: {error}")
                }
            }
        }
    }

    /// The copy with this number. `None` while another task has it.
    pub(crate) fn take(project: &Arc<Project>, number: u32) -> Result<Option<Self>> {
        let copy = Self::lock(project, number)?;
        let rescued = copy.map(|copy| copy.rescue().and_then(|()| copy.mark_used()));
        rescued.transpose()
    }

    fn lock(project: &Arc<Project>, number: u32) -> Result<Option<Self>> {
        let place = CopyPlace(project.dir.join("copies").join(number.to_string()));
        Ok(place.try_lock()?.map(|lock| Self {
            folder: Folder {
                project: Arc::clone(project),
                root: place.0.join(plain_name(&project.root)),
                state: place.state(),
            },
            number,
            _in_use: lock,
        }))
    }

    fn mark_used(self) -> Result<Self> {
        files::write(&self.state(LAST_USED), "").map(|()| self)
    }

    fn state(&self, name: &str) -> PathBuf {
        self.folder.state.join(name)
    }

    /// Removes the files and all that is known of them.
    fn remove(&self) -> Result<()> {
        CopyPlace(self.folder.state.with_file_name("")).empty()
    }

    /// Notes that a file tool has written `path`, which is then saved even if it is ignored.
    pub(crate) fn note_written(&self, path: &Path) -> Result<()> {
        let name = files::name_of(&self.folder.root, path);
        files::append(&self.state(WRITTEN), super::git::list(name))
    }
}

/// The folder `copies/N`, which holds a copy's files and its state.
pub(super) struct CopyPlace(pub(super) PathBuf);

impl CopyPlace {
    /// Those of the project in `dir` that are not empty.
    pub(super) fn all(dir: &Path) -> impl Iterator<Item = Self> + use<> {
        let places = files::children(&dir.join("copies")).map(Self);
        places.filter(|place| place.state().exists())
    }

    fn state(&self) -> PathBuf {
        self.0.join(".state")
    }

    pub(super) fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_exclusive(&self.0.join(".in-use"))
    }

    pub(super) fn idle_time(&self) -> std::time::Duration {
        let used = self
            .state()
            .join(LAST_USED)
            .metadata()
            .and_then(|it| it.modified());
        used.ok()
            .and_then(|it| it.elapsed().ok())
            .unwrap_or_default()
    }

    /// The id of the change whose work only this copy has.
    pub(super) fn unsaved(&self) -> Option<String> {
        std::fs::read_to_string(self.state().join(UNSAVED)).ok()
    }

    /// The caller holds the lock, whose file stays.
    pub(super) fn empty(&self) -> Result<()> {
        // Without this first, a kill would leave files that the state no longer describes.
        files::remove(&self.state().join("index"))?;
        let mut contents = files::children(&self.0).filter(|it| !it.ends_with(".in-use"));
        contents.try_for_each(|path| files::remove(&path))
    }
}
