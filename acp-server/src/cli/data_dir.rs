//! Where sessions are stored.

use std::path::PathBuf;

use etcetera::BaseStrategy;
use session_manager::Store;

const VARIABLE: &str = "ACP_SERVER_DATA_DIR";

#[derive(Debug, clap::Args)]
pub(super) struct DataDir {
    /// Where sessions are stored [default: $ACP_SERVER_DATA_DIR, else acp-server in your data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl DataDir {
    /// Nothing is opened or made until the store is used.
    pub(super) fn store(&self) -> Result<Store, String> {
        let folders = etcetera::choose_base_strategy()
            .map_err(|_| format!("there is no home folder for sessions; set {VARIABLE}"));
        let variable = std::env::var_os(VARIABLE).filter(|value| !value.is_empty());
        let Some(folder) = self.data_dir.clone().or(variable.map(PathBuf::from)) else {
            return Ok(Store::new(folders?.data_dir().join("acp-server")));
        };
        // An editor's settings go through no shell.
        if let Ok(in_home) = folder.strip_prefix("~") {
            return Ok(Store::new(folders?.home_dir().join(in_home)));
        }
        if folder.is_relative() && self.data_dir.is_none() {
            return Err(format!(
                "{VARIABLE} is relative, so each workspace could supply its own `{}`; \
                 give an absolute path",
                folder.display()
            ));
        }
        Ok(Store::new(std::path::absolute(&folder).unwrap_or(folder)))
    }
}
