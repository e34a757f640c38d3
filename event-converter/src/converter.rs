//! The state machine: checks each event, and keeps the promises that hold in every mode.

use std::time::Duration;

use acp_schema::{
    ClientCapabilities, ContentBlock, ContentChunk, MessageId, Notice, NoticeSeverity, Plan,
    PlanEntry, SessionId, SessionInfoUpdate, SessionUpdate, ToolCall, ToolCallId, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields,
};

use crate::calls::Call;
use crate::markdown::one_line;
use crate::roster::Roster;
use crate::stage::{AgentKey, Flow, ROOT, Stage, Voice};
use crate::views::{self, Step, View};
use crate::{AgentEvent, Anomaly, DisplayMode, Message, Outcome, Output, Sender, Usage, usage};

/// Converts the events of one root session and all its descendants.
///
/// Time is an input: any clock that does not go back will do. After each call,
/// see [`next_deadline`](Self::next_deadline).
#[derive(Debug, Clone)]
pub struct Converter {
    mode: DisplayMode,
    client_has_notices: bool,
    pub(crate) stage: Stage,
    pub(crate) view: Box<dyn View>,
    roster: Option<Roster>,
    /// Whether a prompt has come, and its turn's end has not.
    pub(crate) is_mid_turn: bool,
    pub(crate) asides: u32,
}

impl Converter {
    /// A converter for the session `root`, in the form of `mode` that the client supports.
    pub fn new(root: impl Into<SessionId>, mode: DisplayMode, client: &ClientCapabilities) -> Self {
        let mode = mode.resolve(client.subagents.is_some());
        Self {
            mode,
            client_has_notices: client.session.as_ref().is_some_and(|s| s.notices.is_some()),
            stage: Stage::new(root.into(), client),
            view: views::for_mode(mode),
            roster: None,
            is_mid_turn: false,
            asides: 0,
        }
    }

    /// In `zed` and `tool_box` mode, also lists a live turn's children in the root's plan,
    /// at most twice a second. When the turn ends, only the root's own entries are left.
    #[must_use]
    pub fn with_roster(mut self) -> Self {
        let has_place = matches!(self.mode, DisplayMode::Zed | DisplayMode::ToolBox);
        self.roster = has_place.then(Roster::default);
        self
    }

