//! The servers of one session, and which agent gets whose tools.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use acp_schema::McpServer;
use event_converter::one_line;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::names::UniqueNames;
use super::server::ManagedServer;
use super::tool::McpTool;
use super::workspace_code::risk;
use crate::config::{Config, McpServerConfig, McpTransport, ModelAgentConfig, Variables};
use crate::models::ToolSpec;
use crate::workspace::Workspace;

/// OpenAI refuses a request with more than 128 tools, ours included.
const MAX_TOOLS: usize = 112;

/// The MCP servers of a session. Each starts when it is first needed.
/// Dropping this ends them.
pub(crate) struct Servers {
    from_editor: Vec<McpServer>,
    /// The configuration's servers, then the editor's.
    shared: Vec<McpServerConfig>,
    started: Mutex<Vec<Arc<ManagedServer>>>,
    /// Queued notices about the editor's servers that are not supported.
    skipped: Mutex<Vec<String>>,
    /// The answer about each server that could run the workspace's code.
    answers: Mutex<Vec<(McpServerConfig, bool)>>,
    /// Held while the user is asked, so that parallel agents ask once.
    asking: tokio::sync::Mutex<()>,
    workspace: Workspace,
    tool_timeout: Duration,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Servers {
    pub(crate) fn new(
        config: Option<&Config>,
        from_editor: Vec<McpServer>,
        workspace: Workspace,
    ) -> Self {
        let (mut usable, mut skipped) = (Vec::new(), Vec::new());
        for server in &from_editor {
            match config_of(server) {
                Ok(server) => usable.push(server),
                Err(notice) => skipped.push(notice),
            }
        }
        let from_file = config.map_or(&[][..], |config| &config.mcp_servers);
        Self {
            shared: merge_by_name(from_file, &usable).cloned().collect(),
            from_editor,
            started: Mutex::default(),
            skipped: Mutex::new(skipped),
            answers: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
            workspace,
            tool_timeout: config.map(|it| it.limits).unwrap_or_default().tool_timeout,
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    /// The editor's list, unchanged, for an external lead to start for itself.
    pub(crate) fn of_editor(&self) -> &[McpServer] {
        &self.from_editor
    }

    /// Starts the servers of `agent` in the background, except those that need the user's consent.
    pub(crate) fn warm_up(&self, agent: &ModelAgentConfig) {
        for config in self.configs_for(agent) {
            if risk(config, self.workspace.cwd()).is_none() {
                self.start(config);
            }
        }
    }

    /// Waits until each server of `agent` has listed its tools or failed.
    ///
    /// `consent` gets the name of a server that could run the workspace's code, and the reason.
    /// It says whether that may start, or `None` to leave it open until the next time.
    pub(crate) async fn tools_for<F: Future<Output = Option<bool>>>(
        &self,
        agent: &ModelAgentConfig,
        consent: impl Fn(String, String) -> F,
    ) -> Vec<McpTool> {
        let mut servers = Vec::new();
        for config in self.configs_for(agent) {
            if self.may_start(config, &consent).await {
                servers.push(self.start(config));
            }
        }
        let (mut tools, mut names) = (Vec::new(), UniqueNames::default());
        for server in servers {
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

    /// Takes the queued notices, which the caller must show to the user.
    pub(crate) fn take_notices(&self) -> Vec<String> {
        let mut notices = std::mem::take(&mut *self.skipped.lock());
        notices.extend(
            self.started
                .lock()
                .iter()
                .flat_map(|server| server.take_notices()),
        );
        notices
    }

    /// Tells every server to end. A process that does not exit is killed in the background.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn configs_for<'a>(&'a self, agent: &'a ModelAgentConfig) -> Vec<&'a McpServerConfig> {
        let shared = if agent.uses_shared_mcp {
            &self.shared[..]
        } else {
            &[]
        };
        merge_by_name(&agent.mcp_servers, shared).collect()
    }

    async fn may_start<F: Future<Output = Option<bool>>>(
        &self,
        config: &McpServerConfig,
        consent: &impl Fn(String, String) -> F,
    ) -> bool {
        if let Some(is_allowed) = self.answer_for(config) {
            return is_allowed;
        }
        if (self.started.lock().iter()).any(|it| it.config == *config && it.is_running()) {
            return true;
        }
        let Some(risk) = risk(config, self.workspace.cwd()) else {
            return true;
        };
        let _asking = self.asking.lock().await;
        if let Some(is_allowed) = self.answer_for(config) {
            return is_allowed;
        }
        let answer = consent(one_line(&config.name), risk).await;
        (self.answers.lock()).extend(answer.map(|answer| (config.clone(), answer)));
        answer == Some(true)
    }

    fn answer_for(&self, config: &McpServerConfig) -> Option<bool> {
        let answers = self.answers.lock();
        answers.iter().find(|it| it.0 == *config).map(|it| it.1)
    }

    fn start(&self, config: &McpServerConfig) -> Arc<ManagedServer> {
        let mut started = self.started.lock();
        let is_approved = self.answer_for(config) == Some(true);
        if let Some(server) = started.iter().find(|server| server.config == *config) {
            server.is_approved.store(is_approved, Ordering::Relaxed);
            return Arc::clone(server);
        }
        let server = ManagedServer::new(config.clone(), is_approved);
        let closing = self.closing.clone().cancelled_owned();
        let task = Arc::clone(&server).run(self.workspace.clone(), self.tool_timeout, closing);
        self.tasks.spawn(task);
        started.push(Arc::clone(&server));
        server
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

/// `first`, then the servers of `rest` whose names are not in `first`.
fn merge_by_name<'a>(
    first: &'a [McpServerConfig],
    rest: &'a [McpServerConfig],
) -> impl Iterator<Item = &'a McpServerConfig> {
    let is_new = |server: &&McpServerConfig| first.iter().all(|it| it.name != server.name);
    first.iter().chain(rest.iter().filter(is_new))
}

/// Converts one of the editor's servers. The error is a notice for the user.
fn config_of(server: &McpServer) -> Result<McpServerConfig, String> {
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
