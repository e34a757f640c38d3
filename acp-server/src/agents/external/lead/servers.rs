//! The editor's MCP servers, as a lead gets them.

use acp_schema::{McpServer, McpServerHttp, McpServerSse, McpServerStdio};

use crate::acp_client::process::AgentProcess;
use crate::agents::external::turn::could_pass_for_pool;
use crate::mcp::Secrets;

/// The servers whose transport the lead supports, and a notice for each of the others.
pub(super) fn for_lead(
    servers: &[McpServer],
    lead: &AgentProcess,
) -> (Vec<McpServer>, Vec<String>) {
    let takes = &lead.info.agent_capabilities.mcp_capabilities;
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

/// The values of the servers' variables and headers.
pub(super) fn secrets(servers: &[McpServer]) -> Secrets {
    let mut secrets = Secrets::default();
    for server in servers {
        match server {
            McpServer::Stdio(McpServerStdio { env, .. }) => {
                env.iter().for_each(|it| secrets.add(&it.name, &it.value));
            }
            McpServer::Http(McpServerHttp { headers, .. })
            | McpServer::Sse(McpServerSse { headers, .. }) => {
                headers
                    .iter()
                    .for_each(|it| secrets.add(&it.name, &it.value));
            }
            _ => {}
        }
    }
    secrets
}
