//! The tool call that stands for one delegation.

use std::time::Duration;

use acp_schema::{
    AnnotatedObject, Meta, SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use serde_json::json;

use crate::stage::{AgentKey, ROOT, Stage, Voice};
use crate::{Outcome, SpawnSessionStart, TaskSummary, one_line, short_duration};

#[derive(Debug, Clone)]
pub(super) struct Card {
    /// The agent in whose session the card is.
    host: AgentKey,
    child: AgentKey,
    id: ToolCallId,
    pub(super) title: String,
}

impl Card {
    /// Starts a card from `start`, whose id and status are set here.
    pub(super) fn open(
        stage: &mut Stage,
        host: AgentKey,
        child: AgentKey,
        spawn: &SpawnSessionStart,
        mut start: ToolCall,
    ) -> Self {
        let parent = stage[child].parent;
        let call = spawn.tool_call_id.as_ref();
        let call = call.and_then(|id| stage[parent].calls.get_mut(id));
        let adopted = call.and_then(|call| call.give_up_row(host));

        start.status = ToolCallStatus::InProgress;
        start.tool_call_id = adopted.clone().unwrap_or_else(|| match spawn.round {
            0 => format!("spawn:{}", spawn.child_session_id).into(),
            round => format!("spawn-{round}:{}", spawn.child_session_id).into(),
        });
        let card = Self {
            host,
            child,
            id: start.tool_call_id.clone(),
            title: start.title.clone(),
        };
        let update = match adopted {
            Some(_) => SessionUpdate::ToolCallUpdate(start.into()),
            None => SessionUpdate::ToolCall(start),
        };
        stage.send(host, update);
        card
    }

    /// Starts the card as an ordinary call of the `task` tool, in the root's session.
    pub(super) fn open_plain(
        stage: &mut Stage,
        child: AgentKey,
        spawn: &SpawnSessionStart,
    ) -> Self {
        let name = stage.path(ROOT, child, "`");
        let title = format!("Task for {name}: {}", stage[child].task.description);
        let input = json!({
            "agent": spawn.source_name,
            "description": spawn.description,
            "prompt": spawn.prompt,
        });
        Self::open(stage, ROOT, child, spawn, titled(title).raw_input(input))
    }

    pub(super) fn update(
        &self,
        stage: &mut Stage,
        fields: ToolCallUpdateFields,
        meta: Option<Meta>,
    ) {
        let update = ToolCallUpdate::new(self.id.clone(), fields).with_field_meta(meta);
        stage.send(self.host, SessionUpdate::ToolCallUpdate(update));
    }

    /// Ends the card with `content`. The reason for a failure comes first, where a folded row shows it.
    pub(super) fn close(
        self,
        stage: &mut Stage,
        outcome: &Outcome,
        mut content: Vec<ToolCallContent>,
        meta: Option<Meta>,
    ) {
        let (task, mut title) = (&stage[self.child].task, self.title.clone());
        let summary = task.summary.as_deref();
        content.extend(summary.and_then(TaskSummary::files_line).map(Into::into));
        if let Some(ending) = task.ending().filter(|_| *outcome != Outcome::Completed) {
            title = format!("{title} — {ending}");
            content.insert(0, outcome.to_string().into());
        }
        let time = summary.map(|it| short_duration(Duration::from_millis(it.duration_ms)));
        let files = summary.and_then(|it| match it.changed_files.len() {
            0 => None,
            1 => Some("1 file".to_owned()),
            count => Some(format!("{count} files")),
        });
        let state = summary.and_then(|it| it.change_state.as_deref().map(one_line));
        let figures: Vec<_> = [time, task.spent.summary(), files, state]
            .into_iter()
            .flatten()
            .collect();
        if !figures.is_empty() {
            title = format!("{title} ({})", figures.join(", "));
        }
        let fields = ToolCallUpdateFields::new()
            .status(status_of(outcome))
            .title(title)
            .content(content);
        self.update(stage, fields, meta);
    }
}

pub(super) fn titled(title: String) -> ToolCall {
    ToolCall::new("", title).kind(ToolKind::Other)
}

pub(super) fn status_of(outcome: &Outcome) -> ToolCallStatus {
    match outcome {
        Outcome::Completed => ToolCallStatus::Completed,
        _ => ToolCallStatus::Failed,
    }
}

/// ``🚀 `name`: description``, with the names of the agents between `viewer` and the child.
pub(super) fn headline(stage: &Stage, viewer: AgentKey, child: AgentKey) -> String {
    let task = &stage[child].task;
    let icon = if task.background { '⚡' } else { '🚀' };
    format!(
        "{icon} {}: {}",
        stage.path(viewer, child, "`"),
        task.description
    )
}

/// Adds the child's headline to the root's message, as a paragraph of its own.
pub(super) fn announce(stage: &mut Stage, child: AgentKey) {
    let gap = stage.gap(Voice::Message);
    let text = format!("{gap}{}\n\n", headline(stage, ROOT, child));
    stage.send_text(ROOT, Voice::Message, text);
}
