//! The `allow` rules that the user has saved for a project, in `permissions.json` in the data folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self};
use std::path::PathBuf;

use session_manager::Store;

use crate::text::display::visible_path;

/// The rules of each project, by the real path of its folder.
pub(crate) type Saved = BTreeMap<PathBuf, Vec<String>>;

/// Every method blocks on the disk. A store in memory has no such file.
#[derive(Debug, Clone, Default)]
pub(crate) struct ProjectRules(Option<PathBuf>);

impl ProjectRules {
    pub(crate) fn of(store: &Store) -> Self {
        Self(store.path().map(|it| it.with_file_name("permissions.json")))
    }

    /// The data folder.
    pub(super) fn folder(&self) -> Option<PathBuf> {
        std::path::absolute(self.0.as_ref()?.parent()?).ok()
    }

    pub(super) fn can_save(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn read(&self) -> Result<Saved, String> {
        let Some(path) = &self.0 else {
            return Ok(Saved::new());
        };
        let saved = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Saved::new()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        saved.map_err(|error| {
            format!(
                "{} cannot be read: {error}; mend or delete it",
                visible_path(path)
            )
        })
    }

    /// Changes the file, as the only writer among all processes.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Saved) -> T) -> Result<T, String> {
        let path = self.0.as_deref().ok_or("there is no data folder")?;
        let failed =
            |error: io::Error| format!("{} cannot be written: {error}", visible_path(path));
        let lock = File::create(path.with_extension("lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let result = self.read().and_then(|mut saved| {
            let result = change(&mut saved);
            saved.retain(|_, rules| !rules.is_empty());
            let json = serde_json::to_vec_pretty(&saved).map_err(|it| failed(it.into()))?;
            crate::os::files::replace_private(path, &json)
                .map_err(failed)
                .map(|()| result)
        });
        // Closing is not enough: a process that is being started shares the file until its `exec`.
        let _ = lock.unlock();
        result
    }
}
