//! The variables and folders that a configuration depends on.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etcetera::BaseStrategy;

type Lookup = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// The variables and folders of the process, or of a test.
#[derive(Clone)]
pub(super) struct Environment {
    lookup: Lookup,
    pub(super) home: Option<PathBuf>,
    pub(super) default_config_file: Option<PathBuf>,
}

impl Environment {
    pub(super) fn new(
        lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
        home: Option<PathBuf>,
        config_folder: Option<PathBuf>,
    ) -> Self {
        // A relative folder would be looked for in the workspace.
        Self {
            lookup: Arc::new(lookup),
            home: home.filter(|folder| folder.is_absolute()),
            default_config_file: (config_folder.filter(|folder| folder.is_absolute()))
                .map(|folder| folder.join("acp-server").join("agents.yml")),
        }
    }

    pub(super) fn of_process() -> Self {
        let folders = etcetera::choose_base_strategy().ok();
        let home = folders.as_ref().map(|it| it.home_dir().to_owned());
        Self::new(
            super::saved_keys::var,
            home,
            folders.map(|it| it.config_dir()),
        )
    }

    /// A variable's value. An empty value counts as unset.
    pub(super) fn var(&self, name: &str) -> Option<String> {
        let value = (self.lookup)(name)?;
        let value = value.trim();
        (!value.is_empty()).then(|| value.to_owned())
    }

    /// Replaces a leading `~`: editors start the server without a shell.
    pub(super) fn expand_home(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.to_owned(),
        }
    }
}

/// No variables and no folders.
impl Default for Environment {
    fn default() -> Self {
        Self::new(|_| None, None, None)
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").finish_non_exhaustive()
    }
}
