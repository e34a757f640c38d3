//! An agent's own subagents, which become our mirrors.
//!
//! In the protocol's form, each has a session. In the two tagged forms, its
//! updates are on the agent's session and name the tool call that started it.

use std::collections::HashMap;

use acp_schema::{ContentBlock, SessionId, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus};
use event_converter::{AgentEvent, Outcome, one_line};
use serde_json::Value;
use session_manager::{Mirror, Task};

use super::updates::text_of;
use super::{Turn, outcome_of};
use crate::agents::Context;
use crate::agents::external::wire::take;

/// Any more are not shown.
const MAX_RELATIVES: usize = 4096;
const MAX_STREAMED_PROMPT_BYTES: usize = 64 * 1024;

/// How an agent names one of its subagents.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Kin {
    Session(SessionId),
    Tagged(ToolCallId),
}

/// The subagents of one conversation, which may get more work in a later turn.
#[derive(Default)]
pub(crate) struct Relatives(HashMap<Kin, Relative>);

struct Relative {
    /// Known before its child and never changed, so there are no cycles.
    parent: Option<Kin>,
    /// What its next mirror is opened with.
    task: Task,
    /// That of its last mirror.
    handle: Option<SessionId>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    /// Its next word opens a mirror, if it has none. By then its name and task are known.
    Working,
    Idle,
    /// The user has stopped it, and the agent has yet to follow.
    Stopped,
}

pub(super) struct Mirrored {
    mirror: Mirror,
    pub(super) cx: Context,
    /// Whether it has said something since its last tool call.
    pub(super) has_answered: bool,
}

impl Relatives {
    fn add(&mut self, kin: &Kin, parent: Option<Kin>, task: Task) -> Option<&mut Relative> {
        if self.0.len() < MAX_RELATIVES {
            self.0.entry(kin.clone()).or_insert(Relative {
                parent,
                task,
                handle: None,
                state: State::Working,
            });
        }
        self.0.get_mut(kin)
    }
}

