//! Sorts a log, in which agents interleave, into turns with nested tasks.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use acp_schema::{
    ContentBlock, EmbeddedResourceResource, Plan, SessionId, ToolCall, ToolCallId, ToolCallStatus,
};
use event_converter::{AgentEvent, Outcome, Usage};
use session_manager::StoredSession;

/// A root's turn, or a subagent's task.
#[derive(Debug, Clone)]
pub(super) struct StoredTurn {
    pub(super) session_id: SessionId,
    pub(super) agent: String,
    /// A task's short description. A root's turn has none.
    pub(super) description: Option<String>,
    pub(super) prompt: String,
    pub(super) started_at: SystemTime,
    /// Up to its end, or to its last event so far.
    pub(super) duration: Duration,
    /// `None` while it runs.
    pub(super) outcome: Option<Outcome>,
    /// Includes the usage of its tasks.
    pub(super) usage: Usage,
    pub(super) entries: Vec<TurnEntry>,
}

#[derive(Debug, Clone)]
pub(super) enum TurnEntry {
    Text(String),
    Thought(String),
    Notice(String),
    Plan(Plan),
    Call(Box<ToolCall>),
    Task(Box<StoredTurn>),
}

/// Builds turns from one session's history, with one turn in memory at a time.
pub(super) struct TranscriptBuilder {
    session_id: SessionId,
    agent: String,
    root: SessionId,
    /// The session's turn, then the tasks under it that have not ended, each after its parent.
    open: Vec<OpenTurn>,
}

struct OpenTurn {
    turn: StoredTurn,
    /// The parent's id, and the index of this task in the parent's entries.
    parent_entry: Option<(SessionId, usize)>,
    /// The latest entry with each id.
    calls: HashMap<ToolCallId, usize>,
}

impl StoredTurn {
    fn new(session_id: SessionId, agent: String, prompt: String, at: SystemTime) -> Self {
        Self {
            session_id,
            agent,
            description: None,
            prompt,
            started_at: at,
            duration: Duration::ZERO,
            outcome: None,
            usage: Usage::default(),
            entries: Vec::new(),
        }
    }

    pub(super) fn status(&self) -> &'static str {
        self.outcome.as_ref().map_or("running", Outcome::label)
    }
}

impl TranscriptBuilder {
    pub(super) fn of(session: &StoredSession) -> Self {
        Self {
            session_id: session.id.clone(),
            agent: session.setup.agent.clone(),
            root: session.root_id.clone(),
            open: Vec::new(),
        }
    }

    /// Returns the session's turn if this event ends it.
    pub(super) fn push(&mut self, event: AgentEvent, at: SystemTime) -> Option<StoredTurn> {
        let (child, event) = event.into_parts();
        let sender = child.unwrap_or_else(|| self.root.clone());
        let index = self.position(&sender);
        if let Some(open) = index.map(|index| &mut self.open[index]) {
            open.turn.duration = at.duration_since(open.turn.started_at).unwrap_or_default();
        }
        match event {
            AgentEvent::Prompt(blocks) if sender == self.session_id => {
                let prompt = blocks.iter().map(block_text).collect::<Vec<_>>().join("\n");
                self.begin(StoredTurn::new(sender, self.agent.clone(), prompt, at))
            }
            AgentEvent::SpawnSessionStart(spawn) => {
                let mut task =
                    StoredTurn::new(spawn.child_session_id, spawn.source_name, spawn.prompt, at);
                task.description = Some(spawn.description);
                if self.position(&task.session_id).is_some() {
                    return None;
                }
                if task.session_id == self.session_id {
                    return self.begin(task);
                }
                let entry = self.open[index?].add_task(task.clone(), spawn.tool_call_id);
                self.open.push(OpenTurn::new(task, Some((sender, entry))));
                None
            }
            AgentEvent::StreamComplete(outcome) => {
                self.open[index?].turn.outcome = Some(outcome);
                match index? {
                    0 => self.finish(),
                    index => self.close(index),
                }
            }
            event => {
                self.open[index?].record(event);
                None
            }
        }
    }

    /// Returns the unfinished turn, if there is one.
    pub(super) fn finish(&mut self) -> Option<StoredTurn> {
        (0..self.open.len())
            .rev()
            .find_map(|index| self.close(index))
    }

    fn begin(&mut self, turn: StoredTurn) -> Option<StoredTurn> {
        let unended = self.finish();
        self.open.push(OpenTurn::new(turn, None));
        unended
    }

    /// Moves a task into its parent's entries, or returns a turn that has no parent.
    fn close(&mut self, index: usize) -> Option<StoredTurn> {
        let OpenTurn {
            mut turn,
            parent_entry,
            ..
        } = self.open.remove(index);
        if turn.outcome.is_some() {
            turn.entries.iter_mut().for_each(TurnEntry::fail_if_open);
        }
        let Some((parent, entry)) = parent_entry else {
            return Some(turn);
        };
        let parent = self.position(&parent)?;
        let parent = &mut self.open[parent].turn;
        parent.usage.add(&turn.usage);
        *parent.entries.get_mut(entry)? = TurnEntry::Task(Box::new(turn));
        None
    }

    fn position(&self, session: &SessionId) -> Option<usize> {
        (self.open.iter()).position(|open| open.turn.session_id == *session)
    }
}

impl OpenTurn {
    fn new(turn: StoredTurn, parent_entry: Option<(SessionId, usize)>) -> Self {
        let calls = HashMap::new();
        Self {
            turn,
            parent_entry,
            calls,
        }
    }

