//! How each editor is told to start this program.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use super::detected::Detected;
use crate::cli::args::EditorName;
use crate::cli::data_dir::DataDir;
use crate::cli::inventory;
use crate::cli::terminal::text::printable_json;
use crate::config::{Config, Variables};

const PLACEHOLDER: &str = "PASTE-IT-HERE";

/// The command that starts the server, with the variables that a desktop editor may lack.
pub(super) struct EditorEntry {
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
}

pub(super) fn instructions(editor: EditorName) -> &'static str {
    match editor {
        EditorName::Zed => {
            "Merge this into Zed's settings.json, without the outer braces if it has settings.\n\
             Then choose acp-server under + in the agent panel:"
        }
        EditorName::Jetbrains => {
            "Merge this into ~/.jetbrains/acp.json, then pick acp-server in AI Chat:"
        }
        EditorName::Neovim => "Add this to your setup of avante.nvim:",
        EditorName::Codecompanion => "Add this to your setup of CodeCompanion:",
    }
}

impl EditorEntry {
    pub(super) fn new(
        file: &Path,
        data_dir: &DataDir,
        found: &Detected,
        pool: Option<&Config>,
    ) -> Result<Self, String> {
        let command = std::env::current_exe()
            .map_err(|error| format!("cannot tell where this program is: {error}"))?;
        let mut args = vec!["serve".to_owned(), utf8(file)?];
        if let Some(folder) = data_dir.unusual_folder()? {
            args.extend(["--data-dir".to_owned(), utf8(&folder)?]);
        }

        let providers: Vec<_> = (pool.into_iter().flat_map(Config::http_models))
            .map(|model| &model.provider)
            .collect();
        let keys = (providers.iter())
            .filter_map(|provider| {
                let variable = provider.api_key_env.as_ref()?;
                (provider.needs_key || std::env::var_os(variable).is_some()).then_some(variable)
            })
            .chain(found.keys.iter().map(|key| &key.key_variable));
        let names = (providers.iter().map(|provider| &*provider.name))
            .chain(found.keys.iter().map(|key| key.name));
        let mut env = endpoint_variables(&names.collect::<Vec<_>>());
        env.extend(keys.map(|name| (name.clone(), PLACEHOLDER.to_owned())));
        let referenced =
            (pool.into_iter().flat_map(inventory::variables)).flat_map(Variables::referenced);
        for name in referenced.filter(|name| !is_system_variable(name)) {
            env.entry(name.clone()).or_insert(PLACEHOLDER.to_owned());
        }
        let command = utf8(&command)?;
        Ok(Self { command, args, env })
    }

    pub(super) fn settings(&self, editor: EditorName) -> String {
        let Self { command, args, env } = self;
        let server = match editor {
            EditorName::Zed => {
                let args = [&args[..], &["--subagent-display-mode".into(), "zed".into()]].concat();
                json!({"type": "custom", "command": command, "args": args, "env": env})
            }
            EditorName::Jetbrains => json!({"command": command, "args": args, "env": env}),
            EditorName::Neovim => return self.avante(),
            EditorName::Codecompanion => return self.code_companion(),
        };
        printable_json(&format!(
            "{:#}",
            json!({"agent_servers": {"acp-server": server}})
        ))
    }

    pub(super) fn advice(&self, editor: EditorName) -> Option<String> {
        self.env.values().find(|value| *value == PLACEHOLDER)?;
        Some(match editor {
            EditorName::Neovim | EditorName::Codecompanion => {
                "Start Neovim from a shell that has your keys.".to_owned()
            }
            _ => format!(
                "Replace each {PLACEHOLDER}: an editor started from the desktop may lack your \
                 shell's variables.\nDelete the line of one that the editor has, or that you will not use."
            ),
        })
    }

    /// The plugin gives an agent only `PATH` and approves everything, unless it is told otherwise.
    /// It takes "always allow" for a rejection.
    fn avante(&self) -> String {
        let args: Vec<_> = (self.args.iter().map(|arg| lua(arg)))
            .chain([lua("--no-always")])
            .collect();
        format!(
            r#"require("avante").setup({{
  provider = "acp-server",
  behaviour = {{ auto_approve_tool_permissions = false }},
  acp_providers = {{
    ["acp-server"] = {{
      command = {},
      args = {{ {} }},
      env = vim.fn.environ(),
    }},
  }},
}})"#,
            lua(&self.command),
            args.join(", "),
        )
    }

    /// The plugin has no generic adapter for ACP, so this extends the plainest one.
    fn code_companion(&self) -> String {
        let words = [&self.command].into_iter().chain(&self.args);
        let words: Vec<_> = words.map(|word| lua(word)).collect();
        format!(
            r#"require("codecompanion").setup({{
  interactions = {{ chat = {{ adapter = "acp_server" }} }},
  adapters = {{
    acp = {{
      acp_server = function()
        return require("codecompanion.adapters").extend("opencode", {{
          name = "acp_server",
          formatted_name = "acp-server",
          commands = {{ default = {{ {} }} }},
        }})
      end,
    }},
  }},
}})"#,
            words.join(", "),
        )
    }
}

/// Whether every program reads this variable, so that a placeholder left in it would do harm.
fn is_system_variable(name: &str) -> bool {
    const NAMES: &str =
        "APPDATA HOME LANG LOCALAPPDATA PATH PWD SHELL TEMP TMP TMPDIR TZ USER USERPROFILE";
    let name = name.to_ascii_uppercase();
    NAMES.split(' ').any(|it| it == name)
        || (["LC_", "LD_", "SSL_", "XDG_"].iter()).any(|start| name.starts_with(start))
        || name.ends_with("_PROXY")
}

/// The variables that choose a model or move a provider's endpoint. Without the
/// latter, a gateway's key would go to the vendor.
fn endpoint_variables(providers: &[&str]) -> BTreeMap<String, String> {
    let is_setting = |name: &str| {
        let moves = |provider: &&str| {
            let vendor = provider
                .split('-')
                .next()
                .unwrap_or_default()
                .to_uppercase();
            name.ends_with(&format!("{vendor}_BASE_URL")) || name == format!("{vendor}_HOST")
        };
        name == "ACP_SERVER_MODEL" || providers.iter().any(moves)
    };
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok().filter(|name| is_setting(name))?;
        let value = value.into_string().ok()?;
        let may_hold_a_secret = name != "ACP_SERVER_MODEL" && value.contains(['@', '?']);
        let value = if may_hold_a_secret {
            PLACEHOLDER.to_owned()
        } else {
            value
        };
        Some((name, value))
    });
    variables.collect()
}

fn utf8(path: &Path) -> Result<String, String> {
    let refuse = || format!("an editor's settings cannot hold {path:?}; use a path in UTF-8");
    path.to_str().map(str::to_owned).ok_or_else(refuse)
}

/// LuaJIT reads Rust's escapes.
fn lua(text: &str) -> String {
    format!("{text:?}")
}