impl Turn<'_> {
    /// Whose update this is: `Some(None)` for the agent itself, and `None` for a stranger.
    pub(super) fn speaker_of(
        &mut self,
        session: &SessionId,
        update: &Value,
    ) -> Option<Option<Kin>> {
        let relatives = &mut self.conversation.relatives;
        if *session != self.conversation.id {
            let kin = Kin::Session(session.clone());
            return relatives.0.contains_key(&kin).then_some(Some(kin));
        }
        let meta = &update["_meta"];
        let claude = meta["claudeCode"]["parentToolUseId"].as_str();
        let Some(tag) = claude.or(meta["parentToolCallId"].as_str()) else {
            return Some(None);
        };
        let kin = Kin::Tagged(tag.to_owned().into());
        if !relatives.0.contains_key(&kin) {
            let call = self.calls.get(&(session.clone(), tag.to_owned().into()));
            let task = task_of(call.map(|call| &call.state), meta);
            relatives.add(&kin, call.and_then(|call| call.speaker.clone()), task)?;
        }
        Some(Some(kin))
    }

    pub(super) async fn on_subagent(&mut self, parent: Option<Kin>, update: &Value) {
        let Some(id) = update["sessionId"]
            .as_str()
            .filter(|id| **id != *self.conversation.id.0)
        else {
            return;
        };
        let kin = Kin::Session(id.to_owned().into());
        let Some(relative) =
            self.conversation
                .relatives
                .add(&kin, parent, Task::new("subagent", "", ""))
        else {
            return;
        };
        let task = &mut relative.task;
        for (field, key) in [
            (&mut task.agent, "title"),
            (&mut task.description, "description"),
        ] {
            if let Some(text) = update[key].as_str().filter(|text| !text.trim().is_empty()) {
                *field = one_line(text);
            }
        }
        // Claude Code has the task as the title, and the agent's name as the description.
        if task.agent.contains(' ')
            && !task.description.is_empty()
            && !task.description.contains(' ')
        {
            std::mem::swap(&mut task.agent, &mut task.description);
        }
        if let Some(cwd) = update["cwd"].as_str() {
            let own = self.conversation.program.launch.cwd();
            task.cwd = Some(own.join(cwd)).filter(|cwd| cwd != own);
        }
        let state = &update["state"];
        match state["state"].as_str() {
            Some("running" | "requires_action") if relative.state == State::Idle => {
                relative.state = State::Working
            }
            // Without a stop reason, one that has had no work has not finished any.
            Some("idle") if state["stopReason"].is_null() && !self.mirrors.contains_key(&kin) => {
                relative.state = State::Idle
            }
            Some("idle") => {
                self.mirror_of(&kin).await;
                self.end_mirror(&kin, idle_outcome(state), State::Idle)
                    .await;
            }
            _ => {}
        }
    }

    /// A message to a subagent is its task, and one from it to its parent is its answer.
    pub(super) async fn on_message(&mut self, speaker: Option<Kin>, mut message: Value) {
        let Some(kin @ Kin::Session(id)) = &speaker else {
            return;
        };
        let (text, is_whole) = match take(&mut message, "content") {
            Value::Array(blocks) => (blocks.into_iter().filter_map(text_of).collect(), true),
            block => (text_of(block).unwrap_or_default(), false),
        };
        let Some(relative) = self
            .conversation
            .relatives
            .0
            .get_mut(kin)
            .filter(|_| !text.is_empty())
        else {
            return;
        };
        let mirrored = self.mirrors.get(kin);
        if message["senderSessionId"] == *id.0 {
            let parent = match &relative.parent {
                Some(Kin::Session(parent)) => parent,
                _ => &self.conversation.id,
            };
            if message["recipientSessionId"] == *parent.0 {
                let gap = if mirrored.is_some_and(|it| it.has_answered) {
                    "\n\n"
                } else {
                    ""
                };
                self.emit(&speaker, AgentEvent::Text(format!("{gap}{text}")))
                    .await;
            }
        } else if mirrored.is_none() && is_whole {
            relative.task.prompt = text;
            self.mirror_of(kin).await;
        } else if mirrored.is_none() && relative.task.prompt.len() < MAX_STREAMED_PROMPT_BYTES {
            relative.task.prompt += &text;
        }
    }

    /// The open mirror of a subagent that is at work. It and its ancestors are opened if need be.
    pub(super) async fn mirror_of(&mut self, kin: &Kin) -> Option<&mut Mirrored> {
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

    async fn open_mirror(&mut self, kin: Kin, parent: &Context) -> Option<Context> {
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
        let cx = Context::new(&name, mirror.scope().clone(), parent.setting.clone());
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
            },
        );
        Some(cx)
    }

    /// Passes on the user's cancel of a mirror. One that we ended is no longer listed.
    pub(super) fn on_stop(&mut self, kin: &Kin) {
        let is_stopped = |it: &Mirrored| it.cx.scope.stop().is_cancelled();
        if self.mirrors.get(kin).is_some_and(is_stopped)
            && let Some(relative) = self.conversation.relatives.0.get_mut(kin)
        {
            self.mirrors.remove(kin);
            relative.state = State::Stopped;
            if let Kin::Session(id) = kin {
                self.conversation.program.peer.cancel(id);
            }
        }
    }

    /// Ends the subagent that this call started, whose answer may be only in the call's result.
    pub(super) async fn end_tagged(&mut self, call: &ToolCall) {
        let kin = Kin::Tagged(call.tool_call_id.clone());
        if let Some(mirrored) = self.mirrors.get(&kin).filter(|it| !it.has_answered) {
            for item in &call.content {
                if let ToolCallContent::Content(item) = item
                    && let ContentBlock::Text(block) = &item.content
                {
                    mirrored
                        .cx
                        .scope
                        .emit(AgentEvent::Text(block.text.clone()))
                        .await;
                }
            }
        }
        let outcome = match call.status {
            ToolCallStatus::Completed => Outcome::Completed,
            _ => Outcome::Failed("the call that started it failed".to_owned()),
        };
        // It may go on in the background, and a later call may have the same id.
        self.end_mirror(&kin, outcome, State::Working).await;
        if self
            .conversation
            .relatives
            .0
            .values()
            .all(|it| it.parent.as_ref() != Some(&kin))
        {
            self.conversation.relatives.0.remove(&kin);
        }
    }

    /// A tagged subagent in the background never says that it has ended, unless by its answer.
    pub(super) async fn end_mirrors(&mut self, has_succeeded: bool) {
        let is_done = |kin: &Kin, it: &Mirrored| {
            has_succeeded && it.has_answered && matches!(kin, Kin::Tagged(_))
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

    async fn end_mirror(&mut self, kin: &Kin, outcome: Outcome, then: State) {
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

fn task_of(call: Option<&ToolCall>, meta: &Value) -> Task {
    let input = call.and_then(|call| call.raw_input.as_ref());
    let given = |key: &str| input?[key].as_str();
    let agent = meta["subagentType"].as_str().or(given("subagent_type"));
    let description = given("description").or(call.map(|call| &*call.title));
    let mut task = Task::new(
        one_line(agent.unwrap_or("subagent")),
        one_line(description.unwrap_or("Work in the background")),
        given("prompt").unwrap_or_default(),
    );
    task.tool_call_id = call.map(|call| call.tool_call_id.clone());
    task
}

fn idle_outcome(state: &Value) -> Outcome {
    if state["stopReason"].is_null() {
        return Outcome::Completed;
    }
    outcome_of(&state["stopReason"]).unwrap_or_else(|| {
        let reason = state["error"]["message"].as_str();
        Outcome::Failed(one_line(reason.unwrap_or("its agent gave no reason")))
    })
}
