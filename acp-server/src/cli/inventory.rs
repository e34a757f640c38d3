//! Lists a pool's MCP servers and variables, for `doctor` and `init`.

use crate::config::{AgentKind, Config, McpServerConfig, McpTransport, Variables};

/// Each server once, though several agents may list it.
pub(super) fn mcp_servers(pool: &Config) -> Vec<&McpServerConfig> {
    let mut servers = Vec::new();
    for server in
        (pool.mcp_servers.iter()).chain(pool.model_agents().flat_map(|agent| &agent.mcp_servers))
    {
        if !servers.contains(&server) {
            servers.push(server);
        }
    }
    servers
}

/// The `env` or `headers` of each external agent, MCP server and provider.
pub(super) fn variables(pool: &Config) -> impl Iterator<Item = &Variables> {
    let of_agents = pool.agents.iter().filter_map(|agent| match &agent.kind {
        AgentKind::External(agent) => Some(&agent.env),
        AgentKind::Model(_) => None,
    });
    let of_servers = (mcp_servers(pool).into_iter()).map(|server| match &server.transport {
        McpTransport::Stdio { env, .. } => env,
        McpTransport::Http { headers, .. } => headers,
    });
    let of_providers =
        (pool.http_models()).flat_map(|it| [&it.provider.headers, &it.provider.query]);
    of_agents.chain(of_servers).chain(of_providers)
}