    /// Adds a task, replacing the tool call that started it. Returns the entry's index.
    fn add_task(&mut self, task: StoredTurn, call: Option<ToolCallId>) -> usize {
        let (entries, task) = (&mut self.turn.entries, TurnEntry::Task(Box::new(task)));
        let Some(index) = call.and_then(|call| self.calls.remove(&call)) else {
            entries.push(task);
            return entries.len() - 1;
        };
        entries[index] = task;
        index
    }

    fn record(&mut self, event: AgentEvent) {
        let entries = &mut self.turn.entries;
        match (event, entries.last_mut()) {
            (AgentEvent::Text(more), Some(TurnEntry::Text(text)))
            | (AgentEvent::Thought(more), Some(TurnEntry::Thought(text))) => text.push_str(&more),
            (AgentEvent::Text(text), _) => entries.push(TurnEntry::Text(text)),
            (AgentEvent::Thought(text), _) => entries.push(TurnEntry::Thought(text)),
            (AgentEvent::Notice(text), _) => entries.push(TurnEntry::Notice(text)),
            (AgentEvent::Plan(plan), _) => entries.push(TurnEntry::Plan(plan)),
            (AgentEvent::Usage(usage), _) => self.turn.usage.add(&usage),
            (AgentEvent::ToolCallStart(call), _) => {
                self.calls.insert(call.tool_call_id.clone(), entries.len());
                entries.push(TurnEntry::Call(call));
            }
            (AgentEvent::ToolCallProgress(update), _) => {
                if let Some(&index) = self.calls.get(&update.tool_call_id)
                    && let TurnEntry::Call(call) = &mut entries[index]
                {
                    call.update(update.fields);
                }
            }
            _ => {}
        }
    }
}

impl TurnEntry {
    fn fail_if_open(&mut self) {
        if let Self::Call(call) = self
            && call.status != ToolCallStatus::Completed
        {
            call.status = ToolCallStatus::Failed;
        }
    }
}

/// A block's text, or a note of what was attached.
pub(super) fn block_text(block: &ContentBlock) -> String {
    let attached = match block {
        ContentBlock::Text(content) => return content.text.clone(),
        ContentBlock::Image(image) => &image.mime_type,
        ContentBlock::Audio(audio) => &audio.mime_type,
        ContentBlock::ResourceLink(link) => &link.uri,
        ContentBlock::Resource(embedded) => match &embedded.resource {
            EmbeddedResourceResource::TextResourceContents(text) => &text.uri,
            EmbeddedResourceResource::BlobResourceContents(blob) => &blob.uri,
            _ => "a resource",
        },
        _ => "other content",
    };
    format!("[attached: {attached}]")
}

#[cfg(test)]
mod tests {
    use acp_schema::{ToolCallUpdate, ToolCallUpdateFields};
    use event_converter::SpawnSessionStart;

    use super::*;

    fn text(text: &str) -> AgentEvent {
        AgentEvent::Text(text.to_owned())
    }

    fn spawn(child: &'static str) -> AgentEvent {
        AgentEvent::SpawnSessionStart(SpawnSessionStart::new(child, child, "", ""))
    }

    fn log() -> Vec<AgentEvent> {
        let end = || AgentEvent::StreamComplete(Outcome::Completed);
        let done = ToolCallUpdateFields::new().status(ToolCallStatus::Completed);
        vec![
            AgentEvent::Prompt(vec!["Go".into()]),
            spawn("a"),
            spawn("b"),
            text("a1").from_child("a"),
            text("b1").from_child("b"),
            text("a2").from_child("a"),
            AgentEvent::from(ToolCall::new("t", "first")).from_child("a"),
            AgentEvent::from(ToolCall::new("t", "second")).from_child("b"),
            AgentEvent::from(ToolCallUpdate::new("t", done)).from_child("a"),
            spawn("c").from_child("b"),
            AgentEvent::from(Usage::new(1, 2)).from_child("c"),
            end().from_child("c"),
            end().from_child("b"),
            end().from_child("a"),
            text("Done"),
            end(),
            AgentEvent::Prompt(vec!["More".into()]),
            spawn("a"),
            text("a3").from_child("a"),
        ]
    }

    fn outline(turn: &StoredTurn) -> String {
        let entries = turn.entries.iter().map(|entry| match entry {
            TurnEntry::Text(text) => text.clone(),
            TurnEntry::Call(call) => format!("{}={:?}", call.title, call.status),
            TurnEntry::Task(task) => outline(task),
            other => panic!("{other:?}"),
        });
        let (entries, tokens) = (entries.collect::<Vec<_>>(), turn.usage.total_tokens());
        format!(
            "{} {} {tokens} [{}]",
            turn.agent,
            turn.status(),
            entries.join(", ")
        )
    }

    fn turns_of(session_id: &'static str) -> Vec<String> {
        let mut transcript = TranscriptBuilder {
            session_id: session_id.into(),
            agent: session_id.into(),
            root: "root".into(),
            open: Vec::new(),
        };
        let push = |event| transcript.push(event, SystemTime::UNIX_EPOCH);
        let mut turns: Vec<_> = log().into_iter().filter_map(push).collect();
        turns.extend(transcript.finish());
        turns.iter().map(outline).collect()
    }

    #[test]
    fn a_task_is_nested_where_it_was_delegated() {
        let first = "root completed 3 [a completed 0 [a1a2, first=Completed], \
                     b completed 3 [b1, second=Failed, c completed 3 []], Done]";
        assert_eq!(
            turns_of("root"),
            [first, "root running 0 [a running 0 [a3]]"]
        );
    }

    #[test]
    fn a_subagent_has_its_tasks_for_turns() {
        let expected = ["a completed 0 [a1a2, first=Completed]", "a running 0 [a3]"];
        assert_eq!(turns_of("a"), expected);
    }
}
