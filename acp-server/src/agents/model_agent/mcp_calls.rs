//! Gets a model agent's MCP tools, and reports the servers' failures.

use event_converter::AgentEvent;

use crate::agents::Context;
use crate::config::ModelAgentConfig;
use crate::mcp::McpTool;

/// The tools of the agent's servers, once the servers have started. Empty if the work is stopped first.
pub(super) async fn tools(agent: &ModelAgentConfig, cx: &Context) -> Vec<McpTool> {
    let _waiting = cx.scope.waiting();
    let tools = cx.services.mcp.tools_for(agent);
    let tools = cx.scope.stop().run_until_cancelled(tools).await;
    emit_notices(cx).await;
    tools.unwrap_or_default()
}

/// Tells the user about the servers that have failed since the last call.
pub(super) async fn emit_notices(cx: &Context) {
    for notice in cx.services.mcp.take_notices() {
        cx.scope.emit(AgentEvent::Notice(notice)).await;
    }
}
