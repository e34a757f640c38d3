//! Answers the lead's MCP requests.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, MetaObject, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Caller, NAME, PoolService};
use crate::mcp::watched::CloseWatcher;
use crate::models::ToolSpec;
use crate::tools::ToolOutput;
use crate::tools::task::{DelegationCall, PARALLEL_CALLS};

/// Some leads time a call out after 60 s.
const MAX_WAIT: Duration = Duration::from_secs(45);

pub(super) const MAX_LINE_BYTES: usize = 4 * 1024 * 1024;

/// Stands for [`PARALLEL_CALLS`], since most leads make their MCP calls one by one.
const PARALLEL_TASKS: &str = "For parallel work, start each task with `background: true`, then \
    call `task_wait`. A long task returns a session_id first; call `task_wait` until it has ended.";

const NO_TURN: &str = "Tasks can be started and awaited only while you answer a prompt, and none \
    is under way. Try again in your next turn.";

struct LeadConnection {
    service: PoolService,
    gone: CancellationToken,
}

impl PoolService {
    /// Serves one connection to its end.
    pub(super) async fn answer(self, stream: impl AsyncRead + AsyncWrite + Send + 'static) {
        let (input, output) = tokio::io::split(stream);
        let gone = CancellationToken::new();
        let transport = CloseWatcher {
            transport: AsyncRwTransport::new(input, output).with_max_line_length(MAX_LINE_BYTES),
            closed: gone.clone(),
        };
        let service = self;
        match (LeadConnection { service, gone }).serve(transport).await {
            Ok(running) => drop(running.waiting().await),
            Err(error) => tracing::debug!(%error, "the lead's MCP handshake failed"),
        }
    }
}

impl ServerHandler for LeadConnection {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.service.tools.iter().cloned().map(to_tool).collect(),
        ))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(call.arguments.unwrap_or_default()).to_string();
        let Some(request) = DelegationCall::parse(&call.name, &arguments) else {
            let problem = format!("there is no tool `{}`; see tools/list", call.name);
            return Err(ErrorData::invalid_params(problem, None));
        };
        let caller = self.service.caller.lock().clone();
        let reply = match caller {
            None => ToolOutput::error(NO_TURN),
            // A result that nobody would read must stay undelivered, so the call comes last.
            Some(Caller {
                delegator,
                detached,
            }) => tokio::select! {
                biased;
                () = context.ct.cancelled() => ToolOutput::error("The call was cancelled."),
                () = self.gone.cancelled() => ToolOutput::error("The connection has ended."),
                () = detached.cancelled() => ToolOutput::error(NO_TURN),
                reply = delegator.delegate(&call.name, request, Instant::now() + MAX_WAIT) => reply,
            },
        };
        let content = vec![ContentBlock::text(reply.text)];
        Ok(match reply.is_error {
            true => CallToolResult::error(content).into(),
            false => CallToolResult::success(content).into(),
        })
    }
}

/// No tool is marked read-only, though that would let leads call it in parallel: a task can edit.
fn to_tool(spec: ToolSpec) -> Tool {
    let description = spec.description.replacen(PARALLEL_CALLS, PARALLEL_TASKS, 1);
    let schema = spec.parameters.as_object().cloned().unwrap_or_default();
    // Claude Code otherwise hides the tool behind a search.
    let meta = [("anthropic/alwaysLoad".to_owned(), true.into())];
    Tool::new(spec.name, description, schema).with_meta(MetaObject(meta.into_iter().collect()))
}
