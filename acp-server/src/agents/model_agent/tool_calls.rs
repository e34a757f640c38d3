//! Runs the tool calls of one reply, each to exactly one result.

use acp_schema::{
    PermissionOption, PermissionOptionKind, ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields,
};
use async_trait::async_trait;
use event_converter::AgentEvent;
use futures::Stream;
use session_manager::Countdown;

use super::history::History;
use super::mcp_calls::{self, RowCall};
use super::schedule;
use crate::agents::{Context, delegation};
use crate::config::ToolName;
use crate::mcp::McpTool;
use crate::models::ToolSpec;
use crate::models::conversation::{ToolRequest, ToolResult};
use crate::tools::task::DelegationCall;
use crate::tools::{self, Answer, Call, Host, Question, TerminalLease, ToolContext, ToolOutput};

const NOT_RUN: &str = "This call was not run: the work stopped first.";

/// The tools that one agent has during one turn or task.
pub(super) struct Toolbox<'a> {
    tools: Vec<ToolName>,
    specs: Vec<ToolSpec>,
    mcp: Vec<McpTool>,
    cx: &'a Context,
}

impl<'a> Toolbox<'a> {
    pub(super) fn new(configured: &[ToolName], mcp: Vec<McpTool>, cx: &'a Context) -> Self {
        let mut tools = configured.to_vec();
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

    /// Runs each call when its turn comes, and yields each result as it comes.
    pub(super) fn run_all<'s>(
        &'s self,
        calls: &'s [ToolRequest],
    ) -> impl Stream<Item = ToolResult> + Unpin {
        schedule::run(calls, |request| self.answer(request))
    }

    async fn answer(&self, request: &ToolRequest) -> ToolResult {
        let _waiting = self.cx.scope.waiting();
        let (text, is_error) = match self.cx.scope.stop().is_cancelled() {
            true => (NOT_RUN.to_owned(), true),
            false => self.run(request).await,
        };
        ToolResult {
            call_id: request.id.clone(),
            name: request.name.clone(),
            text,
            is_error,
        }
    }

    /// The text for the model, and whether it is an error.
    async fn run(&self, request: &ToolRequest) -> (String, bool) {
        let id = ToolCallId::new(request.id.as_str());
        let tool = self.tools.iter().find(|tool| tool.name() == request.name);
        let delegation = DelegationCall::parse(&request.name, &request.arguments)
            .filter(|_| self.tools.contains(&ToolName::Task));
        let refusal = match (delegation, tool) {
            (Some(Ok(delegation)), _) => match self.delegate(&id, delegation).await {
                Ok(result) => return result,
                Err(refusal) => refusal,
            },
            (Some(Err(refusal)), _) => refusal,
            (None, None) => match RowCall::mcp(&self.mcp, &request.name, &request.arguments) {
                Some(Ok(call)) => return self.run_local(id, call).await,
                Some(Err(refusal)) => refusal,
                None => self.no_such_tool(&request.name),
            },
            (None, Some(ToolName::Plan)) => match tools::plan::parse(&request.arguments) {
                Ok(plan) => {
                    self.cx.scope.emit(AgentEvent::Plan(plan)).await;
                    return ("The plan is shown.".to_owned(), false);
                }
                Err(refusal) => refusal,
            },
            (None, Some(tool)) => match Call::parse(*tool, &request.arguments) {
                Ok(call) => return self.run_local(id, RowCall::BuiltIn(call)).await,
                Err(refusal) => refusal,
            },
        };
        let title = format!("Call to {}", crate::text::display::literal(&request.name));
        let start = ToolCall::new(id.clone(), title);
        self.cx.scope.emit(start.into()).await;
        self.finish(id, ToolOutput::error(refusal)).await
    }

    fn no_such_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.specs.iter().map(|spec| &*spec.name).collect();
        if names.is_empty() {
            return format!("You have no tool `{name}`, nor any other. Answer in text.");
        }
        format!(
            "You have no tool `{name}`. Use one of: {}.",
            names.join(", ")
        )
    }

    /// The error is a refusal that has no row yet.
    async fn delegate(
        &self,
        id: &ToolCallId,
        request: DelegationCall,
    ) -> Result<(String, bool), String> {
        let (scope, call_id) = (self.cx.scope.clone(), id.clone());
        let options = delegation::Options {
            on_start: Some(Box::new(move |child| {
                History::note_child(&scope, &call_id.0, child);
            })),
            ..Default::default()
        };
        let verdict = delegation::call_in_row(id, request, options, self.cx).await?;
        Ok((verdict.text, verdict.is_error))
    }

    async fn run_local(&self, id: ToolCallId, call: RowCall<'_>) -> (String, bool) {
        let Context {
            scope, services, ..
        } = self.cx;
        let mut start = ToolCall::new(id.clone(), "");
        start.update(call.row(&services.workspace));
        scope.emit(start.into()).await;

        let limit = scope.limits().tool_timeout;
        let host = CallHost {
            id: &id,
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
        mcp_calls::tell_news(self.cx).await;
        self.finish(id.clone(), output).await
    }

    async fn finish(&self, id: ToolCallId, output: ToolOutput) -> (String, bool) {
        let status = if output.is_error {
            ToolCallStatus::Failed
        } else {
            ToolCallStatus::Completed
        };
        let end = ToolCallUpdate::new(id, output.row.status(status));
        self.cx.scope.emit(end.into()).await;
        (output.text, output.is_error)
    }
}

/// Says why a tool was stopped, unless it succeeded at the last moment.
fn timed_out(mut output: ToolOutput, limit: std::time::Duration) -> ToolOutput {
    if output.is_error {
        let limit = humantime::format_duration(limit);
        let reason = format!("The call timed out after {limit} (`tool_timeout`).");
        output.text = format!("{reason}\n{}", output.text);
        output
            .row
            .content
            .get_or_insert_default()
            .insert(0, reason.into());
    }
    output
}

struct CallHost<'a> {
    id: &'a ToolCallId,
    /// Runs only while the tool itself works.
    clock: Countdown,
    cx: &'a Context,
}

#[async_trait]
impl Host for CallHost<'_> {
    async fn show(&self, fields: ToolCallUpdateFields) {
        let _paused = self.clock.pause();
        let update = ToolCallUpdate::new(self.id.clone(), fields);
        self.cx.scope.emit(update.into()).await;
    }

    async fn ask(&self, question: Question<'_>) -> Answer {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
        let _paused = self.clock.pause();
        let options = vec![
            PermissionOption::new("allow", "Allow", AllowOnce),
            PermissionOption::new("always", question.always, AllowAlways),
            PermissionOption::new("reject", "Reject", RejectOnce),
        ];
        let Ok(choice) = self.cx.ask(self.id, options, question.settled).await else {
            return Answer::Withdrawn;
        };
        match choice.as_ref().map(|id| &*id.0) {
            Some("allow") => Answer::Once,
            Some("always") => Answer::Always,
            Some(_) => Answer::Rejected,
            None => Answer::Cancelled,
        }
    }
}
