//! The pool's configuration.
//!
//! A file goes from bytes to text (`loader`), to a tree that knows its lines
//! (`yaml`), to a [`Config`] (`top_level`, with one module for each section).
//! Each session then adds the agents, skills and instructions of its project (`markdown`).
//!
//! Invariants:
//! - Nothing is misread silently. Every key is used, or gets a warning or an
//!   error with its line.
//! - The current folder is the editor's workspace, perhaps a stranger's
//!   repository, so only a path from the command line is resolved against it.

mod agent;
mod agent_list;
mod agentpool;
mod base_url;
mod built_in;
mod catalog;
mod command;
mod environment;
mod error;
mod external;
mod hosts;
mod imported_rules;
mod installed;
mod limits;
mod loader;
mod markdown;
mod mcp;
mod model;
mod model_agent;
mod model_switch;
mod names;
mod permission_mode;
mod permissions;
mod pool;
mod price;
mod projects;
mod providers;
mod resolved;
mod rule;
pub(crate) mod saved_keys;
mod scalar;
mod section;
mod teams;
#[cfg(test)]
mod tests;
mod tool_name;
mod toolsets;
mod top_level;
mod variables;
mod yaml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use event_converter::DisplayMode;

pub(crate) use catalog::BEARER_VARIABLE;
use environment::Environment;
pub use error::ConfigError;
use error::Diagnostic;

pub(crate) use hosts::{ClusterConfig, HostConfig, HostKind};
pub(crate) use imported_rules::ImportedRules;
pub(crate) use limits::{MAX_DEPTH_VARIABLE, WorkLimits};
use loader::Loader;
pub(crate) use markdown::{
    InstructionFile, InstructionReader, MayLoad, Skill, Skills, UserFolders,
};
pub(crate) use permission_mode::PermissionMode;
pub(crate) use permissions::PermissionConfig;
pub use pool::Config;
pub(crate) use price::Price;
pub(crate) use providers::KeyedProvider;
pub(crate) use resolved::*;
pub(crate) use rule::{Effect, Pattern, Rule};
pub(crate) use tool_name::ToolName;
pub(crate) use variables::{Variables, is_identifier, names_a_credential};

const CONFIG_VARIABLE: &str = "ACP_SERVER_CONFIG";

/// The file that [`Config::load`] reads when it is given none. It need not exist.
pub(crate) fn default_file() -> Result<PathBuf, String> {
    let env = Environment::of_process();
    match named_file(&env).or(env.default_config_file) {
        Some(path) if path.is_absolute() => Ok(path),
        Some(path) => Err(format!(
            "`{}` is relative; set {CONFIG_VARIABLE} to an absolute path",
            path.display()
        )),
        None => Err(format!(
            "there is no home folder for agents.yml; set {CONFIG_VARIABLE}"
        )),
    }
}

fn named_file(env: &Environment) -> Option<PathBuf> {
    Some(env.expand_home(Path::new(&env.var(CONFIG_VARIABLE)?)))
}

impl Config {
    /// Loads `path`, else the file that `ACP_SERVER_CONFIG` names, else
    /// `acp-server/agents.yml` in the user's config folder. Only that last
    /// file may be absent, which gives the built-in pool.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or does not describe a pool that can run.
    pub fn load(path: Option<&Path>) -> Result<Self, ConfigError> {
        Self::load_in(path, &Environment::of_process())
    }

    /// Reads a pool from text. There is no folder for its paths to start at,
    /// so they must be absolute.
    ///
    /// ```
    /// # use acp_server::config::Config;
    /// let error = Config::from_yaml("limits: {max_dept: 2}").unwrap_err();
    /// assert_eq!(
    ///     error.to_string(),
    ///     "line 1: `max_dept` is not a key of `limits`; did you mean `max_depth`?",
    /// );
    /// ```
    ///
    /// # Errors
    ///
    /// If the text does not describe a pool that can run.
    pub fn from_yaml(text: &str) -> Result<Self, ConfigError> {
        top_level::read(text, Loader::new(None, &Environment::of_process()))
    }

    /// Makes the agent called `name` the lead.
    ///
    /// # Errors
    ///
    /// If the pool has no such agent.
    pub fn with_lead(mut self, name: &str) -> Result<Self, ConfigError> {
        let lead = names::find_agent(name, &self.agents, |agent| &agent.name)
            .map_err(|message| Diagnostic::new(message).in_file(None))?;
        self.lead = Arc::clone(lead);
        Ok(self)
    }

    /// Overrides the file's display mode.
    #[must_use]
    pub fn with_display_mode(mut self, mode: DisplayMode) -> Self {
        self.display_mode = mode;
        self
    }

    fn load_in(path: Option<&Path>, env: &Environment) -> Result<Self, ConfigError> {
        if let Some(path) = path {
            return Self::from_file(&env.expand_home(path), env);
        }
        if let Some(path) = named_file(env) {
            if !path.is_absolute() {
                let message = format!(
                    "{CONFIG_VARIABLE} is relative, so each workspace could supply its own \
                     `{}`; give an absolute path",
                    path.display()
                );
                return Err(Diagnostic::new(message).in_file(None));
            }
            return Self::from_file(&path, env);
        }

        let mut loader = Loader::new(None, env);
        if let Some(path) = &env.default_config_file {
            if !loader::is_absent(path) {
                return Self::from_file(path, env);
            }
            let lookalike = path.with_extension("yaml");
            if lookalike.is_file() {
                let message = format!(
                    "{} is not read; rename it to agents.yml",
                    lookalike.display()
                );
                loader.warnings.push(Diagnostic::new(message));
            }
        }
        top_level::read("", loader)
    }

    fn from_file(path: &Path, env: &Environment) -> Result<Self, ConfigError> {
        let mut loader = Loader::new(Some(path), env);
        let text = loader::read_text(path, yaml::MAX_MEBIBYTES, &mut loader.warnings)
            .map_err(|error| error.in_file(Some(path)))?;
        top_level::read(&text, loader)
    }
}
