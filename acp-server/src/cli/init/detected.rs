//! The keys and agents on this machine, and the agents.yml that uses them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use crate::config::{AgentConfig, AgentKind, Config, ExternalAgentConfig, KeyedProvider};

const HEADER: &str = "\
# The agents of acp-server. After a change, check it with `acp-server doctor`.
# Keys stay in the environment: this file only names their variables.
";
const NOTHING_FOUND: &str = include_str!("nothing_found.yml");
const LEAD: &str = "  \
  # `extends` takes a built-in agent's prompt, tools and description.
  # A `system_prompt` of your own is added to that prompt.
  lead:
    extends: lead
    # Agents that name no model share this one.
";
const SUBAGENTS: &str = "
  explorer:
    extends: explorer

  worker:
    extends: worker
";
const EXTERNAL_COMMENT: &str = "  \
  # Other programs. Each gets only the keys that its `env` names; without one,
  # it uses its own login. `PATH` is there for editors that lack your shell's.
";

pub(super) struct Detected {
    pub(super) keys: Vec<KeyedProvider>,
    /// The lead's model, as `provider:name`.
    model: Option<String>,
    /// The external agents on `PATH`; the best lead comes first.
    agents: Vec<Arc<AgentConfig>>,
}

impl Detected {
    pub(super) fn on_this_machine() -> Result<Self, String> {
        let built_in = Config::from_yaml("").map_err(|error| error.to_string())?;
        let lead = built_in.lead.as_model_agent();
        let mut agents = built_in.agents.clone();
        agents.retain(|agent| agent.as_model_agent().is_none());
        Ok(Self {
            keys: built_in.providers_with_key().collect(),
            model: lead.and_then(|lead| lead.model.name()),
            agents,
        })
    }

    pub(super) fn describe(&self) -> String {
        let listed = |names: Vec<&str>| match names[..] {
            [] => "none".to_owned(),
            _ => names.join(", "),
        };
        let mut lines = format!(
            "Keys found: {}\nACP agents found on PATH: {}\n",
            listed(self.keys.iter().map(|key| &*key.key_variable).collect()),
            listed(self.agents.iter().map(|agent| &*agent.name).collect()),
        );
        if self.is_empty() {
            lines += "To get started, set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY,\n\
                      or name a local model in the file.\n";
        }
        lines
    }

    /// Names what was installed or set after `pool` was written, which is not added automatically.
    pub(super) fn unused_by(&self, pool: &Config) -> Option<String> {
        let program = |agent: &AgentConfig| match &agent.kind {
            AgentKind::External(program) => Path::new(&program.command).file_name().map(Into::into),
            _ => None::<PathBuf>,
        };
        let is_used = |found: &AgentConfig| {
            (pool.agents.iter()).any(|own| own.name == found.name || program(own) == program(found))
        };
        let has_model = pool.model_agents().next().is_some();
        let model = self.model.as_deref().filter(|_| !has_model);
        let agents = self.agents.iter().filter(|agent| !is_used(agent));
        let unused: Vec<_> = (model.into_iter())
            .chain(agents.map(|agent| &*agent.name))
            .collect();
        (!unused.is_empty()).then(|| format!("It has no agent for: {}.", unused.join(", ")))
    }

    pub(super) fn to_yaml(&self) -> String {
        if self.is_empty() {
            return format!("{HEADER}\n{NOTHING_FOUND}");
        }
        let mut sections: Vec<_> = self
            .model
            .iter()
            .map(|model| self.model_agents(model))
            .collect();
        let mut comment = EXTERNAL_COMMENT;
        for agent in &self.agents {
            if let AgentKind::External(program) = &agent.kind {
                sections
                    .push(std::mem::take(&mut comment).to_owned() + &self.external(agent, program));
            }
        }
        let lead = match (&self.model, self.agents.first()) {
            (None, Some(first)) => &first.name,
            _ => "lead",
        };
        format!(
            "{HEADER}\ndefault_agent: {lead}\n\nagents:\n{}",
            sections.join("\n")
        )
    }

    fn is_empty(&self) -> bool {
        self.model.is_none() && self.agents.is_empty()
    }

    fn model_agents(&self, model: &str) -> String {
        let mut yaml = format!("{LEAD}    model: {}\n", json!(model));
        let all = (self.keys.iter()).map(|key| format!("{}:{}", key.name, key.default_model));
        for other in all.filter(|other| other != model) {
            yaml += &format!("    # model: {}\n", json!(other));
        }
        yaml + SUBAGENTS
    }

    /// Values are written as JSON, which YAML reads whatever they hold.
    fn external(&self, agent: &AgentConfig, program: &ExternalAgentConfig) -> String {
        let mut yaml = format!("  {}:\n    type: acp\n", agent.name);
        if let Some(description) = &agent.description {
            yaml += &format!("    description: {}\n", json!(description));
        }
        yaml += &format!("    command: {}\n", json!(program.command));
        if !program.args.is_empty() {
            yaml += &format!("    args: {}\n", json!(program.args));
        }

        let keys = self
            .keys
            .iter()
            .filter(|key| uses_key(&agent.name, key.name));
        let mut env: Vec<_> = keys
            .map(|key| (&*key.key_variable, format!("${{{}:-}}", key.key_variable)))
            .collect();
        let has_key = !env.is_empty();
        if let Some(folder) = interpreter_folder(Path::new(&program.command)) {
            let folder = folder.to_string_lossy().replace("${", "$${");
            env.push(("PATH", format!("{folder}:${{PATH:-/usr/bin:/bin}}")));
        }
        if !env.is_empty() {
            yaml += "    env:\n";
        }
        for (name, value) in env {
            yaml += &format!("      {name}: {}\n", json!(value));
        }
        if has_key {
            yaml += how_to_use_key(&agent.name);
        }
        yaml
    }
}

/// A hint for agents that ignore a key by default. The user decides, and may have a subscription.
fn how_to_use_key(agent: &str) -> &'static str {
    match agent {
        "codex" => concat!(
            "      # With no login, uncomment this. Codex then saves the key in ~/.codex/auth.json.\n",
            "      # DEFAULT_AUTH_REQUEST: '{\"methodId\": \"api-key\"}'\n",
        ),
        "qwen" => {
            "    # With no login, add \"--auth-type=openai\" to `args`, so that it uses the key.\n"
        }
        _ => "",
    }
}

/// No program gets the key of a vendor that it has no use for.
fn uses_key(agent: &str, provider: &str) -> bool {
    matches!(
        (agent, provider),
        ("claude", "anthropic")
            | ("codex" | "qwen", "openai")
            | ("gemini", "gemini")
            | ("opencode", _)
    )
}

/// Where `#!/usr/bin/env node` finds its `node` now, unless every `PATH` has that folder.
fn interpreter_folder(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script)
        .ok()?
        .take(256)
        .read_to_end(&mut start)
        .ok()?;
    let start = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let mut words = start.lines().next()?.split_whitespace();
    words.next().filter(|program| program.ends_with("/env"))?;
    let interpreter = words.find(|word| !word.starts_with('-') && !word.contains('='))?;
    crate::os::process::folder_with(interpreter, &std::env::var_os("PATH")?)
        .filter(|folder| !["/usr/bin", "/bin"].map(Path::new).contains(&&**folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_for_an_empty_machine_loads_once_it_is_uncommented() {
        let (_, example) = NOTHING_FOUND.split_once("#\n").unwrap();
        let pool = Config::from_yaml(&example.replace("# ", "")).unwrap();
        assert_eq!((pool.agents.len(), &pool.warnings[..]), (3, &[][..]));
    }
}
