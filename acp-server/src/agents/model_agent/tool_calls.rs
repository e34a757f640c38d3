//! Runs the tool calls of one reply, each to exactly one result.

use std::mem::take;

use acp_schema::{
    PermissionOption, PermissionOptionKind, ToolCall, ToolCallId, ToolCallUpdate,
    ToolCallUpdateFields,
};
use async_trait::async_trait;
use event_converter::AgentEvent;
use futures::Stream;
use session_manager::Countdown;

use super::history::History;
use super::schedule;
use crate::agents::row::row_end;
use crate::agents::{Context, delegation};
use crate::config::{ModelAgentConfig, ToolName};
use crate::editor::TerminalLease;
use crate::mcp::McpTool;
use crate::models::{ToolRequest, ToolResult, ToolSpec};
use crate::text::display::literal;
use crate::tools::task::DelegationCall;
use crate::tools::{
    self, PermissionAnswer, PermissionPrompt, PreparedCall, ToolContext, ToolHost, ToolOutput,
};

const NOT_RUN: &str = "This call was not run: the work stopped first.";

/// The tools that one agent has during one turn or task.
pub(super) struct Toolbox<'a> {
    tools: Vec<ToolName>,
    specs: Vec<ToolSpec>,
    mcp: Vec<McpTool>,
    cx: &'a Context,
}

impl<'a> Toolbox<'a> {
    /// Waits for the agent's MCP servers to start, unless the work is stopped first.
    pub(super) async fn open(agent: &ModelAgentConfig, cx: &'a Context) -> Self {
        let _waiting = cx.scope.waiting();
        let mcp = cx.services.mcp.tools_for(agent);
        let mcp = cx.scope.stop().run_until_cancelled(mcp).await;
        let mcp = mcp.unwrap_or_default();
        emit_mcp_notices(cx).await;
        let mut tools = agent.tools.clone();
        tools.retain(|tool| *tool != ToolName::Task || cx.scope.can_delegate());
        let specs = tools.iter().flat_map(|tool| match tools::spec(*tool) {
            Some(spec) => vec![spec],
            None => cx.services.pool.tool_specs(&cx.agent),
        });
        Self {
            specs: specs.chain(mcp.iter().map(|it| it.spec.clone())).collect(),
            mcp,
            tools,
            cx,
        }
    }

