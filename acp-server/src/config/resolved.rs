//! The configuration as the server uses it: checked, with every default filled in.

use std::sync::Arc;
use std::time::Duration;

use event_converter::DisplayMode;
use session_manager::Limits;

use crate::tools::Tool;

/// A pool of agents and the rules it runs under.
#[derive(Debug, Clone)]
pub struct Config {
    /// In the file's order, and never empty.
    pub(crate) agents: Vec<Arc<AgentConfig>>,
    /// The agent that leads; one of `agents`.
    pub(crate) lead: Arc<AgentConfig>,
    pub(crate) display_mode: DisplayMode,
    pub(crate) limits: Limits,
    /// What was ignored, one line each.
    pub(crate) warnings: Vec<String>,
}

/// One agent of the pool.
#[derive(Debug, Clone)]
pub(crate) struct AgentConfig {
    pub(crate) name: String,
    /// Tells other agents what to delegate to this one.
    pub(crate) description: Option<String>,
    pub(crate) kind: AgentKind,
}

/// How an agent runs.
#[derive(Debug, Clone)]
pub(crate) enum AgentKind {
    /// A model, driven in this process.
    Native(NativeAgent),
}

/// A model with its instructions and tools.
#[derive(Debug, Clone)]
pub(crate) struct NativeAgent {
    pub(crate) model: ModelChoice,
    pub(crate) system_prompt: Option<String>,
    /// Sorted, without repeats.
    pub(crate) tools: Vec<Tool>,
}

/// Where an agent's replies come from.
#[derive(Debug, Clone)]
pub(crate) enum ModelChoice {
    Http(Box<HttpModelConfig>),
    Script(ScriptSource),
    /// The built-in pool found no model; the message says what to set.
    Missing(String),
}

/// A file of steps that stands in for a model.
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
    /// How long the endpoint may stay silent.
    pub(crate) stall_timeout: Duration,
    /// How often a failed call is made again.
    pub(crate) max_retries: u32,
}

/// An endpoint, built in or from `providers:`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Provider {
    /// The part of a model's name before the colon.
    pub(crate) name: String,
    pub(crate) api: Api,
    /// Up to and including the version, such as `/v1`, with no trailing slash.
    pub(crate) base_url: String,
    /// The variable that holds the key. It is read at each call and never kept here.
    pub(crate) api_key_env: Option<String>,
    /// Whether a call without a key is pointless: true for the vendors' own hosts.
    pub(crate) needs_key: bool,
}

/// The wire format of an endpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Api {
    OpenAiChat,
    OpenAiResponses,
    Anthropic,
    Gemini,
}

/// How hard a model should think.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}
