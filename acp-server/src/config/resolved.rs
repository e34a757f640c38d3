//! Agents, teams, models and MCP servers as plain data: checked, with every default filled in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use strum::{AsRefStr, IntoStaticStr, VariantArray};

use super::{HostConfig, Price, ToolName, Variables};

/// One agent of the pool.
#[derive(Debug, Clone)]
pub(crate) struct AgentConfig {
    pub(crate) name: String,
    /// Tells other agents what to delegate to this agent.
    pub(crate) description: Option<String>,
    /// Whether each of its tasks is done in a copy of the workspace.
    pub(crate) is_isolated: bool,
    /// Where the commands of its tasks run. An external agent runs there itself.
    pub(crate) host: Option<Arc<HostConfig>>,
    pub(crate) kind: AgentKind,
}

impl AgentConfig {
    pub(crate) fn as_model_agent(&self) -> Option<&ModelAgentConfig> {
        match &self.kind {
            AgentKind::Model(agent) => Some(agent),
            AgentKind::External(_) => None,
        }
    }

    /// A copy that uses `model`. An external agent stays as it is.
    pub(crate) fn on_model(&self, model: ModelChoice) -> Self {
        let mut copy = self.clone();
        if let AgentKind::Model(agent) = &mut copy.kind {
            agent.model = model;
        }
        copy
    }
}

/// How an agent runs.
#[derive(Debug, Clone)]
pub(crate) enum AgentKind {
    /// A model, driven in this process.
    Model(ModelAgentConfig),
    /// Another program, which speaks ACP on its standard streams.
    External(ExternalAgentConfig),
}

/// A model with its instructions and tools.
#[derive(Debug, Clone)]
pub(crate) struct ModelAgentConfig {
    pub(crate) model: ModelChoice,
    pub(crate) system_prompt: Option<String>,
    /// Sorted, without repeats.
    pub(crate) tools: Vec<ToolName>,
    /// Servers for this agent alone.
    pub(crate) mcp_servers: Vec<McpServerConfig>,
    /// Whether the agent also gets the pool's and the editor's servers. False for an
    /// agent limited to single tools, so that a read-only agent stays read-only.
    pub(crate) uses_shared_mcp: bool,
}

/// How to start an external agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ExternalAgentConfig {
    /// An absolute path, or a bare name to look for on `PATH`.
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
    pub(crate) env: Variables,
    /// Absolute. Without it, the agent works in its parent session's folder.
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) permission: AcpPermission,
    /// The id of one of the agent's own modes.
    pub(crate) mode: Option<String>,
}

/// Who answers an external agent's permission requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, AsRefStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum AcpPermission {
    Ask,
    Allow,
    Reject,
}

/// Agents that take a task together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct TeamConfig {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) mode: TeamMode,
    /// The exact names of agents or other teams; never empty.
    pub(crate) members: Vec<String>,
}

/// How a team's members share a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, AsRefStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum TeamMode {
    Parallel,
    Sequential,
    /// Each works in its own copy, and at most one change lands.
    Race,
}

/// How the changes in one folder are prepared and judged.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ProjectConfig {
    /// Absolute.
    pub(crate) folder: PathBuf,
    pub(crate) setup: Option<String>,
    pub(crate) check: Option<String>,
    /// Patterns as in `.gitignore`. `None` for the default ones.
    pub(crate) protect: Option<Vec<String>>,
}

/// An MCP server whose tools model agents may call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct McpServerConfig {
    /// Unique in its list. It may hold any character.
    pub(crate) name: String,
    pub(crate) transport: McpTransport,
}

/// How to reach an MCP server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum McpTransport {
    Stdio {
        /// An absolute path, or a bare name to look for on `PATH`.
        command: String,
        args: Vec<String>,
        env: Variables,
    },
    Http {
        url: String,
        headers: Variables,
    },
}

/// Where an agent's replies come from.
#[derive(Debug, Clone)]
pub(crate) enum ModelChoice {
    Http(Box<HttpModelConfig>),
    Script(ScriptSource),
    /// Two or more to try in order, each `Http` or `Script`.
    Fallback(Vec<Self>),
    /// The built-in pool found no model; the message says what to set.
    Missing(String),
}

impl ModelChoice {
    /// The models of a fallback list, or else this model alone.
    pub(crate) fn candidates(&self) -> &[Self] {
        match self {
            Self::Fallback(models) => models,
            model => std::slice::from_ref(model),
        }
    }

    /// The candidates that are not scripts.
    pub(super) fn http_models(&self) -> impl Iterator<Item = &HttpModelConfig> {
        self.candidates().iter().filter_map(Self::as_http)
    }

    /// The first candidate's `provider:name`. A script has no name.
    pub(crate) fn name(&self) -> Option<String> {
        Some(self.candidates().first()?.as_http()?.full_name())
    }

    fn as_http(&self) -> Option<&HttpModelConfig> {
        match self {
            Self::Http(model) => Some(model),
            _ => None,
        }
    }
}

impl From<HttpModelConfig> for ModelChoice {
    fn from(model: HttpModelConfig) -> Self {
        Self::Http(Box::new(model))
    }
}

/// A file of steps that replaces a model.
#[derive(Debug, Clone)]
pub(crate) struct ScriptSource {
    /// Names the script in errors.
    pub(crate) name: String,
    pub(crate) text: Arc<str>,
}

/// A model behind an HTTP endpoint.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct HttpModelConfig {
    pub(crate) provider: Provider,
    /// The provider's name for the model.
    pub(crate) name: String,
    /// From the file, else from the table of known models.
    pub(crate) context_window: Option<u64>,
    pub(crate) max_tokens: Option<u32>,
    pub(crate) temperature: Option<f64>,
    pub(crate) reasoning_effort: Option<ReasoningEffort>,
    /// From the file, else from the table of known models.
    pub(crate) price: Option<Price>,
    /// How long the endpoint may stay silent.
    pub(crate) stall_timeout: Duration,
    /// How many times a failed call is retried.
    pub(crate) max_retries: u32,
}

impl HttpModelConfig {
    /// `provider:name`.
    pub(crate) fn full_name(&self) -> String {
        format!("{}:{}", self.provider.name, self.name)
    }
}

/// An endpoint, built in or from `providers:`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Provider {
    /// The part of a model's name before the colon.
    pub(crate) name: String,
    pub(crate) api: Api,
    /// Up to and including the version, such as `/v1`, with no trailing slash, login or query.
    pub(crate) base_url: String,
    /// The variable that sets `base_url`, unless the file does.
    pub(crate) base_url_variable: Option<&'static str>,
    /// The variable that holds the key. It is read at each call and never kept here.
    pub(crate) api_key_env: Option<String>,
    /// Whether the endpoint requires a key: true for the vendors' own hosts.
    pub(crate) needs_key: bool,
    /// Sent with every request. They replace our own of the same name.
    pub(crate) headers: Variables,
    /// Added to every URL.
    pub(crate) query: Variables,
}

impl Provider {
    /// The key, as it is now.
    pub(crate) fn key(&self) -> Option<String> {
        super::saved_keys::var(self.api_key_env.as_ref()?)
    }
}

/// The wire format of an endpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, AsRefStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Api {
    #[strum(serialize = "openai-chat")]
    OpenAiChat,
    #[strum(serialize = "openai-responses")]
    OpenAiResponses,
    Anthropic,
    Gemini,
}

/// How hard a model should think.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, AsRefStr, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}
