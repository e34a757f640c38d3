//! One server of a session: its background task, and the calls to it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, JsonObject, Tool};
use rmcp::{Peer, RoleClient};
use tokio::sync::SetOnce;

use super::client::{McpClient, McpFailure, explain_http};
use super::secrets::Secrets;
use super::{output, schema};
use crate::config::{Config, McpServerConfig, McpTransport};
use crate::models::ToolSpec;
use crate::tools::ToolOutput;
use crate::workspace::Workspace;

const MAX_DESCRIPTION_BYTES: usize = 4096;
/// How long a failed call waits to learn why its server disconnected.
const FAILURE_REASON_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct ManagedServer {
    pub(super) config: McpServerConfig,
    /// Distinguishes the server from the session's others, which may have the same name.
    pub(super) number: usize,
    ready: SetOnce<ReadyServer>,
    /// Set to the reason once the server cannot be used.
    failure: SetOnce<String>,
    notices: Mutex<Vec<ServerNotice>>,
}

struct ReadyServer {
    peer: Peer<RoleClient>,
    /// Under the server's own names, and sorted by them.
    tools: Vec<ToolSpec>,
    secrets: Secrets,
}

struct ServerNotice {
    problem: String,
    /// The whole text, until it is taken to be shown.
    unsent: Option<String>,
}

/// Starts a server, counts its tools and ends it. The error is one line, with the fix.
pub(crate) async fn check(server: &McpServerConfig, config: &Config) -> Result<usize, String> {
    let workspace = Workspace::new(".".into(), Vec::new()).withholding(config.key_variables());
    let client = McpClient::connect(server, &workspace, config.limits.tool_timeout).await?;
    let count = client.tools.len();
    client.close().await;
    Ok(count)
}

impl ManagedServer {
    pub(super) fn new(config: McpServerConfig, number: usize) -> Arc<Self> {
        Arc::new(Self {
            config,
            number,
            ready: SetOnce::new(),
            failure: SetOnce::new(),
            notices: Mutex::default(),
        })
    }

    /// Starts the server, and keeps it until it fails or `closing` resolves.
    pub(super) async fn run(
        self: Arc<Self>,
        workspace: Workspace,
        tool_timeout: Duration,
        closing: impl Future<Output = ()>,
    ) {
        let mut closing = std::pin::pin!(closing);
        let started = tokio::select! {
            biased;
            () = &mut closing => return,
            started = McpClient::connect(&self.config, &workspace, tool_timeout) => started,
        };
        let mut client = match started {
            Ok(client) => client,
            Err(reason) => return self.mark_failed(reason),
        };
        let secrets = client.diagnostics.secrets.clone();
        let _ = self.ready.set(ReadyServer {
            tools: self.usable_specs(std::mem::take(&mut client.tools), &secrets),
            peer: client.peer().clone(),
            secrets,
        });
        tokio::select! {
            () = closing => {}
            reason = client.disconnected() => self.mark_failed(reason),
        }
        client.close().await;
    }

    fn mark_failed(&self, reason: String) {
        self.notify("is off until this session is reopened", &reason);
        let _ = self.failure.set(reason);
    }

    fn usable_specs(&self, mut tools: Vec<Tool>, secrets: &Secrets) -> Vec<ToolSpec> {
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        let specs = tools.into_iter().filter_map(|tool| {
            let parameters = schema::portable(&tool.input_schema).inspect_err(|reason| {
                let name = secrets.quote(&tool.name);
                self.notify(&format!("has a tool that is left out, `{name}`"), reason);
            });
            let about = tool
                .description
                .as_deref()
                .filter(|it| !it.trim().is_empty());
            let mut description = secrets.hide(about.unwrap_or(&tool.name));
            description.truncate(description.floor_char_boundary(MAX_DESCRIPTION_BYTES));
            Some(ToolSpec {
                parameters: parameters.ok()?,
                name: tool.name.into_owned(),
                description,
            })
        });
        specs.collect()
    }

    /// Waits for the start. A server that has failed has no tools.
    pub(super) async fn tools(&self) -> &[ToolSpec] {
        tokio::select! {
            biased;
            _ = self.failure.wait() => &[],
            ready = self.ready.wait() => &ready.tools,
        }
    }

    /// Queues a notice for the user, once for each `problem`, even if `reason` changes.
    pub(super) fn notify(&self, problem: &str, reason: &str) {
        let mut notices = self.notices.lock();
        if notices.iter().all(|notice| notice.problem != problem) {
            let name = event_converter::one_line(&self.config.name);
            notices.push(ServerNotice {
                problem: problem.to_owned(),
                unsent: Some(format!("The MCP server `{name}` {problem}: {reason}.")),
            });
        }
    }

    /// Takes the queued notices, which the caller must show to the user.
    pub(super) fn take_notices(&self) -> Vec<String> {
        let mut notices = self.notices.lock();
        notices
            .iter_mut()
            .filter_map(|notice| notice.unsent.take())
            .collect()
    }

    /// Dropping the future cancels the call at the server.
    pub(super) async fn call(&self, tool: &str, arguments: JsonObject) -> ToolOutput {
        let ReadyServer { peer, secrets, .. } = self.ready.wait().await;
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = tokio::select! {
            biased;
            result = peer.call_tool(call) => result.map_err(McpFailure::from),
            _ = self.failure.wait() => Err(McpFailure::Closed),
        };
        let reason = match (result, &self.config.transport) {
            (Ok(result), _) => return output::convert(result, secrets),
            (Err(McpFailure::Response(error)), _) => return output::failure(error, secrets),
            // The server may be back for the next call, so it keeps its tools.
            (Err(McpFailure::Transport(error)), McpTransport::Http { .. }) => {
                let reason = explain_http(&*error, secrets);
                self.notify("is failing", &reason);
                reason
            }
            (Err(_), _) => {
                let reason =
                    tokio::time::timeout(FAILURE_REASON_TIMEOUT, self.failure.wait()).await;
                reason.map_or_else(|_| "it no longer reads its input".to_owned(), Clone::clone)
            }
        };
        ToolOutput::error(format!("The tool's MCP server failed: {reason}."))
    }
}
