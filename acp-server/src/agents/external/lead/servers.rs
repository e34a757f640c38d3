//! The editor's MCP servers, as a lead gets them.

use acp_schema::McpServer;

use crate::agents::external::program::Program;
use crate::agents::external::turn::could_pass_for_pool;

/// Those that the lead can reach, and a line for the user on each of the others.
pub(super) fn for_lead(servers: &[McpServer], lead: &Program) -> (Vec<McpServer>, Vec<String>) {
    let takes = &lead.about.agent_capabilities.mcp_capabilities;
    let (mut passed, mut notices) = (Vec::new(), Vec::new());
    for mut server in servers.iter().cloned() {
        let (name, is_taken) = match &mut server {
            McpServer::Stdio(server) => (&mut server.name, true),
            McpServer::Http(server) => (&mut server.name, takes.http),
            McpServer::Sse(server) => (&mut server.name, takes.sse),
            _ => continue,
        };
        if !is_taken {
            let lead = &lead.launch.name;
            notices.push(format!(
                "`{lead}` does not get the MCP server `{name}`, since it lacks that transport."
            ));
            continue;
        }
        if could_pass_for_pool(name) {
            name.insert_str(0, "editor-");
        }
        passed.push(server);
    }
    (passed, notices)
}

/// The values of their variables and headers.
pub(super) fn secrets(servers: &[McpServer]) -> Vec<String> {
    let values = servers.iter().flat_map(|server| match server {
        McpServer::Stdio(server) => server.env.iter().map(|it| it.value.clone()).collect(),
        McpServer::Http(server) => server.headers.iter().map(|it| it.value.clone()).collect(),
        McpServer::Sse(server) => server.headers.iter().map(|it| it.value.clone()).collect(),
        _ => Vec::new(),
    });
    values.collect()
}
