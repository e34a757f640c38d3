//! A model agent's use of the tools of MCP servers.

use acp_schema::{ToolCallUpdateFields, ToolKind};
use event_converter::AgentEvent;
use serde_json::{Map, Value};

use crate::agents::Context;
use crate::config::ModelAgentConfig;
use crate::mcp::McpTool;
use crate::tools::{Call, McpUse, ToolContext, ToolOutput, parse_arguments};
use crate::workspace::Workspace;

/// A call that has a row, may ask for permission, and runs under `tool_timeout`.
pub(super) enum RowCall<'a> {
    BuiltIn(Call),
    Mcp(&'a McpTool, Map<String, Value>),
}

/// The tools of the agent's servers, once those have started. None if the work is stopped first.
pub(super) async fn tools(agent: &ModelAgentConfig, cx: &Context) -> Vec<McpTool> {
    let _waiting = cx.scope.waiting();
    let tools = cx.services.mcp.tools_for(agent);
    let tools = cx.scope.stop().run_until_cancelled(tools).await;
    tell_news(cx).await;
    tools.unwrap_or_default()
}

/// Tells the user of the servers that have failed since the last time.
pub(super) async fn tell_news(cx: &Context) {
    for notice in cx.services.mcp.take_notices() {
        cx.scope.emit(AgentEvent::Notice(notice)).await;
    }
}

impl<'a> RowCall<'a> {
    /// `None` if `name` is none of `tools`. The error is for the model.
    pub(super) fn mcp(tools: &'a [McpTool], name: &str, raw: &str) -> Option<Result<Self, String>> {
        let tool = tools.iter().find(|tool| tool.spec.name == name)?;
        // The lenient parser drops nulls, which may mean something to a server.
        let arguments = serde_json::from_str(raw).or_else(|_| parse_arguments(name, raw));
        Some(arguments.map(|arguments| Self::Mcp(tool, arguments)))
    }

    pub(super) fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        match self {
            Self::BuiltIn(call) => call.row(workspace),
            Self::Mcp(tool, arguments) => ToolCallUpdateFields::new()
                .title(usage(tool).title)
                .kind(ToolKind::Other)
                .raw_input(Value::Object(arguments.clone())),
        }
    }

    /// Returns promptly on `cx.stop`.
    pub(super) async fn run(self, cx: &ToolContext<'_>) -> ToolOutput {
        match self {
            Self::BuiltIn(call) => call.run(cx).await,
            Self::Mcp(tool, arguments) => {
                let shown = format!("{:#}", Value::Object(arguments.clone()));
                cx.use_mcp_tool(&usage(tool), &shown, tool.call(arguments))
                    .await
            }
        }
    }
}

fn usage(tool: &McpTool) -> McpUse {
    McpUse::new(tool.key(), &tool.title())
}
