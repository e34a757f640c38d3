//! Sorts a log, in which agents interleave, into turns with nested tasks.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use acp_schema::{
    ContentBlock, EmbeddedResourceResource, Plan, SessionId, ToolCall, ToolCallId, ToolCallStatus,
};
use event_converter::{AgentEvent, Message, Outcome, Usage};

/// A root's turn, or a subagent's task.
#[derive(Debug)]
pub(in crate::cli) struct StoredTurn {
    pub(in crate::cli) session_id: SessionId,
    pub(in crate::cli) agent: String,
    /// A child's label. A root has none.
    pub(in crate::cli) label: Option<String>,
    /// A task's short description. A root's turn has none.
    pub(in crate::cli) description: Option<String>,
    pub(in crate::cli) prompt: String,
    pub(in crate::cli) started_at: SystemTime,
    /// Up to its end, or to its last event so far.
    pub(in crate::cli) duration: Duration,
    /// `None` while it runs.
    pub(in crate::cli) outcome: Option<Outcome>,
    /// Includes the usage of its tasks.
    pub(in crate::cli) usage: Usage,
    pub(in crate::cli) entries: Vec<TurnEntry>,
    /// The calls that wait for the user.
    pub(in crate::cli) questions: HashSet<ToolCallId>,
    /// The index of the latest entry with each id.
    calls: HashMap<ToolCallId, usize>,
}

#[derive(Debug)]
pub(in crate::cli) enum TurnEntry {
    Text(String),
    Thought(String),
    Notice(String),
    Message(Message),
    Plan(Plan),
    Call(Box<ToolCall>),
    Task(Box<StoredTurn>),
}

/// Builds turns from one session's history, with one turn in memory at a time.
pub(in crate::cli) struct TranscriptBuilder {
    session: SessionId,
    agent: String,
    root: SessionId,
    pub(in crate::cli) unfinished: Option<StoredTurn>,
    /// For each agent at work, the indices of the entries that lead from that turn to its task.
    paths: HashMap<SessionId, Vec<usize>>,
}

impl TranscriptBuilder {
    pub(in crate::cli) fn new(session: &SessionId, agent: &str, root: &SessionId) -> Self {
        Self {
            session: session.clone(),
            agent: agent.to_owned(),
            root: root.clone(),
            unfinished: None,
            paths: HashMap::new(),
        }
    }

    /// Returns the session's turn if this event ends it.
    pub(in crate::cli) fn push(&mut self, event: AgentEvent, at: SystemTime) -> Option<StoredTurn> {
        let (child, event) = event.into_parts();
        let sender = child.unwrap_or_else(|| self.root.clone());
        let (session, agent) = (&self.session.clone(), self.agent.clone());
        let begin = |session_id, agent, description, prompt| StoredTurn {
            session_id,
            agent,
            label: None,
            questions: HashSet::new(),
            description,
            prompt,
            started_at: at,
            duration: Duration::ZERO,
            outcome: None,
            usage: Usage::default(),
            entries: Vec::new(),
            calls: HashMap::new(),
        };
        let turn = self.turn_for(&sender, &event, at);
        let begun = match event {
            AgentEvent::Prompt(blocks) if sender == *session => {
                let prompt = blocks.iter().map(block_text).collect::<Vec<_>>().join("\n");
                begin(sender, agent, None, prompt)
            }
            AgentEvent::SpawnSessionStart(spawn) => {
                let (id, description) = (spawn.child_session_id, Some(spawn.description));
                let task = StoredTurn {
                    label: spawn.label,
                    ..begin(id.clone(), spawn.source_name, description, spawn.prompt)
                };
                if id != *session {
                    let entry = turn?.add_task(task, spawn.tool_call_id);
                    let path = [&self.paths[&sender][..], &[entry]].concat();
                    self.paths.insert(id, path);
                    return None;
                }
                task
            }
            AgentEvent::StreamComplete(outcome) => {
                turn?.end(outcome);
                self.paths.remove(&sender);
                return self.unfinished.take_if(|_| sender == *session);
            }
            event => {
                turn?.record(event);
                return None;
            }
        };
        self.paths = HashMap::from([(session.clone(), Vec::new())]);
        self.unfinished.replace(begun)
    }

    /// The sender's turn or task, with the event counted in its duration and its ancestors' usage.
    fn turn_for(
        &mut self,
        sender: &SessionId,
        event: &AgentEvent,
        at: SystemTime,
    ) -> Option<&mut StoredTurn> {
        let mut turn = self.unfinished.as_mut()?;
        for &index in self.paths.get(sender)? {
            if let AgentEvent::Usage(usage) = event {
                turn.usage.add(usage);
            }
            let TurnEntry::Task(task) = &mut turn.entries[index] else {
                return None;
            };
            turn = task;
        }
        turn.duration = at.duration_since(turn.started_at).unwrap_or_default();
        Some(turn)
    }
}

impl StoredTurn {
    /// A child's label, or the lead's name.
    pub(in crate::cli) fn name(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.agent)
    }

    pub(in crate::cli) fn status(&self) -> &'static str {
        self.outcome.as_ref().map_or("running", Outcome::label)
    }

    /// Adds a task, replacing the tool call that started it. Returns the entry's index.
    fn add_task(&mut self, task: Self, call: Option<ToolCallId>) -> usize {
        let (entries, task) = (&mut self.entries, TurnEntry::Task(Box::new(task)));
        let Some(index) = call.and_then(|call| self.calls.remove(&call)) else {
            entries.push(task);
            return entries.len() - 1;
        };
        entries[index] = task;
        index
    }

    fn record(&mut self, event: AgentEvent) {
        let entries = &mut self.entries;
        match (event, entries.last_mut()) {
            (AgentEvent::Text(more), Some(TurnEntry::Text(text)))
            | (AgentEvent::Thought(more), Some(TurnEntry::Thought(text))) => text.push_str(&more),
            (AgentEvent::Text(text), _) => entries.push(TurnEntry::Text(text)),
            (AgentEvent::Thought(text), _) => entries.push(TurnEntry::Thought(text)),
            (AgentEvent::Notice(text), _) => entries.push(TurnEntry::Notice(text)),
            (AgentEvent::Message(message), _) => entries.push(TurnEntry::Message(message)),
            (AgentEvent::PermissionAsked(call), _) => drop(self.questions.insert(call)),
            (AgentEvent::PermissionAnswered(call), _) => drop(self.questions.remove(&call)),
            (AgentEvent::Plan(plan), _) => entries.push(TurnEntry::Plan(plan)),
            (AgentEvent::Usage(usage), _) => self.usage.add(&usage),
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

    /// Also fails the calls that are still open.
    fn end(&mut self, outcome: Outcome) {
        self.outcome = Some(outcome);
        for entry in &mut self.entries {
            if let TurnEntry::Call(call) = entry
                && call.status != ToolCallStatus::Completed
            {
                call.status = ToolCallStatus::Failed;
            }
        }
    }
}

/// A block's text, or a note of what was attached.
pub(in crate::cli) fn block_text(block: &ContentBlock) -> String {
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
        let (session, root) = (session_id.into(), "root".into());
        let mut transcript = TranscriptBuilder::new(&session, session_id, &root);
        let push = |event| transcript.push(event, SystemTime::UNIX_EPOCH);
        let mut turns: Vec<_> = log().into_iter().filter_map(push).collect();
        turns.extend(transcript.unfinished);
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
