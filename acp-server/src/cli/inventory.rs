//! What a pool is read from and what it runs on, for the commands that tell the user.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::config::{Config, ModelChoice};

const VARIABLE: &str = "ACP_SERVER_CONFIG";

/// The file that is read when the command line names none. It need not exist.
pub(super) fn default_file() -> Result<PathBuf, String> {
    let folders = etcetera::choose_base_strategy()
        .map_err(|_| format!("there is no home folder for agents.yml; set {VARIABLE}"));
    let variable = std::env::var(VARIABLE).unwrap_or_default();
    let path = match Path::new(variable.trim()) {
        path if let Ok(in_home) = path.strip_prefix("~") => folders?.home_dir().join(in_home),
        path if path.as_os_str().is_empty() => {
            folders?.config_dir().join("acp-server").join("agents.yml")
        }
        path => path.to_owned(),
    };
    if path.is_relative() {
        let path = path.display();
        return Err(format!(
            "`{path}` is relative; set {VARIABLE} to an absolute path"
        ));
    }
    Ok(path)
}

/// Each agent's model, or each of its fallbacks, in the pool's order.
pub(super) fn models(pool: &Config) -> impl Iterator<Item = &ModelChoice> {
    let natives = pool.agents.iter().filter_map(|agent| agent.as_native());
    natives.flat_map(|agent| match &agent.model {
        ModelChoice::Fallback(models) => models,
        model => std::slice::from_ref(model),
    })
}
