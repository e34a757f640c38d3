//! Runs the tool calls of one reply, each to exactly one result.

use std::sync::Arc;

use acp_schema::{ToolCall, ToolCallId};
use event_converter::AgentEvent;
use futures::Stream;
use parking_lot::Mutex;
use session_manager::StoreError;

use super::history::{History, SEEN_TOPIC};
use super::schedule;
use crate::agents::asking::ask_to_start;
use crate::agents::{Context, delegation};
use crate::config::{ModelAgentConfig, ToolName};
use crate::mcp::McpTool;
use crate::models::{ToolRequest, ToolResult, ToolSpec};
use crate::permissions::{Action, Actor, Decision, Grant, Offer};
use crate::text::display::literal;
use crate::tools::task::DelegationCall;
use crate::tools::{self, ToolOutput};
use crate::workspace::seen::{SeenFiles, SeenLines};

const NOT_RUN: &str = "This call was not run: the work stopped first.";

/// The tools that one agent has during one turn or task.
pub(super) struct Toolbox<'a> {
    tools: Vec<ToolName>,
    specs: Vec<ToolSpec>,
    mcp: Vec<McpTool>,
    seen: Arc<SeenFiles>,
    /// What the calls of the current reply have read. The model wrote that reply without it.
    just_read: Mutex<Vec<SeenLines>>,
    agent: &'a ModelAgentConfig,
    cx: &'a Context,
}

impl<'a> Toolbox<'a> {
    pub(super) async fn open(
        agent: &'a ModelAgentConfig,
        cx: &'a Context,
    ) -> Result<Self, StoreError> {
        let mut tools = agent.tools.clone();
        tools.retain(|tool| *tool != ToolName::Task || cx.scope.can_delegate());
        let skills = cx.services.skills().await;
        let specs = tools.iter().flat_map(|tool| match tool {
            ToolName::Task => cx.services.pool.tool_specs(&cx.agent),
            _ => tools::specs(*tool, skills),
        });
        let mut just_read = Vec::new();
        if tools.contains(&ToolName::Write) {
            let notes: Vec<Option<SeenLines>> = cx.scope.recall(SEEN_TOPIC).await?;
            just_read.extend(notes.into_iter().flatten());
        }
        Ok(Self {
            specs: specs.collect(),
            mcp: Vec::new(),
            seen: Arc::default(),
            just_read: Mutex::new(just_read),
            tools,
            agent,
            cx,
        })
    }

    /// Gets ready for the model's next reply. Waits for the agent's MCP servers to start and
    /// to list their tools, unless the work is stopped first.
    pub(super) async fn refresh(&mut self) {
        (self.just_read.get_mut().drain(..)).for_each(|lines| self.seen.add(lines));
        let scope = &self.cx.scope;
        let _waiting = scope.waiting();
        let cx = self.cx;
        let mcp = (cx.services.mcp).tools_for(self.agent, |name, risk| may_start(name, risk, cx));
        self.specs.truncate(self.specs.len() - self.mcp.len());
        self.mcp = (scope.stop().run_until_cancelled(mcp).await).unwrap_or_default();
        self.specs.extend(self.mcp.iter().map(|it| it.spec.clone()));
        emit_mcp_notices(self.cx).await;
    }

    /// For when the conversation no longer has all that was read.
    pub(super) fn forget_seen(&mut self) {
        self.seen = Arc::default();
    }

    pub(super) fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// Runs the calls in the order that [`schedule`] allows, and yields each result when it is ready.
    pub(super) fn run_all<'s>(
        &'s self,
        calls: &[&'s ToolRequest],
    ) -> impl Stream<Item = (&'s ToolRequest, ToolResult)> + Unpin + use<'s> {
        schedule::run(calls, async |request| (request, self.answer(request).await))
    }

    /// Shows a call that is not run as a failed row, and gives `reason` as its result.
    pub(super) async fn refuse(&self, request: &ToolRequest, reason: String) -> ToolResult {
        let id = ToolCallId::new(request.id.as_str());
        let start = ToolCall::new(id.clone(), format!("Call to {}", literal(&request.name)));
        self.cx.scope.emit(start.into()).await;
        self.result(
            request,
            self.cx.end_row(&id, ToolOutput::error(reason)).await,
        )
    }

    async fn answer(&self, request: &ToolRequest) -> ToolResult {
        let _waiting = self.cx.scope.waiting();
        match self.dispatch(&request.id.clone().into(), request).await {
            Ok(output) => self.result(request, output),
            Err(refusal) => self.refuse(request, refusal).await,
        }
    }

    fn result(&self, request: &ToolRequest, output: ToolOutput) -> ToolResult {
        if let Some(lines) = output
            .seen
            .filter(|_| self.tools.contains(&ToolName::Write))
        {
            self.cx.scope.remember(SEEN_TOPIC, &lines);
            let mut just_read = self.just_read.lock();
            if tools::only_reads(&request.name) {
                just_read.push(lines);
            } else {
                just_read.retain(|read| !read.is_of_same_file(&lines));
                self.seen.add(lines);
            }
        }
        ToolResult {
            call_id: request.id.clone(),
            name: request.name.clone(),
            text: (self.cx.workspace.keys().hide(&output.text)).into_owned(),
            is_error: output.is_error,
            images: output.images,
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
        if name == ToolName::Plan.name() && self.tools.contains(&ToolName::Plan) {
            let plan = tools::plan::parse(arguments)?;
            self.cx.scope.emit(AgentEvent::Plan(plan)).await;
            return Ok(ToolOutput::success("The plan is shown."));
        }
        let call = match tools::prepare(&self.tools, name, arguments, &self.cx.workspace) {
            Some(call) => call?,
            None => {
                let tool = self.mcp.iter().find(|tool| tool.spec.name == *name);
                tool.ok_or_else(|| self.no_such_tool(name))?
                    .prepare(arguments)?
            }
        };
        let output = self.cx.run_in_row(id, call, &self.seen).await;
        emit_mcp_notices(self.cx).await;
        Ok(output)
    }

    fn no_such_tool(&self, name: &str) -> String {
        let names: Vec<_> = self.specs.iter().map(|spec| &*spec.name).collect();
        match &*names.join(", ") {
            "" => format!("You have no tool `{name}`, nor any other. Answer in text."),
            names => format!("You have no tool `{name}`. Use one of: {names}."),
        }
    }
}

/// Whether an MCP server may start, given its `risk`. `None` if the user was not asked.
async fn may_start(name: String, risk: String, cx: &Context) -> Option<bool> {
    // No agent's name has a backtick, so no agent's grant covers this.
    let name = format!("the MCP server `{name}`");
    let decide = || (cx.services.permissions).decide(Actor::ModelAgent, Action::Start(&name));
    match decide() {
        Decision::Allow => Some(true),
        Decision::Deny => None,
        Decision::Ask => {
            let warning = format!("{risk}. Allow it only if you trust this folder.");
            // The answer is kept with the server's whole command, so this grant covers nothing.
            let offer = Offer {
                grant: Some(Grant::Start(String::new())),
                rule: None,
            };
            let is_allowed = ask_to_start(&name, warning, offer, decide, cx).await;
            (!cx.scope.stop().is_cancelled()).then_some(is_allowed)
        }
    }
}

/// Tells the user about the servers that have failed since the last call.
async fn emit_mcp_notices(cx: &Context) {
    for notice in cx.services.mcp.take_notices() {
        cx.scope.emit(AgentEvent::Notice(notice)).await;
    }
}
