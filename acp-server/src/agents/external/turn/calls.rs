//! The tool calls of an agent and of its own subagents.

use acp_schema::{
    SessionId, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields,
};
use serde_json::Value;

use super::pool_calls::is_pool_call;
use super::relatives::Kin;
use super::{Role, Turn};
use crate::agents::external::wire;
use crate::tools::fenced;

const MAX_OUTPUT_BYTES: usize = 32 * 1024;

/// The agent's ids for a session and for a call in it.
pub(super) type CallKey = (SessionId, ToolCallId);

pub(super) struct OpenCall {
    /// `None` for the agent itself.
    pub(super) speaker: Option<Kin>,
    /// With every change applied.
    pub(super) state: ToolCall,
    /// Whether it calls our own MCP server, whose work has a card already.
    pub(super) is_hidden: bool,
    /// The end of a command's output, where that comes only in `_meta`, as Codex's does.
    output: String,
}

impl Turn<'_> {
    pub(super) async fn on_tool_call(
        &mut self,
        session: SessionId,
        speaker: Option<Kin>,
        mut update: Value,
        is_start: bool,
    ) {
        let meta = wire::take(&mut update, "_meta");
        let output = ["terminal_output_delta", "terminal_output"]
            .iter()
            .find_map(|key| meta[key]["data"].as_str());
        let Some(update) = wire::read::<ToolCallUpdate>(update) else {
            return;
        };
        let key = (session, update.tool_call_id);
        if let Some((call, output)) = self.calls.get_mut(&key).zip(output) {
            call.output = tail_of(&(std::mem::take(&mut call.output) + output)).to_owned();
        }
        // A late change must not open a row, which would also push the answer aside.
        if is_start || self.calls.contains_key(&key) {
            self.change_call(&key, speaker, update.fields).await;
        }
    }

    /// Opens the call if need be, and closes it if it has ended.
    pub(super) async fn change_call(
        &mut self,
        key: &CallKey,
        speaker: Option<Kin>,
        mut fields: ToolCallUpdateFields,
    ) {
        let open = self.calls.remove(key);
        let is_new = open.is_none();
        let mut call = open.unwrap_or_else(|| OpenCall {
            speaker,
            state: ToolCall::new(key.1.clone(), "Tool call"),
            is_hidden: false,
            output: String::new(),
        });
        // Agents retitle a call by its result. Only a permission request can unmask one.
        fields
            .title
            .take_if(|title| title.is_empty() || call.is_hidden);
        let has_ended = matches!(
            fields.status,
            Some(ToolCallStatus::Completed | ToolCallStatus::Failed)
        );
        // Content is replaced whole, so a command's output is sent once, at its end.
        if has_ended && (!call.output.is_empty() || call.state.content.iter().any(is_terminal)) {
            let content = fields
                .content
                .get_or_insert_with(|| call.state.content.clone());
            content.extend((!call.output.is_empty()).then(|| fenced("", &call.output)));
        }
        call.state.update(fields.clone());
        call.is_hidden |= is_new && self.is_ours(&call.state);
        if has_ended {
            self.questions.withdraw_call(key);
            self.end_tagged(&call.state).await;
        }
        if !call.is_hidden && (is_new || fields != ToolCallUpdateFields::new()) {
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

    pub(super) fn is_ours(&self, call: &ToolCall) -> bool {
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
                if let Role::Lead { desk, .. } = self.role
                    && let Some(output) = desk.output_of(&terminal.terminal_id) =>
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

/// As much of a command's output as a row shows.
pub(crate) fn tail_of(output: &str) -> &str {
    &output[output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES))..]
}
