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
struct Home {
    home: TempDir,
    vars: HashMap<String, String>,
}

impl Home {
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

    /// The error, or else what `render` shows of the pool and a line for each warning.
    fn outcome(&self, path: Option<&str>, render: Render) -> String {
        self.show(self.load(path), render)
    }

    fn show(&self, loaded: Result<Config, ConfigError>, render: Render) -> String {
        let text = match loaded {
            Ok(config) => {
                let errors = join(&config.errors, "", |line| format!("\nleft out: {line}"));
                let warnings = config.warnings.iter();
                render(&config) + &errors + &join(warnings, "", |line| format!("\nwarning: {line}"))
            }
            Err(error) => format!("error: {error}"),
        };
        let resolved = self.home.path().canonicalize().unwrap();
        text.replace(resolved.to_str().unwrap(), "~")
            .replace(self.home.path().to_str().unwrap(), "~")
            .replace("~/.config/acp-server/", "")
    }
}

impl From<&str> for Home {
    fn from(yaml: &str) -> Self {
        Self::new().config(yaml)
    }
}

impl From<String> for Home {
    fn from(yaml: String) -> Self {
        Self::new().config(yaml)
    }
}

/// The part of a pool that a test is about, as text.
type Render = fn(&Config) -> String;

#[track_caller]
fn check(user: impl Into<Home>, render: Render, expected: &str) {
    assert_eq!(user.into().outcome(None, render), expected);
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

fn join<I: IntoIterator>(items: I, gap: &str, show: impl Fn(I::Item) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(gap)
}

/// The agents' names, with a star on the lead.
fn names(config: &Config) -> String {
    join(&config.agents, " ", |agent| match &agent.name {
        name if *name == config.lead.name => format!("{name}*"),
        name => name.clone(),
    })
}

/// The lead's model.
fn model(config: &Config) -> String {
    describe(&native(&config.lead).model)
}

fn describe(model: &ModelChoice) -> String {
    match model {
        ModelChoice::Fallback(models) => join(models, ", then ", describe),
        ModelChoice::Http(model) => format!("{} {}", model.provider.name, model.name),
        ModelChoice::Script(script) => format!("{} holds {}", script.name, script.text),
        ModelChoice::Missing(message) => message.clone(),
    }
}
