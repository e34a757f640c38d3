//! The tool calls of an agent and of its own subagents.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use acp_schema::{
    SessionId, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use serde_json::Value;

use super::nested::NestedAgentId;
use super::pool_calls::is_pool_call;
use super::{Role, Turn};
use crate::acp_client::wire;
use crate::text::display::{MAX_OUTPUT_BYTES, fenced};

/// The titles, from opencode and Codex, that leave out the file.
const VAGUE_TITLES: [&str; 4] = ["read", "edit", "write", "Editing files"];

/// The agent's ids for a session and for a call in it.
pub(super) type CallKey = (SessionId, ToolCallId);

pub(super) struct OpenCall {
    /// `None` for the agent itself.
    pub(super) speaker: Option<NestedAgentId>,
    /// With every change applied.
    pub(super) state: ToolCall,
    /// Whether it calls our own MCP server, whose work has a card already.
    pub(super) is_hidden: bool,
    /// Whether it has a row. Until then, each change decides anew whether it is hidden.
    is_shown: bool,
    output: Output,
}

impl OpenCall {
    fn new(id: &ToolCallId, speaker: Option<NestedAgentId>) -> Self {
        Self {
            speaker,
            state: ToolCall::new(id.clone(), "Tool call"),
            is_hidden: false,
            is_shown: false,
            output: Output::default(),
        }
    }
}

/// A command's output, where that comes only in `_meta`, as Codex's does.
#[derive(Default)]
struct Output {
    tail: String,
    bytes: usize,
    bytes_shown: usize,
}

impl Output {
    fn read(&mut self, meta: &Value) {
        let keys = ["terminal_output_delta", "terminal_output"];
        if let Some(data) = keys.iter().find_map(|key| meta[key]["data"].as_str()) {
            self.push(data);
        }
        let code = meta["terminal_exit"]["exit_code"].as_i64();
        if let Some(code) = code.filter(|code| *code != 0) {
            let ends_line = self.tail.is_empty() || self.tail.ends_with('\n');
            let gap = if ends_line { "" } else { "\n" };
            self.push(&format!("{gap}[Exit code {code}.]"));
        }
    }

    fn push(&mut self, data: &str) {
        self.bytes += data.len();
        self.tail = tail_of(&(std::mem::take(&mut self.tail) + data)).to_owned();
    }

    /// Content is replaced whole, so sending it at every line would cost the square of its size.
    fn has_grown_much(&self) -> bool {
        self.bytes - self.bytes_shown > self.bytes_shown / 4
    }

    fn content(&self) -> Option<ToolCallContent> {
        (!self.tail.is_empty()).then(|| fenced("", &self.tail))
    }
}

impl Turn<'_> {
    pub(super) async fn on_tool_call(
        &mut self,
        session: SessionId,
        speaker: Option<NestedAgentId>,
        mut update: Value,
        is_start: bool,
    ) {
        let meta = wire::take(&mut update, "_meta");
        let Some(mut update) = wire::read::<ToolCallUpdate>(update) else {
            return;
        };
        let key = (session, update.tool_call_id);
        // A late change must not open a row, which would also push the answer aside.
        if !is_start && !self.calls.contains_key(&key) {
            return;
        }
        let call = self.calls.entry(key.clone());
        let call = call.or_insert_with(|| OpenCall::new(&key.1, speaker.clone()));
        call.output.read(&meta);
        // Qwen Code names the tool in `_meta`, and calls MCP tools through one that it announces first.
        match meta["toolName"].as_str() {
            Some("tool_call") if meta["phase"] == "preparing" => return,
            name => update.fields.name = update.fields.name.or(name.map(str::to_owned)),
        }
        self.change_call(&key, speaker, update.fields).await;
    }

    /// Opens the call if need be, and closes it if it has ended.
    pub(super) async fn change_call(
        &mut self,
        key: &CallKey,
        speaker: Option<NestedAgentId>,
        mut fields: ToolCallUpdateFields,
    ) {
        let open = self.calls.remove(key);
        let mut call = open.unwrap_or_else(|| OpenCall::new(&key.1, speaker));
        let mut is_new = !call.is_shown;
        let has_ended = matches!(
            fields.status,
            Some(ToolCallStatus::Completed | ToolCallStatus::Failed)
        );
        fields.title.take_if(|title| title.is_empty());
        // Agents retitle a call by its result, which does not make it another tool.
        let result_title = fields.title.take_if(|_| has_ended && call.is_hidden);
        call.state.update(fields.clone());
        call.is_hidden = is_new && self.is_ours(&call.state);
        call.is_shown = !call.is_hidden;
        if let Some(title) = result_title {
            call.state.title = title;
        }
        let has_output = call.output.bytes > 0 || call.state.content.iter().any(is_terminal);
        if has_output && (has_ended || fields.content.is_some() || call.output.has_grown_much()) {
            let content = call.state.content.iter().cloned();
            fields.content = Some(content.chain(call.output.content()).collect());
            call.output.bytes_shown = call.output.bytes;
        }
        if let Some(title) = title_with_files(&call.state, self.conversation.program.launch.cwd()) {
            call.state.title.clone_from(&title);
            fields.title = Some(title);
        }
        if has_ended {
            self.questions.withdraw_call(key);
            self.end_tagged(&key.0, &call.state).await;
        }
        // The call may have started before its subagent's present card did.
        if let Some(kin) = call.speaker.as_ref().filter(|_| !call.is_hidden)
            && let Some(mirrored) = self.mirror_of(kin).await
        {
            is_new = mirrored.meets(&key.1, has_ended);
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

    fn is_ours(&self, call: &ToolCall) -> bool {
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
        start.content.extend(call.output.content());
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

/// A better title for a read or an edit whose own lacks the file, or is nothing but its path.
fn title_with_files(call: &ToolCall, cwd: &Path) -> Option<String> {
    let verb = match call.kind {
        ToolKind::Read => "Read",
        ToolKind::Edit => "Edit",
        _ => return None,
    };
    let paths: BTreeSet<_> = paths_of(call).map(|path| cwd.join(path)).collect();
    let first = paths.first()?;
    if !VAGUE_TITLES.contains(&&*call.title) && !first.ends_with(&call.title) {
        return None;
    }
    let name = first.strip_prefix(cwd).unwrap_or(first);
    let name = if first == cwd { Path::new(".") } else { name }.display();
    Some(match paths.len() - 1 {
        0 => format!("{verb} {name}"),
        others => format!("{verb} {name} and {others} more"),
    })
}

/// The files that a call names, in its locations and its diffs.
pub(super) fn paths_of(call: &ToolCall) -> impl Iterator<Item = &PathBuf> {
    let diffs = call.content.iter().filter_map(|item| match item {
        ToolCallContent::Diff(diff) => Some(&diff.path),
        _ => None,
    });
    let locations = call.locations.iter().map(|location| &location.path);
    locations.chain(diffs)
}

fn is_terminal(content: &ToolCallContent) -> bool {
    matches!(content, ToolCallContent::Terminal(_))
}

/// As much of a command's output as a row shows.
pub(crate) fn tail_of(output: &str) -> &str {
    &output[output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES))..]
}
