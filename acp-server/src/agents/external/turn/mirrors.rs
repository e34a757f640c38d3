//! Opens and ends the children of ours that stand for an agent's own subagents.

use std::collections::HashSet;

use acp_schema::ToolCallId;
use event_converter::{Outcome, one_line};
use session_manager::Mirror;

use super::Turn;
use super::nested::{NestedAgentId, State};
use crate::agents::Context;

pub(super) struct Mirrored {
    mirror: Mirror,
    pub(super) cx: Context,
    /// Whether it has said something since its last tool call.
    pub(super) has_answered: bool,
    open_calls: HashSet<ToolCallId>,
}

impl Mirrored {
    /// Notes a change of a call. Returns whether that is the first that this mirror sees of it.
    pub(super) fn meets(&mut self, call: &ToolCallId, has_ended: bool) -> bool {
        if has_ended {
            !self.open_calls.remove(call)
        } else {
            self.open_calls.insert(call.clone())
        }
    }
}

impl Turn<'_> {
    /// The open mirror of a subagent that is at work. It and its ancestors are opened if need be.
    pub(super) async fn mirror_of(&mut self, kin: &NestedAgentId) -> Option<&mut Mirrored> {
        let (mut unopened, mut next) = (Vec::new(), Some(kin));
        while let Some(kin) = next.filter(|kin| !self.mirrors.contains_key(kin)) {
            let relative = self.conversation.relatives.0.get(kin)?;
            match relative.state {
                State::Working => unopened.push(kin.clone()),
                State::Idle if !unopened.is_empty() => {}
                _ => return None,
            }
            next = relative.parent.as_ref();
        }
        let mut parent = next.map_or(self.cx, |open| &self.mirrors[open].cx).clone();
        for kin in unopened.into_iter().rev() {
            parent = self.open_mirror(kin, &parent).await?;
        }
        self.mirrors.get_mut(kin)
    }

    async fn open_mirror(&mut self, kin: NestedAgentId, parent: &Context) -> Option<Context> {
        let relative = self.conversation.relatives.0.get_mut(&kin)?;
        let mut task = relative.task.clone();
        relative.task.prompt.clear();
        relative.task.tool_call_id = None;
        if task.description.is_empty() {
            task.description = one_line(&task.prompt);
        }
        if let Some(handle) = &relative.handle {
            task.follows = parent.scope.past_child(handle).await.ok().flatten();
        }
        let name = task.agent.clone();
        let Ok(mirror) = parent.scope.mirror(task) else {
            relative.state = State::Idle;
            return None;
        };
        relative.handle = Some(mirror.handle().clone());
        let cx = Context::new(&name, mirror.scope().clone(), parent.services.clone());
        let (stop, stopped) = (cx.scope.stop().clone(), kin.clone());
        self.stops.spawn(async move {
            stop.cancelled().await;
            stopped
        });
        self.mirrors.insert(
            kin,
            Mirrored {
                mirror,
                cx: cx.clone(),
                has_answered: false,
                open_calls: HashSet::new(),
            },
        );
        Some(cx)
    }

    /// Passes on the user's cancel of a mirror. One that we ended is no longer listed.
    pub(super) fn on_stop(&mut self, kin: &NestedAgentId) {
        let is_stopped = |it: &Mirrored| it.cx.scope.stop().is_cancelled();
        if self.mirrors.get(kin).is_some_and(is_stopped)
            && let Some(relative) = self.conversation.relatives.0.get_mut(kin)
        {
            self.mirrors.remove(kin);
            relative.state = State::Stopped;
            if let NestedAgentId::Session(id) = kin {
                self.conversation.program.peer.cancel(id);
            }
        }
    }

    /// A tagged subagent in the background never says that it has ended, unless by its answer.
    pub(super) async fn end_mirrors(&mut self, has_succeeded: bool) {
        let is_done = |kin: &NestedAgentId, it: &Mirrored| {
            has_succeeded && it.has_answered && matches!(kin, NestedAgentId::Tagged(_))
        };
        let mut done: Vec<_> = self
            .mirrors
            .extract_if(|kin, it| is_done(kin, it))
            .map(|(_, it)| it)
            .collect();
        done.sort_by_key(|it| std::cmp::Reverse(it.cx.scope.depth()));
        for mirrored in done {
            mirrored.mirror.end(Outcome::Completed).await;
        }
    }

    pub(super) async fn end_mirror(&mut self, kin: &NestedAgentId, outcome: Outcome, then: State) {
        if let Some(relative) = self.conversation.relatives.0.get_mut(kin) {
            relative.state = then;
        }
        let speaker = Some(kin.clone());
        self.calls.retain(|_, call| call.speaker != speaker);
        self.messages.remove(&speaker);
        if let Some(mirrored) = self.mirrors.remove(kin) {
            mirrored.mirror.end(outcome).await;
            // Its descendants have ended here with it, but the user has not cancelled their work.
            self.mirrors
                .retain(|_, it| !it.cx.scope.stop().is_cancelled());
        }
    }
}
