//! Runs one tool call in its row.

use std::mem::take;
use std::sync::Arc;

use acp_schema::{ToolCall, ToolCallId, ToolCallUpdate, ToolCallUpdateFields, ToolKind};
use async_trait::async_trait;
use event_converter::{AgentEvent, CommandOutput};
use session_manager::Countdown;

use super::Context;
use super::asking::{PROJECT, options_for};
use super::row::row_end;
use crate::editor::TerminalLease;
use crate::tools::{
    PermissionAnswer, PermissionPrompt, PreparedCall, Reporter, ToolContext, ToolOutput,
    runs_in_editor,
};
use crate::workspace::seen::SeenFiles;
use crate::workspace::{FileEdit, Target};

impl Context {
    /// Shows the call's row, and runs the call under `tool_timeout`.
    pub(super) async fn run_in_row(
        &self,
        id: &ToolCallId,
        call: PreparedCall,
        seen: &Arc<SeenFiles>,
    ) -> ToolOutput {
        let (scope, services) = (&self.scope, &self.services);
        let mut start = ToolCall::new(id.clone(), "");
        start.update(call.row.clone());
        let editor = services.user.editor(scope.id());
        let is_editors = self.remote.is_none() && runs_in_editor(&*editor, &services.permissions);
        if start.kind == ToolKind::Execute && !is_editors {
            CommandOutput::announce(&mut start);
        }
        let kind = start.kind;
        scope.emit(start.into()).await;

        let most = scope.limits().tool_timeout;
        let own_limit = call.time_limit.filter(|limit| *limit < most);
        let (limit, setting) = own_limit.map_or((most, "tool_timeout"), |it| (it, "timeout"));
        let reporter = CallReporter {
            id,
            clock: Countdown::new(limit),
            cx: self,
        };
        let stop = scope.stop().child_token();
        // Outlives the row's last update, which names the terminal.
        let terminal = TerminalLease::new(&*editor);
        let tool_cx = ToolContext {
            agent: (scope.id(), &self.agent),
            workspace: &self.workspace,
            commands: &services.commands,
            skills: services.skills().await,
            permissions: &services.permissions,
            sandbox: &self.sandbox,
            remote: self.remote.as_ref(),
            seen,
            reporter: &reporter,
            editor: &*editor,
            terminal: &terminal,
            stop: &stop,
        };
        let lost = {
            let _paused = reporter.clock.pause();
            self.pull_before_call().await
        };
        let mut work = std::pin::pin!(call.run(&tool_cx));
        let mut output = tokio::select! {
            output = &mut work => output,
            () = reporter.clock.expired() => {
                stop.cancel();
                timed_out(work.await, limit, setting)
            }
        };
        self.pull_after_call(kind, &mut output, lost).await;
        let output = self.end_row(id, output).await;
        self.show_warnings().await;
        output
    }

    pub(super) async fn end_row(&self, id: &ToolCallId, mut output: ToolOutput) -> ToolOutput {
        let end = row_end(id.clone(), take(&mut output.row), output.is_error);
        self.emit(end).await;
        output
    }
}

/// Says why a tool was stopped, unless it succeeded at the last moment.
fn timed_out(mut output: ToolOutput, limit: std::time::Duration, setting: &str) -> ToolOutput {
    if output.is_error {
        let limit = humantime::format_duration(limit);
        let reason = format!("The call timed out after {limit} (`{setting}`).");
        output.text = format!("{reason}\n{}", output.text);
        let content = output.row.content.get_or_insert_default();
        content.insert(0, reason.into());
    }
    output
}

struct CallReporter<'a> {
    id: &'a ToolCallId,
    /// Counts toward `tool_timeout`. Paused while the call waits for the editor or the user.
    clock: Countdown,
    cx: &'a Context,
}

#[async_trait]
impl Reporter for CallReporter<'_> {
    async fn show(&self, fields: ToolCallUpdateFields) {
        let _paused = self.clock.pause();
        let update = ToolCallUpdate::new(self.id.clone(), fields);
        self.cx.emit(update.into()).await;
    }

    async fn show_output(&self, text: String) {
        let _paused = self.clock.pause();
        let output = CommandOutput::new(self.id.clone(), text);
        self.cx.emit(AgentEvent::CommandOutput(output)).await;
    }

    async fn record_edit(&self, target: &Target, edit: FileEdit) {
        self.cx.record_edit(target, edit).await;
    }

    async fn ask(&self, prompt: PermissionPrompt<'_>) -> PermissionAnswer {
        let _paused = self.clock.pause();
        let always = prompt.offer.grant.as_ref().map(|it| it.label());
        let options = options_for("Allow", always, prompt.offer.rule.as_deref());
        let Ok(choice) = self.cx.ask(self.id, options, prompt.settled).await else {
            return PermissionAnswer::Withdrawn;
        };
        match choice.as_ref().map(|id| &*id.0) {
            Some("allow") => PermissionAnswer::Once,
            Some("always") => PermissionAnswer::Always,
            Some(PROJECT) => PermissionAnswer::InProject,
            Some(_) => PermissionAnswer::Rejected,
            None => PermissionAnswer::Cancelled,
        }
    }
}
