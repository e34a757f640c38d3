//! `legacy`: the children's text joins the root's message, each under its header.

use std::collections::HashMap;

use super::card::{Card, announce};
use super::{Step, View, show_in_own_session};
use crate::markdown::{Fences, TAIL_BYTES, checklist, one_line};
use crate::stage::{AgentKey, ROOT, Stage, Voice};

#[derive(Debug, Clone, Default)]
pub(super) struct Legacy {
    cards: HashMap<AgentKey, Card>,
    speakers: HashMap<AgentKey, Speaker>,
    /// The child whose header is the latest. With none, text reads as the root's.
    floor: Option<(AgentKey, Voice)>,
    /// Whether several children may be writing, so that they take turns by paragraph.
    contended: bool,
}

#[derive(Debug, Clone)]
struct Speaker {
    voice: Voice,
    /// The unfinished paragraph that waits for its turn.
    held: String,
    /// Follows what has been sent.
    fences: Fences,
    in_list: bool,
}

impl Default for Speaker {
    fn default() -> Self {
        Self {
            voice: Voice::Message,
            held: String::new(),
            fences: Fences::default(),
            in_list: false,
        }
    }
}

impl View for Legacy {
    fn show_root(&mut self, stage: &mut Stage, step: Step<'_>) {
        if matches!(step, Step::Said(..)) {
            self.return_floor(stage);
        }
        show_in_own_session(stage, ROOT, step);
    }

    fn show_child(&mut self, stage: &mut Stage, child: AgentKey, step: Step<'_>) {
        match step {
            Step::Spawned(spawn) => {
                self.release(stage, stage[child].parent, usize::MAX);
                self.return_floor(stage);
                announce(stage, child);
                self.cards
                    .insert(child, Card::open_plain(stage, child, spawn));
                self.speakers.insert(child, Speaker::default());
                self.count_writers(stage);
            }
            Step::Said(voice, text) => self.say(stage, child, voice, &text),
            Step::Planned(plan) => self.add_items(stage, child, &checklist(&plan)),
            Step::CallStarted(call) => {
                let item = format!("- 🔧 {}", one_line(&call.state.title));
                self.add_items(stage, child, &item);
            }
            Step::CallChanged(_) | Step::WaitChanged => {}
            Step::Ended(outcome) => {
                self.release(stage, child, usize::MAX);
                self.end_block(stage, child);
                self.speakers.remove(&child);
                if let Some(card) = self.cards.remove(&child) {
                    card.close(stage, outcome, Vec::new(), None);
                }
                self.count_writers(stage);
            }
        }
    }

    fn flush(&mut self, stage: &mut Stage) {
        let mut speakers: Vec<_> = self.speakers.keys().copied().collect();
        speakers.sort();
        for child in speakers {
            self.release(stage, child, usize::MAX);
        }
        self.return_floor(stage);
    }
}

impl Legacy {
    fn count_writers(&mut self, stage: &Stage) {
        let waits_for_none = |child: &&AgentKey| stage[**child].running_children.is_empty();
        self.contended = self.speakers.keys().filter(waits_for_none).count() > 1;
    }

    fn say(&mut self, stage: &mut Stage, child: AgentKey, voice: Voice, text: &str) {
        self.switch(stage, child, voice, false);
        let Some(speaker) = self.speakers.get_mut(&child) else {
            return;
        };
        speaker.held.push_str(text);
        let ready = if !self.contended || speaker.held.len() > TAIL_BYTES {
            usize::MAX
        } else if text.contains('\n') {
            speaker.fences.whole_paragraphs(&speaker.held)
        } else {
            0
        };
        self.release(stage, child, ready);
    }

    fn add_items(&mut self, stage: &mut Stage, child: AgentKey, items: &str) {
        self.switch(stage, child, Voice::Message, true);
        self.send(stage, child, &format!("{items}\n"));
    }

    /// Ends the child's block if the next is of another kind.
    fn switch(&mut self, stage: &mut Stage, child: AgentKey, voice: Voice, in_list: bool) {
        let differs = |speaker: &Speaker| (speaker.voice, speaker.in_list) != (voice, in_list);
        if self.speakers.get(&child).is_some_and(differs) {
            self.release(stage, child, usize::MAX);
            self.end_block(stage, child);
            let next = Speaker {
                voice,
                in_list,
                ..Speaker::default()
            };
            self.speakers.insert(child, next);
        }
    }

    /// Sends up to `bytes` of what the child holds.
    fn release(&mut self, stage: &mut Stage, child: AgentKey, bytes: usize) {
        if let Some(speaker) = self.speakers.get_mut(&child) {
            let text: String = speaker
                .held
                .drain(..bytes.min(speaker.held.len()))
                .collect();
            if !text.is_empty() {
                self.send(stage, child, &text);
            }
        }
    }

    fn send(&mut self, stage: &mut Stage, child: AgentKey, text: &str) {
        let Some(voice) = self.speakers.get(&child).map(|speaker| speaker.voice) else {
            return;
        };
        let needs_header = self.floor != Some((child, voice));
        if needs_header && let Some((previous, _)) = self.floor {
            self.end_block(stage, previous);
        }
        let Some(speaker) = self.speakers.get_mut(&child) else {
            return;
        };
        if needs_header {
            let name = stage.path(ROOT, child, "`");
            let description = &stage[child].task.description;
            let reopening = speaker.fences.reopening();
            let gap = stage.gap(voice);
            let header = format!("{gap}**{name}** · {description}\n\n{reopening}");
            stage.send_text(ROOT, voice, header);
            self.floor = Some((child, voice));
        }
        speaker.fences.feed(text);
        stage.send_text(ROOT, voice, text.to_owned());
    }

    /// If the child has the floor, leaves its fence and its paragraph.
    fn end_block(&mut self, stage: &mut Stage, child: AgentKey) {
        let Some((_, voice)) = self.floor.filter(|(holder, _)| *holder == child) else {
            return;
        };
        let Some(speaker) = self.speakers.get_mut(&child).filter(|s| s.voice == voice) else {
            return;
        };
        speaker.fences.end_line();
        let closing = speaker.fences.closing();
        if !stage.gap(voice).is_empty() || !closing.is_empty() {
            stage.send_text(ROOT, voice, format!("{closing}\n\n"));
        }
    }

    /// Rules off the children's text, so that what follows reads as the root's.
    fn return_floor(&mut self, stage: &mut Stage) {
        if let Some((holder, _)) = self.floor {
            self.end_block(stage, holder);
            let rule = format!("{}---\n\n", stage.gap(Voice::Message));
            stage.send_text(ROOT, Voice::Message, rule);
            self.floor = None;
        }
    }
}
