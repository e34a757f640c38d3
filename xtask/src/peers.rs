//! Other vendors' agents: pinned, installed under `target`, and pointed at a loopback model.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::model::{Api, MockModel};
use crate::scratch::Scratch;

const PACKAGES: [&str; 6] = [
    "@agentclientprotocol/claude-agent-acp@0.101.0",
    "@agentclientprotocol/codex-acp@2.13.0",
    "@agentclientprotocol/sdk@2.12.1",
    "acpx@0.19.1",
    "ajv@8.20.0",
    "opencode-ai@1.19.5",
];

/// The flag with which a command can skip the installation.
#[derive(Debug, Default, clap::Args)]
pub struct PackageArgs {
    /// Use the agents in this node_modules folder in place of installing them
    #[arg(long, value_name = "DIR")]
    pub packages: Option<PathBuf>,
}

impl PackageArgs {
    /// The `node_modules` that was named, or else the pinned one, installed if need be.
    pub fn folder(&self) -> Result<PathBuf> {
        check_node()?;
        if let Some(named) = &self.packages {
            return Ok(path::absolute(named)?);
        }
        let prefix = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/agents");
        let (stamp, wanted) = (prefix.join("installed"), PACKAGES.join("\n"));
        if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
            fs::create_dir_all(&prefix)?;
            let status = Command::new("npm")
                .args([
                    "install",
                    "--no-audit",
                    "--no-fund",
                    "--save-exact",
                    "--prefix",
                ])
                .arg(&prefix)
                .args(PACKAGES)
                .stdout(io::stderr())
                .status()
                .context("cannot run npm, which comes with Node")?;
            ensure!(status.success(), "npm could not install the agents");
            fs::write(stamp, wanted)?;
        }
        Ok(prefix.join("node_modules"))
    }
}

/// On an older Node the agents install, and then fail in ways that do not name it.
fn check_node() -> Result<()> {
    let output = Command::new("node").arg("--version").output();
    let output = output.context("cannot run node; install Node 22.13 or newer")?;
    let version = String::from_utf8_lossy(&output.stdout);
    ensure!(
        is_new_enough(&version),
        "the agents need Node 22.13 or newer, and PATH has {}",
        version.trim()
    );
    Ok(())
}

fn is_new_enough(node: &str) -> bool {
    let numbers = node.trim_start_matches('v').split('.');
    numbers.map_while(|it| it.parse::<u32>().ok()).ge([22, 13])
}

/// An agent that speaks ACP.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    /// `claude-agent-acp`.
    Claude,
    /// `codex-acp`.
    Codex,
    /// `opencode acp`.
    OpenCode,
}

/// How to start a [`Peer`].
#[derive(Debug)]
pub struct Launch {
    /// An absolute path.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<&'static str>,
    /// What it needs beyond `PATH` and the scratch home. Any key is a dummy.
    pub env: Vec<(&'static str, String)>,
}

impl Peer {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Codex, Self::Claude, Self::OpenCode];

    /// The name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude-agent-acp",
            Self::Codex => "codex-acp",
            Self::OpenCode => "opencode",
        }
    }

    /// The format in which it calls its model.
    pub fn api(self) -> Api {
        match self {
            Self::Claude => Api::Anthropic,
            Self::Codex => Api::OpenAiResponses,
            Self::OpenCode => Api::OpenAiChat,
        }
    }

    /// Writes its settings into the scratch home, so that it calls `model` and nothing else.
    pub fn prepare(self, packages: &Path, scratch: &Scratch, model: &MockModel) -> Result<Launch> {
        let url = &format!("http://{}", model.address());
        let on = |name| (name, "1".to_owned());
        let env = match self {
            Self::Claude => {
                vec![
                    ("ANTHROPIC_BASE_URL", url.to_owned()),
                    ("ANTHROPIC_API_KEY", MockModel::KEY.to_owned()),
                    on("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"),
                ]
            }
            Self::Codex => {
                scratch.write("home/.codex/config.toml", &codex_settings(url))?;
                vec![("MOCK_KEY", MockModel::KEY.to_owned())]
            }
            Self::OpenCode => vec![
                ("OPENCODE_CONFIG_CONTENT", opencode_settings(url)),
                ("npm_config_offline", "true".to_owned()),
                on("OPENCODE_DISABLE_AUTOUPDATE"),
                on("OPENCODE_DISABLE_MODELS_FETCH"),
                on("OPENCODE_DISABLE_LSP_DOWNLOAD"),
                on("OPENCODE_DISABLE_DEFAULT_PLUGINS"),
                on("OPENCODE_DISABLE_CLAUDE_CODE"),
                on("OPENCODE_DISABLE_EXTERNAL_SKILLS"),
            ],
        };
        Ok(Launch {
            program: packages.join(".bin").join(self.name()),
            args: Vec::from_iter((self == Self::OpenCode).then_some("acp")),
            env,
        })
    }
}

fn codex_settings(url: &str) -> String {
    format!(
        r#"model = "mock"
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
"#
    )
}

fn opencode_settings(url: &str) -> String {
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{url}/v1"), "apiKey": MockModel::KEY},
        "models": {"mock": {"name": "mock"}},
    });
    let settings = json!({
        "model": "mock/mock",
        "small_model": "mock/mock",
        "autoupdate": false,
        "share": "disabled",
        "permission": {"bash": "ask"},
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
    });
    settings.to_string()
}

#[test]
fn node_versions_compare_as_numbers() {
    let versions = ["", "v20.20.2\n", "v22.9.0\n", "v22.13.0\n", "v24.0.0\n"];
    assert_eq!(
        versions.map(is_new_enough),
        [false, false, false, true, true]
    );
}
