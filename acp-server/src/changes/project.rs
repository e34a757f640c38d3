//! What is kept for one workspace: the store of objects, and the copies.

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::data::ChangeData;
use super::error::Result;
use super::git::{self, Git};
use super::lock::Lock;
use super::objects::Objects;
use super::repository::{self, GitFolder, Repository};
use crate::text::display::visible_path;

const MAX_NAME_CHARS: usize = 40;
const STORE_CONFIG: &str = "[core]\nbare = true\n[checkout]\nworkers = 0\n\
    [repack]\nwriteBitmaps = false\n";

/// An open project. While one exists in any process, none of its objects is removed.
#[derive(Debug)]
pub(crate) struct Project {
    pub(super) data: ChangeData,
    /// The name of `dir`.
    pub(super) key: String,
    pub(super) dir: PathBuf,
    /// The real path of the folder whose files a copy holds.
    pub(crate) root: PathBuf,
    /// The folder that it was opened for, or else `root`.
    pub(super) cwd: PathBuf,
    pub(super) repository: Option<Repository>,
    pub(super) objects: Objects,
    _in_use: Lock,
}

impl Project {
    /// The project that has the folder `cwd`.
    pub(crate) fn open(data: &ChangeData, cwd: &Path) -> Result<Arc<Self>> {
        git::version()?;
        let root = repository::root_of(cwd)?;
        let repository = Repository::at(&root)?;
        let format = repository.as_ref().and_then(Repository::object_format);
        let mut hash = fnv::FnvHasher::default();
        hash.write(root.as_os_str().as_encoded_bytes());
        hash.write(format.unwrap_or_default().as_bytes());
        let key = format!("{}-{:016x}", plain_name(&root), hash.finish());
        let mut project = Self::stored(data, &key, &root)?;
        let store = GitFolder {
            object_format: format,
            alternate: repository.as_ref().map(Repository::objects),
            excludes: repository.iter().flat_map(Repository::excludes).collect(),
            config: STORE_CONFIG,
        };
        store.write(&project.objects.0.dir)?;
        (project.repository, project.cwd) = (repository, cwd.to_owned());
        Ok(Arc::new(project))
    }

    /// The project that a record names. Its folder need not exist any more.
    pub(super) fn stored(data: &ChangeData, key: &str, root: &Path) -> Result<Self> {
        let dir = data.create()?.join("projects").join(key);
        Ok(Self {
            _in_use: Lock::shared(&use_lock(&dir))?,
            data: data.clone(),
            key: key.to_owned(),
            root: root.to_owned(),
            cwd: root.to_owned(),
            repository: None,
            objects: objects_in(&dir),
            dir,
        })
    }

    /// What git reads in a copy, besides the copy and the user's repository.
    pub(crate) fn objects_folder(&self) -> PathBuf {
        self.objects.0.dir.join("objects")
    }

    /// Fails if a snapshot would hold the copies and the store themselves.
    pub(super) fn check_data_is_outside(&self) -> Result<()> {
        if !self.dir.starts_with(&self.root) {
            return Ok(());
        }
        Err(format!(
            "the data folder lies inside {}, and so would a copy; open the project's own folder, \
             or set ACP_SERVER_DATA_DIR to a folder outside it",
            visible_path(&self.root)
        )
        .into())
    }
}

pub(super) fn objects_in(dir: &Path) -> Objects {
    Objects(Git::ours(dir.join("store.git")))
}

pub(super) fn use_lock(dir: &Path) -> PathBuf {
    dir.join("in-use")
}

/// The last part of `root`, in characters that need no quotes in a shell.
pub(super) fn plain_name(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_start_matches('.').chars().take(MAX_NAME_CHARS);
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '.' | '_');
    let name: String = name.map(|c| if is_plain(c) { c } else { '-' }).collect();
    if name.is_empty() { "root".into() } else { name }
}
