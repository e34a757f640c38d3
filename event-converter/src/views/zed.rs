//! `zed`: RFC-0027. Each delegation is a card that names the child's session.

use acp_schema::Meta;
use subagent_meta::{SubagentSessionInfo, build_subagent_meta};

use super::live_cards::LiveCards;
use super::{Step, View};
use crate::stage::{AgentKey, Stage};

#[derive(Debug, Default)]
pub(super) struct Zed {
    cards: LiveCards,
}

impl View for Zed {
    fn show_child(&mut self, stage: &mut Stage, child: AgentKey, step: Step<'_>) {
        let meta = card_meta(stage, child);
        match step {
            Step::Spawned(spawn) => self
                .cards
                .open(stage, stage[child].parent, child, spawn, meta),
            Step::Ended(outcome) => self.cards.close(stage, child, outcome, meta),
            _ => {}
        }
    }
}

fn card_meta(stage: &Stage, child: AgentKey) -> Option<Meta> {
    let info = SubagentSessionInfo::new(stage[child].session.clone(), 0);
    build_subagent_meta(&info, Some("task"))
}
