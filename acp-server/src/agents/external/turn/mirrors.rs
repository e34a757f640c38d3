//! Opens and ends the mirrors, which stand for an agent's own subagents.

use std::collections::HashSet;

use acp_schema::{SessionId, ToolCallId};
use event_converter::{Outcome, one_line};
use session_manager::Mirror;

use super::ExternalTurn;
use crate::agents::Context;
use crate::agents::external::nested_agents::{NestedAgentId, NestedState};

pub(super) struct OpenMirror {
    mirror: Mirror,
    pub(super) cx: Context,
    /// Whether it has said something since its last tool call.
    pub(super) has_answered: bool,
    open_calls: HashSet<ToolCallId>,
}

impl OpenMirror {
    /// Records an update of a call. Returns whether the call is new to this mirror.
    pub(super) fn track_call(&mut self, call: &ToolCallId, has_ended: bool) -> bool {
        if has_ended {
            !self.open_calls.remove(call)
        } else {
            self.open_calls.insert(call.clone())
        }
    }
}

impl ExternalTurn<'_> {
    /// The open mirror of a subagent that is at work. It and its ancestors are opened if need be.
    pub(super) async fn mirror_of(&mut self, nested_id: &NestedAgentId) -> Option<&mut OpenMirror> {
        let (mut unopened, mut next) = (Vec::new(), Some(nested_id));
        while let Some(nested_id) = next.filter(|nested_id| !self.mirrors.contains_key(nested_id)) {
            let nested = self.conversation.nested_agents.0.get(nested_id)?;
            match nested.state {
                NestedState::Working => unopened.push(nested_id.clone()),
                NestedState::Idle if !unopened.is_empty() => {}
                _ => return None,
            }
            next = nested.parent.as_ref();
        }
        let mut parent = next.map_or(self.cx, |open| &self.mirrors[open].cx).clone();
        for nested_id in unopened.into_iter().rev() {
            parent = self.open_mirror(nested_id, &parent).await?;
        }
        self.mirrors.get_mut(nested_id)
    }

    async fn open_mirror(&mut self, nested_id: NestedAgentId, parent: &Context) -> Option<Context> {
        let nested = self.conversation.nested_agents.0.get_mut(&nested_id)?;
        let mut task = nested.task.clone();
        task.wants_summary = true;
        nested.task.prompt.clear();
        nested.task.tool_call_id = None;
        if task.description.is_empty() {
            task.description = one_line(&task.prompt);
        }
        if let Some(handle) = &nested.handle {
            task.follows = parent.scope.past_child(handle).await.ok().flatten();
        }
        let name = task.agent.clone();
        let Ok(mirror) = parent.scope.mirror(task) else {
            nested.state = NestedState::Idle;
            return None;
        };
        nested.handle = Some(mirror.handle().clone());
        let cx = parent.for_child(&name, mirror.scope().clone());
        let (stop, stopped) = (cx.scope.stop().clone(), nested_id.clone());
        self.stops.spawn(async move {
            stop.cancelled().await;
            stopped
        });
        self.mirrors.insert(
            nested_id,
            OpenMirror {
                mirror,
                cx: cx.clone(),
                has_answered: false,
                open_calls: HashSet::new(),
            },
        );
        Some(cx)
    }

    /// Opens the mirrors of the subagents that are running but silent so far. A card that opened
    /// after the agent's answer would make that answer count as a remark on the way.
    pub(super) async fn open_announced_mirrors(&mut self) {
        for nested_id in std::mem::take(&mut self.announced) {
            self.mirror_of(&nested_id).await;
        }
    }

    /// The sessions of the subagents that the agent has reported as running, and not yet as idle.
    pub(super) fn running_sessions(&self) -> impl Iterator<Item = &SessionId> {
        self.mirrors.keys().filter_map(|nested_id| match nested_id {
            NestedAgentId::Session(id) if self.reported_running.contains(nested_id) => Some(id),
            _ => None,
        })
    }

    /// Passes on the user's cancel of a mirror. A mirror that we ended ourselves is not in `mirrors`.
    pub(super) fn on_stop(&mut self, nested_id: &NestedAgentId) {
        let is_stopped = |it: &OpenMirror| it.cx.scope.stop().is_cancelled();
        if self.mirrors.get(nested_id).is_some_and(is_stopped)
            && let Some(nested) = self.conversation.nested_agents.0.get_mut(nested_id)
        {
            self.mirrors.remove(nested_id);
            nested.state = NestedState::Stopped;
            if let NestedAgentId::Session(id) = nested_id {
                self.conversation.program.peer.cancel(id);
            }
        }
    }

    /// A tagged subagent in the background never says that it has ended, unless by its answer.
    pub(super) async fn end_mirrors(&mut self, has_succeeded: bool) {
        let is_done = |nested_id: &NestedAgentId, it: &OpenMirror| {
            has_succeeded && it.has_answered && matches!(nested_id, NestedAgentId::Tagged(_))
        };
        let mut done: Vec<_> = self
            .mirrors
            .extract_if(|nested_id, it| is_done(nested_id, it))
            .map(|(_, it)| it)
            .collect();
        done.sort_by_key(|it| std::cmp::Reverse(it.cx.scope.depth()));
        for mirrored in done {
            mirrored.mirror.end(Outcome::Completed).await;
        }
    }

    pub(super) async fn end_mirror(
        &mut self,
        nested_id: &NestedAgentId,
        outcome: Outcome,
        then: NestedState,
    ) {
        if let Some(nested) = self.conversation.nested_agents.0.get_mut(nested_id) {
            nested.state = then;
        }
        let speaker = Some(nested_id.clone());
        self.calls.retain(|_, call| call.speaker != speaker);
        self.messages.remove(&speaker);
        if let Some(mirrored) = self.mirrors.remove(nested_id) {
            mirrored.mirror.end(outcome).await;
            // Its descendants have ended here with it, but the user has not cancelled their work.
            self.mirrors
                .retain(|_, it| !it.cx.scope.stop().is_cancelled());
        }
    }
}
