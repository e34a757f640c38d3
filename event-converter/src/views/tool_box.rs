//! `tool_box`: one card for each delegation, all in the root's session.

use super::card::announce;
use super::live_cards::LiveCards;
use super::{Step, View};
use crate::stage::{AgentKey, ROOT, Stage};

#[derive(Debug, Clone, Default)]
pub(super) struct ToolBox {
    cards: LiveCards,
}

impl View for ToolBox {
    fn show_child(&mut self, stage: &mut Stage, child: AgentKey, step: Step<'_>) {
        match step {
            Step::Spawned(spawn) => {
                announce(stage, child);
                self.cards.open(stage, ROOT, child, spawn, None);
            }
            Step::Ended(outcome) => self.cards.close(stage, child, outcome, None),
            step => self.cards.follow(stage, child, &step),
        }
    }

    fn refresh(&mut self, stage: &mut Stage, child: AgentKey) {
        self.cards.refresh(stage, child, None);
    }
}
