//! Cards whose title and content follow the child, for `tool_box` and `zed`.

use std::collections::HashMap;

use acp_schema::{AnnotatedObject, Meta, ToolCallContent, ToolCallStatus, ToolCallUpdateFields};

use super::Step;
use super::card::{Card, headline, status_of, titled};
use crate::markdown::checklist;
use crate::stage::{AgentKey, Stage};
use crate::transcript::{Subject, Transcript};
use crate::{Outcome, SpawnSessionStart};

/// The cards of the running children.
#[derive(Debug, Clone, Default)]
pub(super) struct LiveCards(HashMap<AgentKey, (Card, Transcript)>);

impl LiveCards {
    pub(super) fn open(
        &mut self,
        stage: &mut Stage,
        host: AgentKey,
        child: AgentKey,
        spawn: &SpawnSessionStart,
        meta: Option<Meta>,
    ) {
        let start = titled(headline(stage, host, child)).with_field_meta(meta);
        let card = Card::open(stage, host, child, spawn, start);
        self.0.insert(child, (card, Transcript::default()));

        let parent = stage[child].parent;
        if let Some((_, transcript)) = self.0.get_mut(&parent) {
            let title = headline(stage, parent, child);
            transcript.add_line(task_of(stage, child), ToolCallStatus::InProgress, &title);
            stage.request_refresh(parent);
        }
    }

    /// Takes in a step between the child's start and its end.
    pub(super) fn follow(&mut self, stage: &mut Stage, child: AgentKey, step: &Step<'_>) {
        let Some((_, transcript)) = self.0.get_mut(&child) else {
            return;
        };
        match step {
            Step::Said(voice, text) => transcript.say(*voice, text),
            Step::Planned(plan) => transcript.plan = checklist(plan),
            Step::CallStarted(call) => {
                let subject = Subject::Call {
                    serial: call.serial,
                };
                let add = match call
                    .state
                    .tool_call_id
                    .0
                    .starts_with(crate::SERVER_CALL_PREFIX)
                {
                    true => Transcript::add_aside,
                    false => Transcript::add_line,
                };
                add(transcript, subject, call.state.status, &call.state.title);
            }
            Step::CallChanged(call) => {
                let subject = Subject::Call {
                    serial: call.serial,
                };
                transcript.update_line(subject, call.state.status, &call.state.title);
            }
            Step::Spawned(_) | Step::WaitChanged | Step::Ended(_) => {}
        }
        stage.request_refresh(child);
    }

    pub(super) fn refresh(&self, stage: &mut Stage, child: AgentKey, meta: Option<Meta>) {
        let Some((card, transcript)) = self.0.get(&child) else {
            return;
        };
        let title = match stage.activity(child) {
            Some(activity) => format!("{} — {activity}", card.title),
            None => card.title.clone(),
        };
        let fields = ToolCallUpdateFields::new()
            .title(title)
            .content(blocks([transcript.tail()]));
        card.update(stage, fields, meta);
    }

    pub(super) fn close(
        &mut self,
        stage: &mut Stage,
        child: AgentKey,
        outcome: &Outcome,
        meta: Option<Meta>,
    ) {
        let Some((card, mut transcript)) = self.0.remove(&child) else {
            return;
        };
        let answer = transcript.take_answer().unwrap_or_default();
        card.close(stage, outcome, blocks([transcript.tail(), answer]), meta);

        let parent = stage[child].parent;
        if let Some((_, transcript)) = self.0.get_mut(&parent) {
            let title = headline(stage, parent, child);
            transcript.update_line(task_of(stage, child), status_of(outcome), &title);
            stage.request_refresh(parent);
        }
    }
}

fn blocks(texts: impl IntoIterator<Item = String>) -> Vec<ToolCallContent> {
    let texts = texts.into_iter().filter(|text| !text.is_empty());
    texts.map(Into::into).collect()
}

fn task_of(stage: &Stage, child: AgentKey) -> Subject {
    let round = stage[child].task.round;
    Subject::Task { child, round }
}
