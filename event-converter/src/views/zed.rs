//! `zed`: RFC-0027. Each child is a session of its own, named by its card's `_meta`.
//!
//! Zed drops the updates of a session that it has not loaded, and loads a child
//! only when the parent is reopened. So the card also follows the child, as in
//! `tool_box`, and what the child changes gets rows in the parent.

use acp_schema::{ContentChunk, MessageId, Meta, SessionUpdate, ToolKind};
use subagent_meta::{SUBAGENT_SESSION_ID_META_KEY, SubagentSessionInfo, build_subagent_meta};

use super::live_cards::LiveCards;
use super::{Step, View};
use crate::calls::Call;
use crate::stage::{AgentKey, ROOT, Stage};
use crate::{Outcome, SpawnSessionStart};

#[derive(Debug, Clone, Default)]
pub(super) struct Zed {
    cards: LiveCards,
}

impl View for Zed {
    fn show_child(&mut self, stage: &mut Stage, child: AgentKey, step: Step<'_>) {
        self.cards.follow(stage, child, &step);
        match step {
            Step::Spawned(spawn) => self.start(stage, child, spawn),
            Step::Said(voice, text) => stage.send_text(child, voice, text),
            Step::Planned(plan) => stage.send(child, SessionUpdate::Plan(plan)),
            Step::CallStarted(call) => {
                call.show_in_own_session(stage);
                show_effects(stage, child, call);
            }
            // The kind may come with a later update.
            Step::CallChanged(call) => show_effects(stage, child, call),
            Step::WaitChanged => {}
            Step::Ended(outcome) => self.end(stage, child, outcome),
        }
    }

    fn refresh(&mut self, stage: &mut Stage, child: AgentKey) {
        let meta = card_meta(stage, child);
        self.cards.refresh(stage, child, meta);
    }
}

impl Zed {
    fn start(&mut self, stage: &mut Stage, child: AgentKey, spawn: &SpawnSessionStart) {
        let meta = card_meta(stage, child);
        self.cards
            .open(stage, stage[child].parent, child, spawn, meta);

        // The id keeps this task apart from an earlier one that got no answer.
        let id = MessageId::new(format!("task-{}", spawn.round));
        let task = ContentChunk::new(spawn.prompt.as_str().into()).message_id(id);
        stage.send(child, SessionUpdate::UserMessageChunk(task));
        stage.request_refresh(child);
    }

    fn end(&mut self, stage: &mut Stage, child: AgentKey, outcome: &Outcome) {
        // A reopened card shows the child's thread in place of its own content.
        if let Some(mut row) = Call::ending(stage, child, outcome) {
            row.show_in_own_session(stage);
        }
        let meta = card_meta(stage, child);
        self.cards.close(stage, child, outcome, meta);
    }
}

/// Gives an edit or a command a row in the parent, and in the root, which is always in view.
fn show_effects(stage: &mut Stage, child: AgentKey, call: &mut Call) {
    use ToolKind::{Delete, Edit, Execute, Move};
    if matches!(call.state.kind, Edit | Delete | Move | Execute) {
        call.show_in_ancestor(stage, stage[child].parent);
        call.show_in_ancestor(stage, ROOT);
        // The row may have moved the end index of the parent's card.
        stage.request_refresh(stage[child].parent);
    }
}

fn card_meta(stage: &Stage, child: AgentKey) -> Option<Meta> {
    let agent = &stage[child];
    let start = agent.task.first_entry;
    let end = agent.entries.last_index().filter(|end| *end >= start);
    let info = SubagentSessionInfo::new(agent.session.clone(), start).message_end_index(end);
    let mut meta = build_subagent_meta(&info, Some("task"))?;
    // Live, this key makes Zed 0.226 hide the card behind a spinner that never ends.
    // That Zed also loads the child once for each card with the key, all into one thread.
    if stage.replaying && agent.task.round == 0 {
        meta.insert(
            SUBAGENT_SESSION_ID_META_KEY.to_owned(),
            agent.session.to_string().into(),
        );
    }
    Some(meta)
}
