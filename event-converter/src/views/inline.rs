//! `inline`: each output, thought and tool call of a child is a row in the root's session.

use std::collections::BTreeMap;

use acp_schema::{
    SessionUpdate, ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
    ToolKind,
};

use super::card::{Card, announce, status_of};
use super::{Step, View};
use crate::calls::Call;
use crate::growing::GrowingText;
use crate::markdown::checklist;
use crate::stage::{AgentKey, ROOT, Stage, Voice};

#[derive(Debug, Clone, Default)]
pub(super) struct Inline {
    running: BTreeMap<AgentKey, Child>,
}

#[derive(Debug, Clone)]
struct Child {
    card: Card,
    /// Whether the same agent ran another task meanwhile, so that its name is not enough.
    has_twin: bool,
    text: Option<TextRow>,
}

/// The row of an output or a thought that is still growing.
#[derive(Debug, Clone)]
struct TextRow {
    id: ToolCallId,
    voice: Voice,
    text: GrowingText,
}

impl View for Inline {
    fn show_child(&mut self, stage: &mut Stage, child: AgentKey, step: Step<'_>) {
        match step {
            Step::Spawned(spawn) => {
                self.end_text(stage, stage[child].parent, ToolCallStatus::Completed);
                announce(stage, child);
                let state = Child {
                    card: Card::open_plain(stage, child, spawn),
                    has_twin: self.mark_twins(stage, child),
                    text: None,
                };
                self.running.insert(child, state);
            }
            Step::Said(voice, text) => self.say(stage, child, voice, text),
            Step::Planned(plan) => {
                let row = ToolCall::new("", "Plan")
                    .kind(ToolKind::Think)
                    .status(ToolCallStatus::Completed)
                    .content(vec![checklist(&plan).into()]);
                let mut row = Call::new(stage, child, row);
                self.show_child(stage, child, Step::CallStarted(&mut row));
            }
            Step::CallStarted(call) => {
                self.end_text(stage, child, ToolCallStatus::Completed);
                let prefix = format!("[{}]: ", stage.path(ROOT, child, "`"));
                call.show_in(stage, ROOT, prefix);
            }
            Step::CallChanged(_) | Step::WaitChanged => {}
            Step::Ended(outcome) => {
                self.end_text(stage, child, status_of(outcome));
                if let Some(state) = self.running.remove(&child) {
                    state.card.close(stage, outcome, Vec::new(), None);
                }
            }
        }
    }

    fn refresh(&mut self, stage: &mut Stage, child: AgentKey) {
        if let Some(row) = self
            .running
            .get(&child)
            .and_then(|state| state.text.as_ref())
        {
            let content = vec![row.text.tail().into()];
            update(
                stage,
                row.id.clone(),
                ToolCallUpdateFields::new().content(content),
            );
        }
    }
}

impl Inline {
    fn mark_twins(&mut self, stage: &Stage, newcomer: AgentKey) -> bool {
        let mut found = false;
        for (&other, state) in &mut self.running {
            if stage[other].name == stage[newcomer].name {
                state.has_twin = true;
                found = true;
            }
        }
        found
    }

    fn say(&mut self, stage: &mut Stage, child: AgentKey, voice: Voice, text: String) {
        let row = self
            .running
            .get_mut(&child)
            .and_then(|state| state.text.as_mut());
        if let Some(row) = row.filter(|row| row.voice == voice) {
            row.text.push(&text);
            return stage.request_refresh(child);
        }
        self.end_text(stage, child, ToolCallStatus::Completed);
        let Some(state) = self.running.get_mut(&child) else {
            return;
        };
        let (label, kind) = match voice {
            Voice::Message => ("Output", ToolKind::Other),
            Voice::Thought => ("Thinking", ToolKind::Think),
        };
        let mut title = format!("[{}] {label}", stage.path(ROOT, child, "`"));
        if state.has_twin {
            title = format!("{title} ({})", stage[child].task.description);
        }
        let text = GrowingText::new(&text);
        let serial = stage[child].next_serial();
        let id = ToolCallId::new(format!("{}/text-{serial}", stage[child].session));
        let start = ToolCall::new(id.clone(), title)
            .kind(kind)
            .status(ToolCallStatus::InProgress)
            .content(vec![text.tail().into()]);
        stage.send(ROOT, SessionUpdate::ToolCall(start));
        stage.mark_refreshed(child);
        state.text = Some(TextRow { id, voice, text });
    }

    /// Ends the child's growing row, if it has one, with its whole text.
    fn end_text(&mut self, stage: &mut Stage, child: AgentKey, status: ToolCallStatus) {
        if let Some(row) = self
            .running
            .get_mut(&child)
            .and_then(|state| state.text.take())
        {
            let fields = ToolCallUpdateFields::new().status(status);
            update(
                stage,
                row.id,
                fields.content(vec![row.text.into_string().into()]),
            );
        }
    }
}

fn update(stage: &mut Stage, id: ToolCallId, fields: ToolCallUpdateFields) {
    let update = ToolCallUpdate::new(id, fields);
    stage.send(ROOT, SessionUpdate::ToolCallUpdate(update));
}