    /// Lists the commands that run in the background in the roster, if there is one. Each is a line
    /// of Markdown. They stay after the turn, and are no part of the history.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn set_background_commands(&mut self, lines: Vec<String>, now: Duration) -> Vec<Output> {
        if let Some(roster) = &mut self.roster {
            roster.set_commands(lines);
        }
        self.tick(now)
    }

    /// The mode in effect, which is never [`DisplayMode::Auto`].
    pub fn mode(&self) -> DisplayMode {
        self.mode
    }

    /// What the root and all its descendants have used, in all turns.
    pub fn usage(&self) -> &Usage {
        &self.stage[ROOT].spent
    }

    /// Converts an event that is happening now.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn push(&mut self, event: AgentEvent, now: Duration) -> Vec<Output> {
        self.stage.now = now;
        self.convert(event);
        self.tick(now)
    }

    /// Converts a recorded event. Unlike [`push`](Self::push), this shows the
    /// user's prompts, refers to no terminal, and lets no time pass.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn replay(&mut self, event: AgentEvent) -> Vec<Output> {
        self.stage.replaying = true;
        self.convert(event);
        self.stage.replaying = false;
        self.take_outputs()
    }

    /// When [`tick`](Self::tick) next has something to send.
    pub fn next_deadline(&self) -> Option<Duration> {
        let refresh = self.stage.next_refresh().map(|(at, _)| at);
        let roster = self.roster.as_ref().and_then(Roster::deadline);
        refresh.into_iter().chain(roster).min()
    }

    /// Sends the growing content that was held back and is due by `now`.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn tick(&mut self, now: Duration) -> Vec<Output> {
        self.stage.now = now;
        while let Some((_, child)) = self.stage.next_refresh().filter(|(at, _)| *at <= now) {
            self.stage.mark_refreshed(child);
            self.view.refresh(&mut self.stage, child);
        }
        if let Some(roster) = &mut self.roster {
            roster.send_if_due(&mut self.stage);
        }
        self.take_outputs()
    }

    /// Ends the root's open tool calls and forgets the state of its turn.
    /// Subagents stay tracked. The root's `StreamComplete` does this by itself.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn reset(&mut self) -> Vec<Output> {
        self.end_turn();
        self.take_outputs()
    }

    /// Ends whatever is still open and forgets every subagent. For `session/close`.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn cleanup(&mut self) -> Vec<Output> {
        self.complete(ROOT, Outcome::Cancelled);
        self.stage.forget_children();
        self.view = views::for_mode(self.mode);
        self.take_outputs()
    }

    /// The session that the file, terminal and permission requests of `agent`
    /// must name: its own if the client knows it, else the root's.
    pub fn request_session(&self, agent: &SessionId) -> &SessionId {
        let agent = self.stage.find(agent).unwrap_or(ROOT);
        &self.stage[self.stage.requester(agent)].session
    }

    /// The session and the tool call for the permission request that follows
    /// an [`AgentEvent::PermissionAsked`]. `None` if that call has ended.
    pub fn permission_row(
        &self,
        agent: &SessionId,
        call: &ToolCallId,
    ) -> Option<(SessionId, ToolCallUpdate)> {
        let agent = self.stage.find(agent)?;
        let call = self.stage[agent].calls.get(call)?;
        [self.stage.requester(agent), ROOT]
            .into_iter()
            .find_map(|host| Some((self.stage[host].session.clone(), call.describe_in(host)?)))
    }

    pub(crate) fn take_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.stage.outputs)
    }

    fn convert(&mut self, event: AgentEvent) {
        let (child, event) = event.into_parts();
        if let Err(anomaly) = self
            .speaker(child)
            .and_then(|agent| self.apply(agent, event))
        {
            self.stage.outputs.push(Output::Anomaly(anomaly));
        }
    }

    fn speaker(&self, child: Option<SessionId>) -> Result<AgentKey, Anomaly> {
        let Some(id) = child else { return Ok(ROOT) };
        match self.stage.find(&id) {
            None | Some(ROOT) => Err(Anomaly::UnknownChild(id)),
            Some(child) if self.stage[child].task.outcome.is_some() => Err(Anomaly::LateEvent(id)),
            Some(child) => Ok(child),
        }
    }

    fn apply(&mut self, agent: AgentKey, mut event: AgentEvent) -> Result<(), Anomaly> {
        let flow = &mut self.stage[agent].flow;
        *flow = match (&mut event, *flow) {
            (AgentEvent::Text(text), Flow::PlanAfterMessage) => {
                text.insert_str(0, "\n\n");
                Flow::Message
            }
            (AgentEvent::Text(_), _) => Flow::Message,
            (AgentEvent::Plan(_), Flow::Message) => Flow::PlanAfterMessage,
            (AgentEvent::Plan(_) | AgentEvent::Usage(_) | AgentEvent::Titled(_), same) => same,
            // A replay has no such event, and must give the same text.
            (AgentEvent::CommandOutput(_), same) => same,
            _ => Flow::Other,
        };
        match event {
            AgentEvent::Prompt(content) => self.show_prompt(agent, content),
            AgentEvent::Titled(title) if agent == ROOT => {
                let info = SessionInfoUpdate::new().title(one_line(&title));
                self.stage
                    .send(ROOT, SessionUpdate::SessionInfoUpdate(info));
            }
            AgentEvent::Titled(_) => {}
            AgentEvent::Plan(plan) => self.show_plan(agent, without_meta(plan)),
            AgentEvent::Message(message) => self.show_message(agent, message),
            AgentEvent::TaskSummary(summary) => self.stage[agent].task.summary = Some(summary),
            AgentEvent::CommandOutput(_) if self.stage.replaying => {}
            AgentEvent::CommandOutput(output) => {
                self.with_call(agent, &output.call, |this, call| {
                    call.add_output(&mut this.stage, &output.text);
                })?;
            }
            AgentEvent::Usage(used) => {
                let has_sessions = matches!(self.mode, DisplayMode::Zed | DisplayMode::Native);
                usage::account(&mut self.stage, agent, &used, has_sessions);
            }
            AgentEvent::Text(text) => self.say(agent, Voice::Message, text),
            AgentEvent::Thought(text) => self.say(agent, Voice::Thought, text),
            AgentEvent::Notice(text) => self.notify(agent, &text),
            AgentEvent::ToolCallStart(call) => self.start_call(agent, *call)?,
            AgentEvent::ToolCallProgress(update) => {
                self.change_call(agent, &update.tool_call_id, &update.fields)?;
            }
            AgentEvent::PermissionAsked(id) => self.set_waiting(agent, &id, true)?,
            // A call that ends withdraws its question, so this may come after the end.
            AgentEvent::PermissionAnswered(id) => drop(self.set_waiting(agent, &id, false)),
            AgentEvent::SpawnSessionStart(spawn) => {
                let child = self.stage.admit(agent, &spawn)?;
                self.stage[agent].task.voice = None;
                self.roster.iter_mut().for_each(|roster| roster.add(child));
                self.show(child, Step::Spawned(&spawn));
            }
            AgentEvent::StreamComplete(outcome) => self.complete(agent, outcome),
            // `into_parts` has taken off every wrapper.
            AgentEvent::SubAgentEvent(_) => {}
        }
        Ok(())
    }

    fn show(&mut self, agent: AgentKey, step: Step<'_>) {
        match step {
            Step::Said(voice, _) => self.stage[agent].task.voice = Some(voice),
            Step::CallStarted(_) => self.stage[agent].task.voice = None,
            _ => {}
        }
        self.roster.iter_mut().for_each(Roster::touch);
        if agent == ROOT {
            self.view.show_root(&mut self.stage, step);
        } else {
            self.view.show_child(&mut self.stage, agent, step);
        }
    }

    fn show_prompt(&mut self, agent: AgentKey, content: Vec<ContentBlock>) {
        // A child's prompt comes with its spawn.
        if agent != ROOT {
            return;
        }
        self.is_mid_turn = true;
        self.repeat_typed(content);
    }

    /// Shows in a replay what the user typed, which the client has shown by itself live.
    fn repeat_typed(&mut self, content: Vec<ContentBlock>) {
        // The id keeps two prompts apart when the first got no answer.
        let id = MessageId::new(format!("prompt-{}", self.stage[ROOT].next_serial()));
        if self.stage.replaying {
            for block in content {
                let chunk = ContentChunk::new(block).message_id(id.clone());
                self.stage
                    .send(ROOT, SessionUpdate::UserMessageChunk(chunk));
            }
        }
    }

    fn show_message(&mut self, agent: AgentKey, message: Message) {
        if agent == ROOT && message.from == Sender::Client {
            return self.repeat_typed(message.content);
        }
        let heading = format!("💬 From the {} ·", message.from.name());
        let (text, status) = (message.text(), ToolCallStatus::Completed);
        let mut row = Call::line(&mut self.stage, agent, &heading, &text, status);
        self.show(agent, Step::CallStarted(&mut row));
    }

    fn show_plan(&mut self, agent: AgentKey, plan: Plan) {
        if let Some(roster) = self.roster.as_mut().filter(|_| agent == ROOT)
            && roster.set_lead_plan(&plan)
        {
            return roster.touch();
        }
        self.show(agent, Step::Planned(plan));
    }

    fn say(&mut self, agent: AgentKey, voice: Voice, text: String) {
        if !text.is_empty() {
            self.show(agent, Step::Said(voice, text));
        }
    }

    /// Without the protocol's notices, a finished row is the one place that is
    /// in plain view and no part of the answer.
    fn notify(&mut self, agent: AgentKey, text: &str) {
        if !(self.client_has_notices && (agent == ROOT || self.mode == DisplayMode::Native)) {
            let mut row = Call::remark(&mut self.stage, agent, text, ToolCallStatus::Completed);
            return self.show(agent, Step::CallStarted(&mut row));
        }
        // A notice is no part of the history.
        if !self.stage.replaying {
            let notice = Notice::new(NoticeSeverity::Warning, text);
            self.stage.send(agent, SessionUpdate::Notice(notice));
        }
    }

    fn start_call(&mut self, agent: AgentKey, start: ToolCall) -> Result<(), Anomaly> {
        let id = start.tool_call_id.clone();
        if self.stage[agent].calls.contains_key(&id) {
            // Some agents start a call again once they know its arguments.
            return self.change_call(agent, &id, &ToolCallUpdate::from(start).fields);
        }
        let mut call = Call::new(&mut self.stage, agent, start);
        self.show(agent, Step::CallStarted(&mut call));
        if call.is_open() {
            self.stage[agent].calls.insert(id, call);
        }
        Ok(())
    }

    fn change_call(
        &mut self,
        agent: AgentKey,
        id: &ToolCallId,
        fields: &ToolCallUpdateFields,
    ) -> Result<(), Anomaly> {
        self.with_call(agent, id, |this, call| {
            call.change(&mut this.stage, fields);
            this.show(agent, Step::CallChanged(call));
        })
    }

    fn set_waiting(
        &mut self,
        agent: AgentKey,
        id: &ToolCallId,
        waits: bool,
    ) -> Result<(), Anomaly> {
        self.with_call(agent, id, |this, call| {
            call.waits_for_user = waits;
            // Also for a loaded child: a replay cannot know which were loaded.
            if waits && agent != ROOT && this.mode != DisplayMode::Native {
                call.show_in_ancestor(&mut this.stage, ROOT);
            }
        })
    }

    /// Lends out an open call, and keeps it only if it is still open afterwards.
    fn with_call(
        &mut self,
        agent: AgentKey,
        id: &ToolCallId,
        act: impl FnOnce(&mut Self, &mut Call),
    ) -> Result<(), Anomaly> {
        let waited = self.stage[agent].waits_for_user();
        let Some(mut call) = self.stage[agent].calls.remove(id) else {
            return Err(Anomaly::UnknownToolCall {
                session: self.stage[agent].session.clone(),
                call: id.clone(),
            });
        };
        act(self, &mut call);
        if call.is_open() {
            self.stage[agent].calls.insert(id.clone(), call);
        }
        if self.stage[agent].waits_for_user() != waited {
            self.show(agent, Step::WaitChanged);
        }
        Ok(())
    }

    pub(crate) fn complete(&mut self, agent: AgentKey, outcome: Outcome) {
        let inherited = match outcome {
            Outcome::Interrupted | Outcome::RunningElsewhere => outcome.clone(),
            _ => Outcome::Cancelled,
        };
        // A list in place of recursion, as the depth is the input's to choose.
        let mut running = vec![agent];
        let mut next = 0;
        while let Some(&parent) = running.get(next) {
            running.extend(self.stage[parent].running_children.iter().rev());
            next += 1;
        }
        for &descendant in running[1..].iter().rev() {
            self.end_task(descendant, inherited.clone());
        }
        if agent != ROOT {
            return self.end_task(agent, outcome);
        }
        self.end_turn();
        // Live, the prompt's response says this.
        if self.stage.replaying
            && outcome != Outcome::Cancelled
            && let Some(mut row) = Call::ending(&mut self.stage, ROOT, &outcome)
        {
            self.show(ROOT, Step::CallStarted(&mut row));
        }
    }

    fn end_task(&mut self, child: AgentKey, outcome: Outcome) {
        self.fail_open_calls(child);
        self.stage.retire(child, outcome.clone());
        self.show(child, Step::Ended(&outcome));
        self.stage[child].entries.forget_tool_calls();
    }

    fn end_turn(&mut self) {
        self.is_mid_turn = false;
        self.fail_open_calls(ROOT);
        self.view.flush(&mut self.stage);
        if let Some(roster) = &mut self.roster {
            roster.end_turn(&mut self.stage);
        }
        self.stage.end_message();
    }

    fn fail_open_calls(&mut self, agent: AgentKey) {
        let mut calls: Vec<_> = std::mem::take(&mut self.stage[agent].calls)
            .into_values()
            .collect();
        calls.sort_by_key(|call| call.serial);
        let failed = ToolCallUpdateFields::new().status(ToolCallStatus::Failed);
        for mut call in calls {
            call.change(&mut self.stage, &failed);
            self.show(agent, Step::CallChanged(&mut call));
        }
    }
}

fn without_meta(plan: Plan) -> Plan {
    let bare = |entry: PlanEntry| PlanEntry::new(entry.content, entry.priority, entry.status);
    Plan::new(plan.entries.into_iter().map(bare).collect())
}
