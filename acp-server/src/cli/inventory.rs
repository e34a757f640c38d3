//! What a pool is read from and what it runs on, for the commands that tell the user.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::config::{AgentKind, Config, McpServerConfig, McpTransport, ModelChoice, Variables};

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

/// Each server once, though several agents may list it.
pub(super) fn mcp_servers(pool: &Config) -> Vec<&McpServerConfig> {
    let natives = pool.agents.iter().filter_map(|agent| agent.as_native());
    let mut servers = Vec::new();
    for server in (pool.mcp_servers.iter()).chain(natives.flat_map(|agent| &agent.mcp_servers)) {
        if !servers.contains(&server) {
            servers.push(server);
        }
    }
    servers
}

/// The `env` or `headers` of each external agent and MCP server.
pub(super) fn variables(pool: &Config) -> impl Iterator<Item = &Variables> {
    let of_agents = pool.agents.iter().filter_map(|agent| match &agent.kind {
        AgentKind::Acp(agent) => Some(&agent.env),
        AgentKind::Native(_) => None,
    });
    let of_servers = (mcp_servers(pool).into_iter()).map(|server| match &server.transport {
        McpTransport::Stdio { env, .. } => env,
        McpTransport::Http { headers, .. } => headers,
    });
    of_agents.chain(of_servers)
}
