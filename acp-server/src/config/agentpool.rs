//! Names in AgentPool's files that have no counterpart here.
//!
//! These names get a warning instead of an error, so that one
//! file can serve both programs.

use super::yaml::Node;

pub(super) const AGENT_TYPES: &[&str] = &[
    "agui",
    "claude_code",
    "codex",
    "antigravity",
    "opencode_v2",
    "t3",
];

pub(super) const AGENT_KEYS: &[&str] = &[
    "avatar",
    "config_file_path",
    "connections",
    "debug",
    "end_strategy",
    "environment",
    "event_handlers",
    "hooks",
    "inherits",
    "input_provider",
    "knowledge",
    "model_providers",
    "name",
    "output_retries",
    "output_type",
    "requires_tool_confirmation",
    "retries",
    "session",
    "tool_mode",
    "triggers",
    "usage_limits",
    "workers",
];

pub(super) const ACP_KEYS: &[&str] = &[
    "allow_file_operations",
    "allow_terminal",
    "client_execution_environment",
    "execution_environment",
    "tools",
    "toolsets",
];

/// Keys that move an external agent's work into a sandbox.
pub(super) const ACP_CONFINEMENTS: &[&str] = &[
    "client_execution_environment",
    "environment",
    "execution_environment",
];

pub(super) const TEAM_KEYS: &[&str] = &["mcp_servers", "shared_prompt"];

/// Keys that hide some of an MCP server's tools.
pub(super) const MCP_FILTERS: &[&str] = &["disabled_tools", "enabled_tools"];

pub(super) const TOOLS: &[&str] = &[
    "agent_cli",
    "agent_management",
    "aggregating",
    "builtin",
    "code",
    "code_execution",
    "code_mode",
    "composio",
    "config_creation",
    "crewai",
    "custom",
    "debug",
    "delete_path",
    "download_file",
    "entry_points",
    "execute_code",
    "history",
    "image_generation",
    "import",
    "import_tools",
    "integrations",
    "langchain",
    "list_directory",
    "mcp_discovery",
    "memory",
    "notifications",
    "openapi",
    "plan",
    "question",
    "remote_code_mode",
    "resource_access",
    "search",
    "semantic_memory",
    "tool_management",
    "user_interaction",
    "vfs",
    "web_fetch",
    "web_search",
    "workers",
];

/// Options that move a toolset to another file system or into a sandbox.
pub(super) const TOOLSET_CONFINEMENTS: &[&str] = &["environment", "fs", "url"];

/// Kinds of prompt that AgentPool computes.
pub(super) const PROMPT_TYPES: &[&str] = &["function", "library"];

/// Whether an execution environment is this machine.
pub(super) fn is_local(environment: &Node) -> bool {
    let kind = environment.get("type").unwrap_or(environment);
    kind.text().is_ok_and(|kind| kind == "local")
}
