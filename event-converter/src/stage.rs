//! What all display modes share: the tree of agents, the clock and the output.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::time::Duration;

use acp_schema::{
    ClientCapabilities, ContentChunk, SessionId, SessionNotification, SessionUpdate, ToolCallId,
};
use subagent_meta::EntryCounter;

use crate::calls::Call;
use crate::markdown::one_line;
use crate::{Anomaly, Outcome, Output, SpawnSessionStart, TaskSummary, Usage, is_queued_call};

/// ACP replaces a tool call's content whole, so growing content is sent at most this often.
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);
/// A crowd shares one rate of refreshes, or its traffic would grow with its size times its duration.
const REFRESH_INTERVAL_PER_CHILD: Duration = Duration::from_millis(5);

/// An agent's place on the [`Stage`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AgentKey(usize);

pub(crate) const ROOT: AgentKey = AgentKey(0);

/// The root or a child. A child stays after its task, since it may get another.
#[derive(Debug, Clone)]
pub(crate) struct Agent {
    pub(crate) session: SessionId,
    /// The root is its own parent.
    pub(crate) parent: AgentKey,
    /// Its label, or else its agent's name.
    pub(crate) name: String,
    /// The name of its agent, if it has a label.
    pub(crate) labelled_agent: Option<String>,
    pub(crate) is_mirror: bool,
    /// The latest task. The root's stays empty.
    pub(crate) task: Task,
    /// By itself and its descendants, in all its tasks. The context is its own.
    pub(crate) spent: Usage,
    /// Whether the client knows the session, so that requests may name it.
    pub(crate) known_to_client: bool,
    /// The open tool calls, by the agent's own ids.
    pub(crate) calls: HashMap<ToolCallId, Call>,
    pub(crate) running_children: BTreeSet<AgentKey>,
    /// What Zed would make of the updates sent to a child's session.
    pub(crate) entries: EntryCounter,
    pub(crate) flow: Flow,
    /// Ids are numbered for each agent, so they do not depend on how agents interleave.
    serial: u64,
    may_refresh_at: Duration,
}

/// One delegation.
#[derive(Debug, Clone, Default)]
pub(crate) struct Task {
    pub(crate) description: String,
    pub(crate) background: bool,
    pub(crate) round: u32,
    /// The child's entry count before this task.
    pub(crate) first_entry: usize,
    /// By the child and its descendants.
    pub(crate) spent: Usage,
    /// What the child streams, unless it has done something else since.
    pub(crate) voice: Option<Voice>,
    pub(crate) summary: Option<Box<TaskSummary>>,
    /// `None` while it runs.
    pub(crate) outcome: Option<Outcome>,
}

impl Task {
    /// A few words on how the task ended, once it has.
    pub(crate) fn ending(&self) -> Option<&'static str> {
        Some(match self.outcome.as_ref()? {
            Outcome::Cancelled if self.is_stopped_by_user() => "stopped by you",
            outcome => outcome.label(),
        })
    }

    fn is_stopped_by_user(&self) -> bool {
        self.summary.as_ref().is_some_and(|it| it.stopped_by_user)
    }
}

/// What an agent last showed. A plan has no row, so it does not part two messages by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Message,
    PlanAfterMessage,
    Other,
}

/// Whether streamed text is said or thought.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Voice {
    Message,
    Thought,
}

impl Agent {
    fn new(session: SessionId, parent: AgentKey, name: String) -> Self {
        Self {
            session,
            parent,
            name,
            labelled_agent: None,
            is_mirror: false,
            task: Task::default(),
            spent: Usage::default(),
            known_to_client: false,
            calls: HashMap::new(),
            running_children: BTreeSet::new(),
            entries: EntryCounter::default(),
            flow: Flow::Other,
            serial: 0,
            may_refresh_at: Duration::ZERO,
        }
    }

    pub(crate) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub(crate) fn is_queued(&self) -> bool {
        self.calls.keys().any(|id| is_queued_call(&id.0))
    }

