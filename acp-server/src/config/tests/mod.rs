//! Each case loads real files from a temporary home folder, with variables of its own.

mod agents;
mod docs;
mod examples;
mod external;
mod files;
mod markdown;
mod mcp;
mod model_switch;
mod models;
mod schema;
mod sections;
mod syntax;
mod teams;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::environment::Environment;
use super::{AgentConfig, Config, ConfigError, HttpModelConfig, ModelAgentConfig, ModelChoice};

const DEFAULT_FILE: &str = ".config/acp-server/agents.yml";

/// A user's home folder and variables.
struct User {
    home: TempDir,
    vars: HashMap<String, String>,
}

impl User {
    fn new() -> Self {
        Self {
            home: TempDir::new().unwrap(),
            vars: HashMap::new(),
        }
    }

    fn vars(mut self, vars: &[(&str, &str)]) -> Self {
        self.vars.extend(
            vars.iter()
                .map(|&(name, value)| (name.into(), value.into())),
        );
        self
    }

    fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn config(self, content: impl AsRef<[u8]>) -> Self {
        self.file(DEFAULT_FILE, content)
    }

    fn load(&self, path: Option<&str>) -> Result<Config, ConfigError> {
        let (vars, home) = (self.vars.clone(), self.home.path());
        let lookup = move |name: &str| vars.get(name).cloned();
        let env = Environment::new(lookup, Some(home.into()), Some(home.join(".config")));
        Config::load_in(path.map(Path::new), &env)
    }

    /// The error, or else what `view` shows of the pool and a line for each warning.
    fn outcome(&self, path: Option<&str>, view: View) -> String {
        self.show(self.load(path), view)
    }

    fn show(&self, loaded: Result<Config, ConfigError>, view: View) -> String {
        let text = match loaded {
            Ok(config) => {
                let warnings = config
                    .warnings
                    .iter()
                    .map(|line| format!("warning: {line}"));
                [view(&config)]
                    .into_iter()
                    .chain(warnings)
                    .collect::<Vec<_>>()
                    .join("\n")
            }
            Err(error) => format!("error: {error}"),
        };
        let resolved = self.home.path().canonicalize().unwrap();
        text.replace(resolved.to_str().unwrap(), "~")
            .replace(self.home.path().to_str().unwrap(), "~")
            .replace("~/.config/acp-server/", "")
    }
}

impl From<&str> for User {
    fn from(yaml: &str) -> Self {
        Self::new().config(yaml)
    }
}

impl From<String> for User {
    fn from(yaml: String) -> Self {
        Self::new().config(yaml)
    }
}

/// The part of a pool that a test is about, as text.
type View = fn(&Config) -> String;

#[track_caller]
fn check(user: impl Into<User>, view: View, expected: &str) {
    assert_eq!(user.into().outcome(None, view), expected);
}

/// A file with one agent, whose `keys` start on line 3.
fn agent(keys: &str) -> String {
    format!("agents:\n  a:\n    {}\n", keys.replace('\n', "\n    "))
}

fn native(agent: &AgentConfig) -> &ModelAgentConfig {
    agent.as_model_agent().unwrap()
}

fn http(agent: &AgentConfig) -> &HttpModelConfig {
    match &native(agent).model {
        ModelChoice::Http(model) => model,
        other => panic!("not an HTTP model: {other:?}"),
    }
}

/// The agents' names, with a star on the lead.
fn names(config: &Config) -> String {
    let name = |agent: &AgentConfig| {
        let star = if agent.name == config.lead.name {
            "*"
        } else {
            ""
        };
        format!("{}{star}", agent.name)
    };
    config
        .agents
        .iter()
        .map(|agent| name(agent))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The lead's model.
fn model(config: &Config) -> String {
    describe(&native(&config.lead).model)
}

fn describe(model: &ModelChoice) -> String {
    match model {
        ModelChoice::Fallback(models) => models
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join(", then "),
        ModelChoice::Http(model) => format!("{} {}", model.provider.name, model.name),
        ModelChoice::Script(script) => format!("{} holds {}", script.name, script.text),
        ModelChoice::Missing(message) => message.clone(),
    }
}
