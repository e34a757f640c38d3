//! One server of a session: its background task, and the calls to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, JsonObject, Tool};
use rmcp::{Peer, RoleClient};
use tokio::sync::{SetOnce, watch};
use tokio::time::Instant;

use super::client::{McpClient, McpFailure, explain_http};
use super::secrets::Secrets;
use super::workspace_code::risk;
use super::{output, schema};
use crate::config::{Config, McpServerConfig, McpTransport};
use crate::models::ToolSpec;
use crate::tools::ToolOutput;
use crate::workspace::Workspace;

const MAX_DESCRIPTION_BYTES: usize = 4096;
/// How long a failed call waits to learn why its server disconnected.
const FAILURE_REASON_TIMEOUT: Duration = Duration::from_secs(2);
/// After this long without a fault, a server that ends is started again at once.
const STEADY_AFTER: Duration = Duration::from_mins(1);
/// How long a server stays off after a failed start, or else after its second exit in a row.
/// Each further failure doubles that.
const PAUSE_AFTER_FAILED_START: Duration = Duration::from_secs(30);
const PAUSE_AFTER_EXIT: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_mins(10);

pub(super) struct ManagedServer {
    pub(super) config: McpServerConfig,
    /// Whether the server may start even if it could run the workspace's code.
    pub(super) is_approved: AtomicBool,
    /// Callers set this to `Busy`, and the background task to anything else.
    state: watch::Sender<ServerState>,
    notices: Mutex<Vec<ServerNotice>>,
}

#[derive(Clone)]
enum ServerState {
    /// Starting, or listing its tools.
    Busy,
    Ready(ReadyServer),
    Off {
        reason: String,
        until: Instant,
    },
}

#[derive(Clone)]
struct ReadyServer {
    peer: Peer<RoleClient>,
    /// Under the server's own names, and sorted by them.
    tools: Arc<[ToolSpec]>,
    is_stale: Arc<AtomicBool>,
    secrets: Arc<Secrets>,
    /// Set to the reason once this connection has ended.
    failure: Arc<SetOnce<String>>,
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
    pub(super) fn new(config: McpServerConfig, is_approved: bool) -> Arc<Self> {
        Arc::new(Self {
            config,
            is_approved: is_approved.into(),
            state: watch::Sender::new(ServerState::Busy),
            notices: Mutex::default(),
        })
    }

    /// Starts the server, and after a failure again when it is needed, until `closing` resolves.
    pub(super) async fn run(
        self: Arc<Self>,
        workspace: Workspace,
        tool_timeout: Duration,
        closing: impl Future<Output = ()>,
    ) {
        let mut client = None;
        tokio::select! {
            biased;
            () = closing => {}
            () = self.keep_running(&mut client, &workspace, tool_timeout) => {}
        }
        if let Some(client) = client {
            client.close().await;
        }
    }

    async fn keep_running(
        &self,
        client: &mut Option<McpClient>,
        workspace: &Workspace,
        tool_timeout: Duration,
    ) {
        let mut failures = 0_u32;
        loop {
            // The folder may have changed since the last start.
            if !self.is_approved.load(Ordering::Relaxed)
                && let Some(risk) = risk(&self.config, workspace.cwd())
            {
                let reason = format!("it needs the user's permission to start, since {risk}");
                let until = Instant::now();
                self.state.send_replace(ServerState::Off { reason, until });
                self.until_needed().await;
                continue;
            }
            let started = Instant::now();
            let (reason, pause) =
                match McpClient::connect(&self.config, workspace, tool_timeout).await {
                    Ok(connected) => {
                        let reason = self.serve(client.insert(connected)).await;
                        self.notify("has stopped, and is started again when needed", &reason);
                        if started.elapsed() > STEADY_AFTER {
                            failures = 0;
                        }
                        (reason, PAUSE_AFTER_EXIT * u32::from(failures > 0))
                    }
                    Err(reason) => {
                        self.notify("is off, and is tried again later", &reason);
                        (reason, PAUSE_AFTER_FAILED_START)
                    }
                };
            let pause = pause.saturating_mul(2_u32.saturating_pow(failures));
            let until = Instant::now() + pause.min(MAX_PAUSE);
            failures = failures.saturating_add(1);
            self.state.send_replace(ServerState::Off { reason, until });
            if let Some(client) = client.take() {
                client.close().await;
            }
            self.until_needed().await;
        }
    }

    /// Keeps the list of tools current until the server disconnects, and returns why it did.
    async fn serve(&self, client: &mut McpClient) -> String {
        let secrets = Arc::new(client.diagnostics.secrets.clone());
        let mut ready = ReadyServer {
            tools: (self.usable_specs(std::mem::take(&mut client.tools), &secrets)).into(),
            peer: client.peer().clone(),
            is_stale: Arc::clone(&client.is_stale),
            failure: Arc::default(),
            secrets,
        };
        let failure = Arc::clone(&ready.failure);
        let listing = async {
            loop {
                self.state.send_replace(ServerState::Ready(ready.clone()));
                self.until_needed().await;
                if let Some(tools) = client.list_again().await {
                    ready.tools = self.usable_specs(tools, &ready.secrets).into();
                }
            }
        };
        let reason = tokio::select! {
            reason = client.disconnected() => reason,
            never = listing => never,
        };
        let _ = failure.set(reason.clone());
        reason
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(*self.state.borrow(), ServerState::Ready(_))
    }

    async fn until_needed(&self) {
        let mut state = self.state.subscribe();
        let _ = state.wait_for(|it| matches!(it, ServerState::Busy)).await;
    }

    /// Waits for the server, which is first started again or asked for its tools if that is due.
    /// The error is why it is off.
    async fn ready(&self) -> Result<ReadyServer, String> {
        self.state.send_if_modified(|state| {
            let is_due = match state {
                ServerState::Busy => false,
                ServerState::Ready(ready) => ready.is_stale.load(Ordering::Relaxed),
                ServerState::Off { until, .. } => *until <= Instant::now(),
            };
            if is_due {
                *state = ServerState::Busy;
            }
            is_due
        });
        let mut state = self.state.subscribe();
        loop {
            match &*state.borrow_and_update() {
                ServerState::Busy => {}
                ServerState::Ready(ready) => return Ok(ready.clone()),
                ServerState::Off { reason, .. } => return Err(reason.clone()),
            }
            // `self` holds the sender, so this cannot fail.
            let _ = state.changed().await;
        }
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

    /// A server that is off has no tools.
    pub(super) async fn tools(&self) -> Arc<[ToolSpec]> {
        self.ready().await.map(|it| it.tools).unwrap_or_default()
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
        let failed = |reason| ToolOutput::error(format!("The tool's MCP server failed: {reason}."));
        let ReadyServer {
            peer,
            secrets,
            failure,
            ..
        } = &match self.ready().await {
            Ok(ready) => ready,
            Err(reason) => return failed(reason),
        };
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = tokio::select! {
            biased;
            result = peer.call_tool(call) => result.map_err(McpFailure::from),
            _ = failure.wait() => Err(McpFailure::Closed),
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
                let reason = tokio::time::timeout(FAILURE_REASON_TIMEOUT, failure.wait()).await;
                reason.map_or_else(|_| "it no longer reads its input".to_owned(), Clone::clone)
            }
        };
        failed(reason)
    }
}