    pub(crate) fn waits_for_user(&self) -> bool {
        self.calls.values().any(|call| call.waits_for_user)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Stage {
    agents: Vec<Agent>,
    children: HashMap<SessionId, AgentKey>,
    running: u32,
    due: BTreeSet<(Duration, AgentKey)>,
    pub(crate) now: Duration,
    pub(crate) replaying: bool,
    /// Whether the client shows a command's output only as a terminal. Zed, which
    /// advertises `_meta.terminal_output`, gives such a row no way to open its text.
    pub(crate) client_needs_terminals: bool,
    /// Whether the client wants a cost even where the size of the context is not known, and is
    /// then given as 0. It says so with `_meta.cost_without_context`.
    pub(crate) client_takes_bare_cost: bool,
    /// For each voice, whether the root's text stops in the middle of a paragraph.
    mid_paragraph: [bool; 2],
    pub(crate) outputs: Vec<Output>,
}

impl Stage {
    pub(crate) fn new(root: SessionId, client: &ClientCapabilities) -> Self {
        let meta = client.meta.as_ref();
        let has = |key| meta.and_then(|meta| meta.get(key)) == Some(&true.into());
        let mut root = Agent::new(root, ROOT, String::new());
        root.known_to_client = true;
        Self {
            agents: vec![root],
            children: HashMap::new(),
            running: 0,
            due: BTreeSet::new(),
            now: Duration::ZERO,
            replaying: false,
            client_needs_terminals: has("terminal_output"),
            client_takes_bare_cost: has("cost_without_context"),
            mid_paragraph: [false; 2],
            outputs: Vec::new(),
        }
    }

    /// The root or the child with this session.
    pub(crate) fn find(&self, session: &SessionId) -> Option<AgentKey> {
        if *session == self[ROOT].session {
            return Some(ROOT);
        }
        self.children.get(session).copied()
    }

    /// Registers a delegation, to a new child or to one whose last task has ended.
    pub(crate) fn admit(
        &mut self,
        parent: AgentKey,
        spawn: &SpawnSessionStart,
    ) -> Result<AgentKey, Anomaly> {
        let id = spawn.child_session_id.clone();
        let child = match self.find(&id) {
            None if !id.0.is_empty() => {
                let child = AgentKey(self.agents.len());
                let name = spawn.label.as_ref().unwrap_or(&spawn.source_name);
                let mut agent = Agent::new(id.clone(), parent, one_line(name).replace('`', "'"));
                agent.labelled_agent = spawn.label.as_ref().map(|_| one_line(&spawn.source_name));
                agent.is_mirror = spawn.is_mirror;
                self.agents.push(agent);
                self.children.insert(id, child);
                child
            }
            Some(child) if child != ROOT && self[child].parent == parent => {
                let last = &self[child].task;
                if last.outcome.is_none() || spawn.round <= last.round {
                    return Err(Anomaly::RepeatedSpawn(id));
                }
                child
            }
            _ => return Err(Anomaly::InvalidChildId(id)),
        };
        self[child].task = Task {
            description: one_line(&spawn.description),
            background: spawn.background,
            round: spawn.round,
            first_entry: self[child].entries.count(),
            ..Task::default()
        };
        self.running += 1;
        self.mark_refreshed(child);
        self[parent].running_children.insert(child);
        Ok(child)
    }

    /// Marks a child's task as over.
    pub(crate) fn retire(&mut self, child: AgentKey, outcome: Outcome) {
        self.due.remove(&self.next_refresh_of(child));
        self.running -= 1;
        self[child].task.outcome = Some(outcome);
        let parent = self[child].parent;
        self[parent].running_children.remove(&child);
    }

    /// Every child, each after its parent.
    pub(crate) fn children(&self) -> impl Iterator<Item = AgentKey> + use<> {
        (1..self.agents.len()).map(AgentKey)
    }

    pub(crate) fn forget_children(&mut self) {
        self.agents.truncate(1);
        self.children = HashMap::new();
    }

    /// The names from below `viewer` down to `agent`, each between two `quote`s.
    pub(crate) fn path(&self, viewer: AgentKey, mut agent: AgentKey, quote: &str) -> String {
        let mut names = Vec::new();
        while agent != viewer && agent != ROOT {
            names.push(format!("{quote}{}{quote}", self[agent].name));
            agent = self[agent].parent;
        }
        names.reverse();
        names.join(" › ")
    }

    /// A few words on what a running child is doing.
    pub(crate) fn activity(&self, child: AgentKey) -> Option<String> {
        let agent = &self[child];
        if agent.waits_for_user() {
            return Some("waiting for your permission".to_owned());
        }
        if let Some(call) = agent.calls.values().max_by_key(|call| call.serial) {
            return Some(one_line(&call.state.title));
        }
        match agent.task.voice {
            Some(Voice::Message) => Some("writing".to_owned()),
            Some(Voice::Thought) => Some("thinking".to_owned()),
            None => {
                let latest = agent.running_children.last()?;
                Some(format!("waiting for `{}`", self[*latest].name))
            }
        }
    }

    /// The agent whose session the requests of `agent` must name.
    pub(crate) fn requester(&self, agent: AgentKey) -> AgentKey {
        if self[agent].known_to_client {
            agent
        } else {
            ROOT
        }
    }

    pub(crate) fn send(&mut self, to: AgentKey, update: SessionUpdate) {
        if to != ROOT {
            self[to].entries.record(&update);
        }
        let notification = SessionNotification::new(self[to].session.clone(), update);
        self.outputs.push(Output::Notify(Box::new(notification)));
    }

    pub(crate) fn send_text(&mut self, to: AgentKey, voice: Voice, text: String) {
        if to == ROOT {
            self.mid_paragraph[voice as usize] = !text.ends_with("\n\n");
        }
        let chunk = ContentChunk::new(text.into());
        let update = match voice {
            Voice::Message => SessionUpdate::AgentMessageChunk(chunk),
            Voice::Thought => SessionUpdate::AgentThoughtChunk(chunk),
        };
        self.send(to, update);
    }

    /// What must come first for text in the root's session to start a paragraph.
    pub(crate) fn gap(&self, voice: Voice) -> &'static str {
        if self.mid_paragraph[voice as usize] {
            "\n\n"
        } else {
            ""
        }
    }

    /// Notes that the root's next text starts a new message.
    pub(crate) fn end_message(&mut self) {
        self.mid_paragraph = [false; 2];
    }

    /// Asks for a refresh of a running child's display, as soon as the interval allows.
    pub(crate) fn request_refresh(&mut self, child: AgentKey) {
        if child != ROOT && self[child].task.outcome.is_none() {
            self.due.insert(self.next_refresh_of(child));
        }
    }

    /// Starts the interval anew, for a display that was just sent whole.
    pub(crate) fn mark_refreshed(&mut self, child: AgentKey) {
        self.due.remove(&self.next_refresh_of(child));
        let interval = REFRESH_INTERVAL.max(REFRESH_INTERVAL_PER_CHILD * self.running);
        self[child].may_refresh_at = self.now.saturating_add(interval);
    }

    fn next_refresh_of(&self, child: AgentKey) -> (Duration, AgentKey) {
        (self[child].may_refresh_at, child)
    }

    /// The earliest refresh that was asked for.
    pub(crate) fn next_refresh(&self) -> Option<(Duration, AgentKey)> {
        self.due.first().copied()
    }
}

impl Index<AgentKey> for Stage {
    type Output = Agent;

    fn index(&self, key: AgentKey) -> &Agent {
        &self.agents[key.0]
    }
}

impl IndexMut<AgentKey> for Stage {
    fn index_mut(&mut self, key: AgentKey) -> &mut Agent {
        &mut self.agents[key.0]
    }
}
