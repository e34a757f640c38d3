//! The servers of one session, and which agent gets whose tools.

use std::sync::Arc;
use std::time::Duration;

use acp_schema::McpServer;
use event_converter::one_line;
use parking_lot::Mutex;
use rmcp::model::JsonObject;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::names::Names;
use super::server::Server;
use crate::config::{Config, McpServerConfig, McpTransport, ModelAgentConfig, Variables};
use crate::models::ToolSpec;
use crate::tools::ToolOutput;
use crate::workspace::Workspace;

/// OpenAI refuses a request with more than 128 tools, ours included.
const MAX_TOOLS: usize = 112;

/// Each server starts when it is first needed, and at most once. Dropping this ends them.
pub(crate) struct Servers {
    from_editor: Vec<McpServer>,
    /// The file's, then the editor's.
    shared: Vec<McpServerConfig>,
    started: Mutex<Vec<Arc<Server>>>,
    /// What the user has yet to be told of servers that are never started.
    skipped: Mutex<Vec<String>>,
    workspace: Workspace,
    tool_timeout: Duration,
    closing: CancellationToken,
    lives: TaskTracker,
}

/// A server's tool, as one agent has it.
pub(crate) struct McpTool {
    pub(crate) spec: ToolSpec,
    server: Arc<Server>,
    /// The server's own name for it.
    name: String,
}

impl Servers {
    pub(crate) fn new(
        config: Option<&Config>,
        from_editor: Vec<McpServer>,
        workspace: Workspace,
    ) -> Self {
        let (mut usable, mut skipped) = (Vec::new(), Vec::new());
        for server in &from_editor {
            match read(server) {
                Ok(server) => usable.push(server),
                Err(notice) => skipped.push(notice),
            }
        }
        let from_file = config.map_or(&[][..], |config| &config.mcp_servers);
        Self {
            shared: overlay(from_file, &usable).cloned().collect(),
            from_editor,
            started: Mutex::default(),
            skipped: Mutex::new(skipped),
            workspace,
            tool_timeout: config.map(|it| it.limits).unwrap_or_default().tool_timeout,
            closing: CancellationToken::new(),
            lives: TaskTracker::new(),
        }
    }

    /// The editor's list as it came, for an external lead to start for itself.
    pub(crate) fn of_editor(&self) -> &[McpServer] {
        &self.from_editor
    }

    /// Starts the servers of `agent` in the background, unless they have been started.
    pub(crate) fn warm_up(&self, agent: &ModelAgentConfig) {
        self.of(agent);
    }

    /// Waits until each server of `agent` has listed its tools or failed.
    pub(crate) async fn tools_for(&self, agent: &ModelAgentConfig) -> Vec<McpTool> {
        let (mut tools, mut names) = (Vec::new(), Names::default());
        for server in self.of(agent) {
            let (all, room) = (server.tools().await, MAX_TOOLS - tools.len());
            if all.len() > room {
                let why = format!(
                    "an agent takes {MAX_TOOLS} in all; spread the servers over several agents' \
                     own `mcp_servers`"
                );
                server.notify("has tools that are left out", &why);
            }
            tools.extend(all.iter().take(room).map(|tool| McpTool {
                spec: ToolSpec {
                    name: names.add(&server.config.name, &tool.name),
                    ..tool.clone()
                },
                server: Arc::clone(&server),
                name: tool.name.clone(),
            }));
        }
        tools
    }

    /// What the user has yet to be told. The caller must tell it.
    pub(crate) fn take_notices(&self) -> Vec<String> {
        let mut notices = std::mem::take(&mut *self.skipped.lock());
        notices.extend(self.started.lock().iter().flat_map(|it| it.take_notices()));
        notices
    }

    /// Tells every server to end. A process that lingers is killed in the background.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.lives.close();
        self.lives.wait().await;
    }

    fn of(&self, agent: &ModelAgentConfig) -> Vec<Arc<Server>> {
        let shared = if agent.uses_shared_mcp {
            &self.shared[..]
        } else {
            &[]
        };
        overlay(&agent.mcp_servers, shared)
            .map(|it| self.start(it))
            .collect()
    }

    fn start(&self, config: &McpServerConfig) -> Arc<Server> {
        let mut started = self.started.lock();
        if let Some(server) = started.iter().find(|it| it.config == *config) {
            return Arc::clone(server);
        }
        let server = Server::new(config.clone(), started.len());
        let closing = self.closing.clone().cancelled_owned();
        let life = Arc::clone(&server).live(self.workspace.clone(), self.tool_timeout, closing);
        self.lives.spawn(life);
        started.push(Arc::clone(&server));
        server
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

impl McpTool {
    /// The same for every agent of the session, and for no other tool.
    pub(crate) fn key(&self) -> String {
        format!("{}/{}", self.server.number, self.name)
    }

    /// Such as `tracker: create_issue`. It may hold any character.
    pub(crate) fn title(&self) -> String {
        format!("{}: {}", self.server.config.name, self.name)
    }

    /// Dropping this cancels the call at the server.
    pub(crate) async fn call(&self, arguments: JsonObject) -> ToolOutput {
        self.server.call(&self.name, arguments).await
    }
}

/// `first`, then those of `rest` whose names it does not have.
fn overlay<'a>(
    first: &'a [McpServerConfig],
    rest: &'a [McpServerConfig],
) -> impl Iterator<Item = &'a McpServerConfig> {
    let is_new = |server: &&McpServerConfig| first.iter().all(|it| it.name != server.name);
    first.iter().chain(rest.iter().filter(is_new))
}

/// One of the editor's servers. The error is a notice for the user.
fn read(server: &McpServer) -> Result<McpServerConfig, String> {
    let left_out = |which: &str| {
        format!(
            "{which} is left out: only stdio and streamable HTTP are supported; give it one of those."
        )
    };
    let (name, transport) = match server.clone() {
        McpServer::Stdio(server) => {
            let transport = McpTransport::Stdio {
                command: server.command.to_string_lossy().into_owned(),
                args: server.args,
                env: Variables::literal(server.env.into_iter().map(|it| (it.name, it.value))),
            };
            (server.name, transport)
        }
        McpServer::Http(server) => {
            let headers =
                Variables::literal(server.headers.into_iter().map(|it| (it.name, it.value)));
            (
                server.name,
                McpTransport::Http {
                    url: server.url,
                    headers,
                },
            )
        }
        McpServer::Sse(server) => {
            return Err(left_out(&format!(
                "The MCP server `{}`",
                one_line(&server.name)
            )));
        }
        _ => return Err(left_out("One of the editor's MCP servers")),
    };
    Ok(McpServerConfig { name, transport })
}
