//! Sorts a log, in which agents interleave, into turns with each task in one piece.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use acp_schema::{
    ContentBlock, EmbeddedResourceResource, Plan, SessionId, ToolCall, ToolCallId, ToolCallStatus,
};
use event_converter::{AgentEvent, Outcome, Usage};
use session_manager::StoredSession;

/// A root's turn, or a subagent's task.
#[derive(Debug, Clone)]
pub(super) struct Turn {
    pub(super) session_id: SessionId,
    pub(super) agent: String,
    /// A task's few words. A root's turn has none.
    pub(super) description: Option<String>,
    pub(super) prompt: String,
    pub(super) started_at: SystemTime,
    /// Up to its end, or to its last event so far.
    pub(super) duration: Duration,
    /// `None` while it runs.
    pub(super) outcome: Option<Outcome>,
    /// With that of its tasks.
    pub(super) usage: Usage,
    pub(super) entries: Vec<Entry>,
}

#[derive(Debug, Clone)]
pub(super) enum Entry {
    Text(String),
    Thought(String),
    Notice(String),
    Plan(Plan),
    Call(Box<ToolCall>),
    Task(Box<Turn>),
}

/// Takes one session's history. It holds one turn at a time.
pub(super) struct Transcript {
    subject: SessionId,
    agent: String,
    root: SessionId,
    /// The subject's turn, then the tasks under it that have not ended, each after its parent.
    open: Vec<Open>,
}

struct Open {
    turn: Turn,
    /// The parent, and the entry of its turn that this task is.
    place: Option<(SessionId, usize)>,
    /// The latest entry with each id.
    calls: HashMap<ToolCallId, usize>,
}

impl Turn {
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

impl Transcript {
    pub(super) fn of(session: &StoredSession) -> Self {
        Self {
            subject: session.id.clone(),
            agent: session.setup.agent.clone(),
            root: session.root_id.clone(),
            open: Vec::new(),
        }
    }

    /// Gives the subject's turn that this event ends, if it ends one.
    pub(super) fn push(&mut self, event: AgentEvent, at: SystemTime) -> Option<Turn> {
        let (child, event) = event.into_parts();
        let speaker = child.unwrap_or_else(|| self.root.clone());
        let index = self.position(&speaker);
        if let Some(open) = index.map(|index| &mut self.open[index]) {
            open.turn.duration = at.duration_since(open.turn.started_at).unwrap_or_default();
        }
        match event {
            AgentEvent::Prompt(blocks) if speaker == self.subject => {
                let prompt = blocks.iter().map(block_text).collect::<Vec<_>>().join("\n");
                self.begin(Turn::new(speaker, self.agent.clone(), prompt, at))
            }
            AgentEvent::SpawnSessionStart(spawn) => {
                let mut task =
                    Turn::new(spawn.child_session_id, spawn.source_name, spawn.prompt, at);
                task.description = Some(spawn.description);
                if self.position(&task.session_id).is_some() {
                    return None;
                }
                if task.session_id == self.subject {
                    return self.begin(task);
                }
                let entry = self.open[index?].add_task(task.clone(), spawn.tool_call_id);
                self.open.push(Open::new(task, Some((speaker, entry))));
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

    /// Gives the turn that is open, as far as it has come.
    pub(super) fn finish(&mut self) -> Option<Turn> {
        (0..self.open.len())
            .rev()
            .find_map(|index| self.close(index))
    }

    fn begin(&mut self, turn: Turn) -> Option<Turn> {
        let unended = self.finish();
        self.open.push(Open::new(turn, None));
        unended
    }

    /// Puts a task in its place, or gives back a turn that has none.
    fn close(&mut self, index: usize) -> Option<Turn> {
        let Open {
            mut turn, place, ..
        } = self.open.remove(index);
        if turn.outcome.is_some() {
            turn.entries.iter_mut().for_each(Entry::fail_if_open);
        }
        let Some((parent, entry)) = place else {
            return Some(turn);
        };
        let parent = self.position(&parent)?;
        let parent = &mut self.open[parent].turn;
        parent.usage.add(&turn.usage);
        *parent.entries.get_mut(entry)? = Entry::Task(Box::new(turn));
        None
    }

    fn position(&self, session: &SessionId) -> Option<usize> {
        (self.open.iter()).position(|open| open.turn.session_id == *session)
    }
}

impl Open {
    fn new(turn: Turn, place: Option<(SessionId, usize)>) -> Self {
        let calls = HashMap::new();
        Self { turn, place, calls }
    }

    /// Gives the task's entry, which is that of the call that stands for it, if one does.
    fn add_task(&mut self, task: Turn, call: Option<ToolCallId>) -> usize {
        let (entries, task) = (&mut self.turn.entries, Entry::Task(Box::new(task)));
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
            (AgentEvent::Text(more), Some(Entry::Text(text)))
            | (AgentEvent::Thought(more), Some(Entry::Thought(text))) => text.push_str(&more),
            (AgentEvent::Text(text), _) => entries.push(Entry::Text(text)),
            (AgentEvent::Thought(text), _) => entries.push(Entry::Thought(text)),
            (AgentEvent::Notice(text), _) => entries.push(Entry::Notice(text)),
            (AgentEvent::Plan(plan), _) => entries.push(Entry::Plan(plan)),
            (AgentEvent::Usage(usage), _) => self.turn.usage.add(&usage),
            (AgentEvent::ToolCallStart(call), _) => {
                self.calls.insert(call.tool_call_id.clone(), entries.len());
                entries.push(Entry::Call(call));
            }
            (AgentEvent::ToolCallProgress(update), _) => {
                if let Some(&index) = self.calls.get(&update.tool_call_id)
                    && let Entry::Call(call) = &mut entries[index]
                {
                    call.update(update.fields);
                }
            }
            _ => {}
        }
    }
}

impl Entry {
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

    fn outline(turn: &Turn) -> String {
        let entries = turn.entries.iter().map(|entry| match entry {
            Entry::Text(text) => text.clone(),
            Entry::Call(call) => format!("{}={:?}", call.title, call.status),
            Entry::Task(task) => outline(task),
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

    fn turns_of(subject: &'static str) -> Vec<String> {
        let mut transcript = Transcript {
            subject: subject.into(),
            agent: subject.into(),
            root: "root".into(),
            open: Vec::new(),
        };
        let push = |event| transcript.push(event, SystemTime::UNIX_EPOCH);
        let mut turns: Vec<_> = log().into_iter().filter_map(push).collect();
        turns.extend(transcript.finish());
        turns.iter().map(outline).collect()
    }

    #[test]
    fn each_task_is_in_one_piece_where_it_was_given() {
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
