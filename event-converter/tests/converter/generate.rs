//! Generated sessions: interleaved and nested children, with repeats, late events and reused ids.

use std::collections::BTreeMap;
use std::time::Duration;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Outcome};
use proptest::prelude::*;

use crate::support::*;

/// A session whose last turn has ended, and what a reader should find in it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Story {
    /// Each event, and the time since the one before.
    pub(crate) events: Vec<(Duration, AgentEvent)>,
    /// By speaker. Each marker is unique, and starts with its speaker's id.
    pub(crate) markers: BTreeMap<String, Vec<String>>,
    /// How many tasks each child had.
    pub(crate) tasks: BTreeMap<String, u32>,
    parents: BTreeMap<String, String>,
    running: Vec<String>,
    delay: Duration,
}

#[derive(Debug, Clone)]
enum Move {
    Say { thought: bool, suffix: &'static str },
    Spawn,
    FollowUp,
    RepeatSpawn,
    Call(fn(&str, &str) -> AgentEvent, &'static str),
    Notice,
    Plan,
    Usage,
    End(Outcome),
    Stray,
}

pub(crate) fn any_story() -> impl Strategy<Value = Story> {
    let suffix = prop::sample::select(vec![" ", " é ", "\n", "\n\n", "\n```\n"]);
    let call_events: Vec<fn(&str, &str) -> AgentEvent> =
        vec![reading, editing, asked, answered, call_done];
    let call = (
        prop::sample::select(call_events),
        prop::sample::select(vec!["call_0", "call-1"]),
    );
    let outcomes = vec![
        Outcome::Completed,
        Outcome::Cancelled,
        Outcome::Failed("boom".into()),
    ];
    let any_move = prop_oneof![
        12 => (prop::bool::weighted(0.2), suffix).prop_map(|(thought, suffix)| Move::Say { thought, suffix }),
        4 => Just(Move::Spawn),
        1 => Just(Move::FollowUp),
        1 => Just(Move::RepeatSpawn),
        10 => call.prop_map(|(event, id)| Move::Call(event, id)),
        1 => Just(Move::Notice),
        1 => Just(Move::Plan),
        2 => Just(Move::Usage),
        2 => prop::sample::select(outcomes).prop_map(Move::End),
        1 => Just(Move::Stray),
    ];
    prop::collection::vec((0..64_usize, 0..80_u64, any_move), 0..120).prop_map(|moves| {
        let mut story = Story {
            running: vec![ROOT.to_owned()],
            ..Story::default()
        };
        story.add(prompted());
        for (pick, millis, step) in moves {
            story.delay = Duration::from_millis(millis);
            story.make(pick, step);
        }
        story.add(done(ROOT));
        story
    })
}

impl Story {
    /// The events as the store keeps them when it writes `batch` at a time: a
    /// speaker's text joins its last, unless anything but text came in between.
    pub(crate) fn stored(&self, batch: usize) -> Vec<AgentEvent> {
        use AgentEvent::{Text, Thought};
        let mut stored: Vec<(Option<SessionId>, AgentEvent)> = Vec::new();
        for events in self.events.chunks(batch) {
            let mut start = stored.len();
            for (_, event) in events {
                let (speaker, event) = event.clone().into_parts();
                let last = stored[start..].iter_mut().rfind(|it| it.0 == speaker);
                match (last.map(|it| &mut it.1), &event) {
                    (Some(Text(text)), Text(more)) | (Some(Thought(text)), Thought(more)) => {
                        text.push_str(more);
                    }
                    (_, Text(_) | Thought(_)) => stored.push((speaker, event)),
                    _ => {
                        stored.push((speaker, event));
                        start = stored.len();
                    }
                }
            }
        }
        let wrap = |(speaker, event): (Option<SessionId>, _)| {
            by(speaker.as_ref().map_or(ROOT, |id| &id.0), event)
        };
        stored.into_iter().map(wrap).collect()
    }

    fn add(&mut self, event: AgentEvent) {
        self.events.push((self.delay, event));
    }

    fn make(&mut self, pick: usize, step: Move) {
        let speaker = self.running[pick % self.running.len()].clone();
        let finished = self
            .parents
            .keys()
            .rfind(|child| !self.running.contains(child))
            .cloned();
        match step {
            Move::Say {
                thought: is_thought,
                suffix,
            } => {
                let marker = format!("<{speaker}:{}>", self.events.len());
                let event = if is_thought { thought } else { said };
                self.add(event(&speaker, &format!("{marker}{suffix}")));
                self.markers.entry(speaker).or_default().push(marker);
            }
            Move::Spawn => {
                let child = format!("c{}x", self.parents.len());
                self.parents.insert(child.clone(), speaker);
                self.start(child);
            }
            Move::FollowUp => {
                if let Some(child) =
                    finished.filter(|child| self.running.contains(&self.parents[child]))
                {
                    self.start(child);
                }
            }
            Move::RepeatSpawn => {
                if let Some((child, parent)) = self.parents.last_key_value() {
                    self.add(spawned(parent, child, "twin"));
                }
            }
            Move::Call(event, id) => self.add(event(&speaker, id)),
            Move::Notice => self.add(by(&speaker, AgentEvent::Notice("Retrying".into()))),
            Move::Plan => self.add(planned(&speaker, &format!("Step {pick}"))),
            Move::Usage => self.add(used(&speaker, pick as u64, 0.25)),
            Move::End(outcome) => {
                // A failed turn has a row in a replay only, so the root's turns succeed.
                if speaker == ROOT {
                    self.add(done(ROOT));
                    self.add(prompted());
                } else {
                    self.add(ended(&speaker, outcome));
                }
                let survives = |id: &&String| *id == ROOT || !self.descends(id, &speaker);
                self.running = self.running.iter().filter(survives).cloned().collect();
            }
            Move::Stray => self.add(said(finished.as_deref().unwrap_or("nobody"), "<stray>")),
        }
    }

    fn start(&mut self, child: String) {
        let tasks = self.tasks.entry(child.clone()).or_default();
        let mut spawn = task(&child, "twin");
        spawn.round = *tasks;
        *tasks += 1;
        self.add(by(
            &self.parents[&child],
            AgentEvent::SpawnSessionStart(spawn),
        ));
        self.running.push(child);
    }

    fn descends(&self, id: &str, ancestor: &str) -> bool {
        id == ancestor
            || self
                .parents
                .get(id)
                .is_some_and(|parent| self.descends(parent, ancestor))
    }
}
