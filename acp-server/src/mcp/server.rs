//! One server of a session: its life in the background, and the calls to it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, JsonObject,
    RequestId, ServerResult, Tool,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::SetOnce;

use super::client::{Client, Problem, explain_http};
use super::secrets::Secrets;
use super::{output, schema};
use crate::config::{McpServerConfig, McpTransport};
use crate::models::ToolSpec;
use crate::tools::ToolOutput;
use crate::workspace::Workspace;

const MAX_DESCRIPTION_BYTES: usize = 4096;
/// How long a failed call waits to learn why its server has gone.
const POST_MORTEM: Duration = Duration::from_secs(2);

pub(super) struct Server {
    pub(super) config: McpServerConfig,
    /// Tells it from the session's other servers, which may have the same name.
    pub(super) number: usize,
    ready: SetOnce<Ready>,
    /// Why it can no longer be used.
    lost: SetOnce<String>,
    notices: Mutex<Vec<Notice>>,
}

struct Ready {
    peer: Peer<RoleClient>,
    /// Under the server's own names, and sorted by them.
    tools: Vec<ToolSpec>,
    secrets: Secrets,
}

struct Notice {
    what: String,
    /// The whole text, until the user has had it.
    untold: Option<String>,
}

impl Server {
    pub(super) fn new(config: McpServerConfig, number: usize) -> Arc<Self> {
        Arc::new(Self {
            config,
            number,
            ready: SetOnce::new(),
            lost: SetOnce::new(),
            notices: Mutex::default(),
        })
    }

    /// Starts the server, and keeps it until it is lost or `closing` resolves.
    pub(super) async fn live(
        self: Arc<Self>,
        workspace: Workspace,
        tool_timeout: Duration,
        closing: impl Future<Output = ()>,
    ) {
        let mut closing = std::pin::pin!(closing);
        let started = tokio::select! {
            biased;
            () = &mut closing => return,
            started = Client::connect(&self.config, &workspace, tool_timeout) => started,
        };
        let mut client = match started {
            Ok(client) => client,
            Err(reason) => return self.lose(reason),
        };
        let secrets = client.remote.secrets.clone();
        let _ = self.ready.set(Ready {
            tools: self.usable(std::mem::take(&mut client.tools), &secrets),
            peer: client.peer().clone(),
            secrets,
        });
        tokio::select! {
            () = closing => {}
            reason = client.lost() => self.lose(reason),
        }
        client.close().await;
    }

    fn lose(&self, reason: String) {
        self.notify("is off until this session is reopened", &reason);
        let _ = self.lost.set(reason);
    }

    fn usable(&self, mut tools: Vec<Tool>, secrets: &Secrets) -> Vec<ToolSpec> {
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        let specs = tools.into_iter().filter_map(|tool| {
            let parameters = schema::portable(&tool.input_schema).inspect_err(|why| {
                let name = secrets.quote(&tool.name);
                self.notify(&format!("has a tool that is left out, `{name}`"), why);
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

    /// Waits for the start. A server that is lost has no tools.
    pub(super) async fn tools(&self) -> &[ToolSpec] {
        tokio::select! {
            biased;
            _ = self.lost.wait() => &[],
            ready = self.ready.wait() => &ready.tools,
        }
    }

    /// Has the user told `what` is wrong with this server, once, even if `why` changes.
    pub(super) fn notify(&self, what: &str, why: &str) {
        let mut notices = self.notices.lock();
        if notices.iter().all(|it| it.what != what) {
            let name = event_converter::one_line(&self.config.name);
            notices.push(Notice {
                what: what.to_owned(),
                untold: Some(format!("The MCP server `{name}` {what}: {why}.")),
            });
        }
    }

    /// What the user has yet to be told. The caller must tell it.
    pub(super) fn take_notices(&self) -> Vec<String> {
        let mut notices = self.notices.lock();
        notices
            .iter_mut()
            .filter_map(|it| it.untold.take())
            .collect()
    }

    /// Dropping this cancels the call at the server.
    pub(super) async fn call(&self, tool: &str, arguments: JsonObject) -> ToolOutput {
        let Ready { peer, secrets, .. } = self.ready.wait().await;
        let result = tokio::select! {
            biased;
            result = request(peer, tool, arguments) => result.map_err(Problem::from),
            _ = self.lost.wait() => Err(Problem::Closed),
        };
        let reason = match (result, &self.config.transport) {
            (Ok(result), _) => return output::convert(result, secrets),
            (Err(Problem::Answer(error)), _) => return output::failure(error, secrets),
            // It may be back for the next call, so it keeps its tools.
            (Err(Problem::Transport(error)), McpTransport::Http { .. }) => {
                let reason = explain_http(&*error, secrets);
                self.notify("is failing", &reason);
                reason
            }
            (Err(_), _) => {
                let reason = tokio::time::timeout(POST_MORTEM, self.lost.wait()).await;
                reason.map_or_else(|_| "it no longer reads its input".to_owned(), Clone::clone)
            }
        };
        ToolOutput::error(format!("The tool's MCP server failed: {reason}."))
    }
}

async fn request(
    peer: &Peer<RoleClient>,
    tool: &str,
    arguments: JsonObject,
) -> Result<CallToolResult, ServiceError> {
    let params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
    let request = CallToolRequest::new(params).into();
    let sent = peer
        .send_cancellable_request(request, PeerRequestOptions::no_options())
        .await?;
    let mut pending = CancelOnDrop {
        peer,
        id: Some(sent.id.clone()),
    };
    let response = sent.await_response().await;
    pending.id = None;
    match response? {
        ServerResult::CallToolResult(result) => Ok(result),
        ServerResult::EmptyResult(_) => Ok(CallToolResult::success(Vec::new())),
        _ => Err(ServiceError::UnexpectedResponse),
    }
}

struct CancelOnDrop<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current()) {
            let (peer, cancel) = (
                self.peer.clone(),
                CancelledNotificationParam::new(Some(id), None),
            );
            // Not awaited: the server may have stopped reading.
            runtime.spawn(async move { peer.notify_cancelled(cancel).await });
        }
    }
}
