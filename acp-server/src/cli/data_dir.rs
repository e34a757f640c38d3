//! Where sessions are stored.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use session_manager::Store;

use crate::acp_client::NESTING_VARIABLE;

const VARIABLE: &str = "ACP_SERVER_DATA_DIR";

#[derive(Debug, clap::Args)]
pub(super) struct DataDir {
    /// Where sessions are stored [default: $ACP_SERVER_DATA_DIR, else acp-server in your data folder]
    #[arg(long, value_name = "DIR", global = true, display_order = 100)]
    data_dir: Option<PathBuf>,
}

/// Whether nothing was ever stored, so that a query would only create an empty database.
pub(super) fn is_unused(store: &Store) -> bool {
    let is_absent = |path: &Path| path.try_exists().is_ok_and(|exists| !exists);
    store.path().is_some_and(is_absent)
}

impl DataDir {
    /// The folder, if the command line names it.
    pub(super) fn flag(&self) -> Option<&Path> {
        self.data_dir.as_deref()
    }

    /// Nothing is opened or made until the store is used.
    pub(super) fn store(&self) -> Result<Store, String> {
        self.folder().map(Store::new)
    }

    /// A nested server uses a subfolder, to stay out of the user's session list.
    pub(super) fn store_for_serving(&self) -> Result<Store, String> {
        let is_nested = self.data_dir.is_none() && std::env::var_os(NESTING_VARIABLE).is_some();
        let folder = self.folder()?;
        Ok(Store::new(if is_nested {
            folder.join("nested")
        } else {
            folder
        }))
    }

    /// The folder, if a process without the same flags and variables might choose another.
    pub(super) fn unusual_folder(&self) -> Result<Option<PathBuf>, String> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_chosen = self.data_dir.is_some() || is_set(VARIABLE) || is_set("XDG_DATA_HOME");
        is_chosen.then(|| self.folder()).transpose()
    }

    fn folder(&self) -> Result<PathBuf, String> {
        let folders = etcetera::choose_base_strategy()
            .map_err(|_| format!("there is no home folder for sessions; set {VARIABLE}"));
        let variable = std::env::var_os(VARIABLE).filter(|value| !value.is_empty());
        let Some(folder) = self.data_dir.clone().or(variable.map(PathBuf::from)) else {
            return Ok(folders?.data_dir().join("acp-server"));
        };
        // An editor's settings go through no shell.
        if let Ok(in_home) = folder.strip_prefix("~") {
            return Ok(folders?.home_dir().join(in_home));
        }
        if folder.is_relative() && self.data_dir.is_none() {
            return Err(format!(
                "{VARIABLE} is relative, so each workspace could supply its own `{}`; \
                 give an absolute path",
                folder.display()
            ));
        }
        Ok(std::path::absolute(&folder).unwrap_or(folder))
    }
}