    pub(super) fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// Runs the calls in the order that [`schedule`] allows, and yields each result when it is ready.
    pub(super) fn run_all<'s>(
        &'s self,
        calls: &'s [ToolRequest],
    ) -> impl Stream<Item = ToolResult> + Unpin {
        schedule::run(calls, |request| self.answer(request))
    }

    async fn answer(&self, request: &ToolRequest) -> ToolResult {
        let _waiting = self.cx.scope.waiting();
        let id = ToolCallId::new(request.id.as_str());
        let output = match self.dispatch(&id, request).await {
            Ok(output) => output,
            Err(refusal) => {
                let title = format!("Call to {}", literal(&request.name));
                let start = ToolCall::new(id.clone(), title);
                self.cx.scope.emit(start.into()).await;
                self.finish(&id, ToolOutput::error(refusal)).await
            }
        };
        ToolResult {
            call_id: request.id.clone(),
            name: request.name.clone(),
            text: output.text,
            is_error: output.is_error,
        }
    }

    /// Runs the call with the tool that it names. The error is a refusal that has no row yet.
    async fn dispatch(&self, id: &ToolCallId, request: &ToolRequest) -> Result<ToolOutput, String> {
        if self.cx.scope.stop().is_cancelled() {
            return Ok(ToolOutput::error(NOT_RUN));
        }
        let (name, arguments) = (&request.name, &request.arguments);
        if self.tools.contains(&ToolName::Task)
            && let Some(delegation) = DelegationCall::parse(name, arguments)
        {
            let (scope, call_id) = (self.cx.scope.clone(), id.clone());
            let note = move |child: &_| History::note_child(&scope, &call_id.0, child);
            let options = delegation::DelegationOptions {
                on_start: Some(Box::new(note)),
                ..Default::default()
            };
            return delegation::call_in_row(id, delegation?, options, self.cx).await;
        }
        let call = match self.tools.iter().find(|tool| tool.name() == name) {
            Some(ToolName::Plan) => {
                let plan = tools::plan::parse(arguments)?;
                self.cx.scope.emit(AgentEvent::Plan(plan)).await;
                return Ok(ToolOutput::success("The plan is shown."));
            }
            Some(tool) => tools::prepare(*tool, arguments, &self.cx.services.workspace)?,
            None => {
                let tool = self.mcp.iter().find(|tool| tool.spec.name == *name);
                tool.ok_or_else(|| self.no_such_tool(name))?
                    .prepare(arguments)?
            }
        };
        Ok(self.run_in_row(id, call).await)
    }

    fn no_such_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.specs.iter().map(|spec| &*spec.name).collect();
        match &*names.join(", ") {
            "" => format!("You have no tool `{name}`, nor any other. Answer in text."),
            names => format!("You have no tool `{name}`. Use one of: {names}."),
        }
    }

    /// Shows the call's row, and runs the call under `tool_timeout`.
    async fn run_in_row(&self, id: &ToolCallId, call: PreparedCall) -> ToolOutput {
        let (scope, services) = (&self.cx.scope, &self.cx.services);
        let mut start = ToolCall::new(id.clone(), "");
        start.update(call.row.clone());
        scope.emit(start.into()).await;

        let limit = scope.limits().tool_timeout;
        let host = CallHost {
            id,
            clock: Countdown::new(limit),
            cx: self.cx,
        };
        let stop = scope.stop().child_token();
        let editor = services.user.editor(scope.id());
        // Outlives the row's last update, which names the terminal.
        let terminal = TerminalLease::new(&*editor);
        let tool_cx = ToolContext {
            workspace: &services.workspace,
            permissions: &services.permissions,
            host: &host,
            editor: &*editor,
            terminal: &terminal,
            stop: &stop,
        };
        let mut work = std::pin::pin!(call.run(&tool_cx));
        let output = tokio::select! {
            output = &mut work => output,
            () = host.clock.expired() => {
                stop.cancel();
                timed_out(work.await, limit)
            }
        };
        emit_mcp_notices(self.cx).await;
        self.finish(id, output).await
    }

    async fn finish(&self, id: &ToolCallId, mut output: ToolOutput) -> ToolOutput {
        let end = row_end(id.clone(), take(&mut output.row), output.is_error);
        self.cx.scope.emit(end).await;
        output
    }
}

/// Tells the user about the servers that have failed since the last call.
async fn emit_mcp_notices(cx: &Context) {
    for notice in cx.services.mcp.take_notices() {
        cx.scope.emit(AgentEvent::Notice(notice)).await;
    }
}

/// Says why a tool was stopped, unless it succeeded at the last moment.
fn timed_out(mut output: ToolOutput, limit: std::time::Duration) -> ToolOutput {
    if output.is_error {
        let limit = humantime::format_duration(limit);
        let reason = format!("The call timed out after {limit} (`tool_timeout`).");
        output.text = format!("{reason}\n{}", output.text);
        let content = output.row.content.get_or_insert_default();
        content.insert(0, reason.into());
    }
    output
}

struct CallHost<'a> {
    id: &'a ToolCallId,
    /// Counts toward `tool_timeout`. Paused while the call waits for the editor or the user.
    clock: Countdown,
    cx: &'a Context,
}

#[async_trait]
impl ToolHost for CallHost<'_> {
    async fn show(&self, fields: ToolCallUpdateFields) {
        let _paused = self.clock.pause();
        let update = ToolCallUpdate::new(self.id.clone(), fields);
        self.cx.scope.emit(update.into()).await;
    }

    async fn ask(&self, prompt: PermissionPrompt<'_>) -> PermissionAnswer {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
        let _paused = self.clock.pause();
        let options = vec![
            PermissionOption::new("allow", "Allow", AllowOnce),
            PermissionOption::new("always", prompt.always, AllowAlways),
            PermissionOption::new("reject", "Reject", RejectOnce),
        ];
        let Ok(choice) = self.cx.ask(self.id, options, prompt.settled).await else {
            return PermissionAnswer::Withdrawn;
        };
        match choice.as_ref().map(|id| &*id.0) {
            Some("allow") => PermissionAnswer::Once,
            Some("always") => PermissionAnswer::Always,
            Some(_) => PermissionAnswer::Rejected,
            None => PermissionAnswer::Cancelled,
        }
    }
}
