//! The tool calls of an agent and of its own subagents.

use std::time::Duration;

use acp_schema::{
    SessionId, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use event_converter::{AgentEvent, CommandOutput};
use tokio::time::Instant;

use super::held_updates::HeldUpdates;
use super::pool_calls::is_pool_call;
use super::reported_edits::ReportedEdits;
use super::{ExternalTurn, Role};
use crate::acp_client::tool_call::{tail_of, title_with_files};
use crate::acp_client::vendors::VendorMeta;
use crate::agents::external::nested_agents::NestedAgentId;
use crate::text::command_output::LiveOutput;
use crate::text::display::fenced;

/// The agent's ids for a session and for a call in it.
pub(super) type CallKey = (SessionId, ToolCallId);

pub(super) struct OpenCall {
    /// The subagent that makes the call, or `None` for the agent itself.
    pub(super) speaker: Option<NestedAgentId>,
    /// With every change applied.
    pub(super) state: ToolCall,
    /// Whether it calls our own MCP server, whose work has a card already.
    pub(super) is_hidden: bool,
    /// Whether it has a row. Until then, each change decides anew whether it is hidden.
    is_shown: bool,
    output: MetaOutput,
    held: HeldUpdates,
    edits: ReportedEdits,
}

impl OpenCall {
    fn new(id: &ToolCallId, speaker: Option<NestedAgentId>) -> Self {
        Self {
            speaker,
            state: ToolCall::new(id.clone(), "Tool call"),
            is_hidden: false,
            is_shown: false,
            output: MetaOutput::default(),
            held: HeldUpdates::default(),
            edits: ReportedEdits::default(),
        }
    }

    /// When its held changes or its new output are to be sent.
    pub(super) fn due(&self) -> Option<Instant> {
        self.held.due().into_iter().chain(self.output_due()).min()
    }

    fn output_due(&self) -> Option<Instant> {
        self.output.live.as_ref().filter(|_| self.is_shown)?.due()
    }
}

/// A command's output, where that comes only in `_meta`.
#[derive(Default)]
struct MetaOutput {
    tail: String,
    /// `None` until there is output, and once it is no longer streamed.
    live: Option<LiveOutput>,
}

impl MetaOutput {
    fn read(&mut self, meta: &VendorMeta) {
        if let Some(data) = &meta.output {
            self.push(data);
        }
        if let Some(code) = meta.exit_code.filter(|code| *code != 0) {
            let ends_line = self.tail.is_empty() || self.tail.ends_with('\n');
            let gap = if ends_line { "" } else { "\n" };
            self.push(&format!("{gap}[Exit code {code}.]"));
        }
    }

    fn push(&mut self, data: &str) {
        let start = || LiveOutput::starting_in(Duration::ZERO);
        self.live.get_or_insert_with(start).push(data.as_bytes());
        self.tail = tail_of(&(std::mem::take(&mut self.tail) + data)).to_owned();
    }

    fn content(&self) -> Option<ToolCallContent> {
        (!self.tail.is_empty()).then(|| fenced("", &self.tail))
    }
}

impl ExternalTurn<'_> {
    pub(super) async fn on_tool_call(
        &mut self,
        session: SessionId,
        speaker: Option<NestedAgentId>,
        mut update: ToolCallUpdate,
        meta: VendorMeta,
        is_start: bool,
    ) {
        let key = (session, update.tool_call_id);
        // A late update must not open a row: the text before a row no longer counts as the answer.
        if !is_start && !self.calls.contains_key(&key) {
            return;
        }
        let call = self.calls.entry(key.clone());
        let call = call.or_insert_with(|| OpenCall::new(&key.1, speaker.clone()));
        call.output.read(&meta);
        if meta.is_placeholder {
            return;
        }
        update.fields.name = update.fields.name.or(meta.tool_name);
        self.change_call(&key, speaker, update.fields, false).await;
    }

    /// Sends the held updates and the output that are due by `time`. Without a time, the turn
    /// is over, and each row gets all that it has.
    pub(super) async fn send_held(&mut self, time: Option<Instant>) {
        let is_due = |at: Option<Instant>| at.is_some_and(|at| time.is_none_or(|it| at <= it));
        for key in self.calls.keys().cloned().collect::<Vec<_>>() {
            let Some(call) = self.calls.get_mut(&key) else {
                continue;
            };
            let mut fields = ToolCallUpdateFields::new();
            if time.is_none() && !call.output.tail.is_empty() {
                call.output.live = None;
                fields.content = Some(call.state.content.clone());
            }
            if is_due(call.held.due()) || fields.content.is_some() {
                self.change_call(&key, None, fields, true).await;
            } else if is_due(call.output_due())
                && let Some(live) = &mut call.output.live
            {
                let (speaker, output) =
                    (call.speaker.clone(), CommandOutput::new(key.1, live.take()));
                self.emit(&speaker, AgentEvent::CommandOutput(output)).await;
            }
        }
    }

    /// Opens the call if need be, and closes it if it has ended.
    /// The update may be held back, unless it `is_urgent` or changes the status.
    pub(super) async fn change_call(
        &mut self,
        key: &CallKey,
        speaker: Option<NestedAgentId>,
        mut fields: ToolCallUpdateFields,
        is_urgent: bool,
    ) {
        let open = self.calls.remove(key);
        let mut call = open.unwrap_or_else(|| OpenCall::new(&key.1, speaker));
        let mut is_new = !call.is_shown;
        let has_ended = matches!(
            fields.status,
            Some(ToolCallStatus::Completed | ToolCallStatus::Failed)
        );
        let is_urgent = is_urgent || fields.status.is_some_and(|it| it != call.state.status);
        self.has_advanced |= has_ended || self.calls.is_empty() && is_new && !call.is_hidden;
        fields.title.take_if(|title| title.is_empty());
        // Agents retitle a call by its result, which does not make it another tool.
        let result_title = fields.title.take_if(|_| has_ended && call.is_hidden);
        call.state.update(fields.clone());
        call.is_hidden = is_new && self.is_pool_call(&call.state);
        call.is_shown = !call.is_hidden;
        if let Some(title) = result_title {
            call.state.title = title;
        }
        let has_output = !call.output.tail.is_empty() || call.state.content.iter().any(is_terminal);
        if has_output && (has_ended || fields.content.is_some()) {
            // Until the end, the output is streamed.
            let output = call
                .output
                .content()
                .filter(|_| has_ended || call.output.live.is_none());
            fields.content = Some(call.state.content.iter().cloned().chain(output).collect());
        }
        if let Some(title) = title_with_files(&call.state, self.conversation.program.launch.cwd()) {
            call.state.title.clone_from(&title);
            fields.title = Some(title);
        }
        let cwd = self.conversation.program.launch.cwd();
        call.edits.follow(&call.state, cwd, self.cx).await;
        if has_ended {
            self.questions.withdraw_call(key);
            self.pull_after(&call.state).await;
            self.end_tagged(&key.0, &call.state).await;
        }
        // The call may have started before its subagent's present card did.
        if let Some(nested_id) = call.speaker.as_ref().filter(|_| !call.is_hidden)
            && let Some(mirrored) = self.mirror_of(nested_id).await
        {
            is_new = mirrored.track_call(&key.1, has_ended);
        }
        if let Some(fields) = call.held.pass(fields, is_urgent || is_new)
            && !call.is_hidden
            && (is_new || fields != ToolCallUpdateFields::new())
        {
            let event = match is_new {
                true => self.start_of(&call).into(),
                false => ToolCallUpdate::new(key.1.clone(), self.for_editor(&call, fields)).into(),
            };
            self.emit(&call.speaker, event).await;
        }
        if !has_ended {
            self.calls.insert(key.clone(), call);
        }
    }

    fn is_pool_call(&self, call: &ToolCall) -> bool {
        matches!(
            self.role,
            Role::Lead {
                delegates: true,
                ..
            }
        ) && is_pool_call(call)
    }

    pub(super) fn start_of(&self, call: &OpenCall) -> ToolCall {
        let mut start = ToolCall::new(call.state.tool_call_id.clone(), "");
        start.update(self.for_editor(call, ToolCallUpdate::from(call.state.clone()).fields));
        if matches!(
            start.status,
            ToolCallStatus::Completed | ToolCallStatus::Failed
        ) {
            start.content.extend(call.output.content());
        } else if start.kind == ToolKind::Execute {
            CommandOutput::announce(&mut start);
        }
        start
    }

    /// Makes paths absolute, and leaves out the terminals and sessions that the editor does not know.
    fn for_editor(
        &self,
        call: &OpenCall,
        mut fields: ToolCallUpdateFields,
    ) -> ToolCallUpdateFields {
        let cwd = self.conversation.program.launch.cwd();
        for location in fields.locations.iter_mut().flatten() {
            location.path = cwd.join(&location.path);
        }
        let shown = |item| match item {
            ToolCallContent::Content(_) => vec![item],
            ToolCallContent::Diff(mut diff) => {
                diff.path = cwd.join(&diff.path);
                vec![ToolCallContent::Diff(diff)]
            }
            ToolCallContent::Terminal(ref terminal)
                if let Role::Lead { proxy, .. } = self.role
                    && let Some(output) = proxy.output_of(&terminal.terminal_id) =>
            {
                // The text is for a replay, and for a session other than the terminal's.
                match call.speaker {
                    None => vec![item, output],
                    Some(_) => vec![output],
                }
            }
            _ => Vec::new(),
        };
        fields.content = fields
            .content
            .map(|all| all.into_iter().flat_map(shown).collect());
        fields
    }
}

fn is_terminal(content: &ToolCallContent) -> bool {
    matches!(content, ToolCallContent::Terminal(_))
}
