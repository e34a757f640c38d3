//! Short names for events, and one way to run them.

use std::time::Duration;

use acp_schema::{
    ClientCapabilities, Cost, Diff, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus,
    SubagentCapabilities, ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use event_converter::{
    AgentEvent, Anomaly, Converter, DisplayMode, Outcome, Output, SpawnSessionStart, Usage,
};
use serde_json::{Value, json};

pub(crate) const ROOT: &str = "root";

pub(crate) const MODES: [DisplayMode; 5] = [
    DisplayMode::Legacy,
    DisplayMode::Inline,
    DisplayMode::ToolBox,
    DisplayMode::Zed,
    DisplayMode::Native,
];

pub(crate) fn by(speaker: &str, event: AgentEvent) -> AgentEvent {
    if speaker == ROOT {
        event
    } else {
        event.from_child(speaker.to_owned())
    }
}

pub(crate) fn task(child: &str, agent: &str) -> SpawnSessionStart {
    SpawnSessionStart::new(
        child.to_owned(),
        agent,
        format!("job {child}"),
        format!("Do {child}"),
    )
}

pub(crate) fn spawned(parent: &str, child: &str, agent: &str) -> AgentEvent {
    by(parent, AgentEvent::SpawnSessionStart(task(child, agent)))
}

pub(crate) fn said(speaker: &str, text: &str) -> AgentEvent {
    by(speaker, AgentEvent::Text(text.to_owned()))
}

pub(crate) fn thought(speaker: &str, text: &str) -> AgentEvent {
    by(speaker, AgentEvent::Thought(text.to_owned()))
}

pub(crate) fn prompted() -> AgentEvent {
    AgentEvent::Prompt(vec!["Go".into()])
}

pub(crate) fn planned(speaker: &str, step: &str) -> AgentEvent {
    let entry = PlanEntry::new(step, PlanEntryPriority::High, PlanEntryStatus::Pending);
    by(speaker, AgentEvent::Plan(Plan::new(vec![entry])))
}

/// One model call, whose `tokens` are then all of a context of 1000.
pub(crate) fn used(speaker: &str, tokens: u64, dollars: f64) -> AgentEvent {
    let mut usage = Usage::new(tokens, 0);
    usage.cost = Some(Cost::new(dollars, "USD"));
    usage.context = Some((tokens, 1000));
    by(speaker, usage.into())
}

pub(crate) fn reading(speaker: &str, id: &str) -> AgentEvent {
    let call = ToolCall::new(id.to_owned(), "Read a.rs").kind(ToolKind::Read);
    by(speaker, call.into())
}

pub(crate) fn editing(speaker: &str, id: &str) -> AgentEvent {
    let diff = Diff::new("/w/a.rs", "new").old_text("old".to_owned());
    let call = ToolCall::new(id.to_owned(), "Edit a.rs").kind(ToolKind::Edit);
    by(speaker, call.content(vec![diff.into()]).into())
}

pub(crate) fn asked(speaker: &str, id: &str) -> AgentEvent {
    by(speaker, AgentEvent::PermissionAsked(id.to_owned().into()))
}

pub(crate) fn answered(speaker: &str, id: &str) -> AgentEvent {
    by(
        speaker,
        AgentEvent::PermissionAnswered(id.to_owned().into()),
    )
}

pub(crate) fn changed(speaker: &str, id: &str, fields: ToolCallUpdateFields) -> AgentEvent {
    by(speaker, ToolCallUpdate::new(id.to_owned(), fields).into())
}

pub(crate) fn call_done(speaker: &str, id: &str) -> AgentEvent {
    changed(
        speaker,
        id,
        ToolCallUpdateFields::new().status(ToolCallStatus::Completed),
    )
}

pub(crate) fn ended(speaker: &str, outcome: Outcome) -> AgentEvent {
    by(speaker, AgentEvent::StreamComplete(outcome))
}

pub(crate) fn done(speaker: &str) -> AgentEvent {
    ended(speaker, Outcome::Completed)
}

/// A turn with a child that reads and edits, a nested child, and a sibling that fails.
pub(crate) fn full_turn() -> Vec<AgentEvent> {
    vec![
        said(ROOT, "I will delegate."),
        spawned(ROOT, "c1", "worker"),
        spawned(ROOT, "c2", "explorer"),
        thought("c1", "Read first."),
        reading("c1", "call_0"),
        said("c2", "Half an ans"),
        call_done("c1", "call_0"),
        editing("c1", "call_0"),
        asked("c1", "call_0"),
        answered("c1", "call_0"),
        call_done("c1", "call_0"),
        ended("c2", Outcome::Failed("the stream broke".into())),
        spawned("c1", "g1", "explorer"),
        said("g1", "Looks right."),
        done("g1"),
        said("c1", "Edited "),
        said("c1", "a.rs."),
        done("c1"),
        said(ROOT, "Done."),
        done(ROOT),
    ]
}

/// A converter, with all that it has put out.
pub(crate) struct Run {
    pub(crate) converter: Converter,
    pub(crate) now: Duration,
    /// The `params` of each `session/update`.
    pub(crate) wire: Vec<Value>,
    pub(crate) anomalies: Vec<Anomaly>,
}

impl Run {
    /// For a client with just the capability that the mode needs.
    pub(crate) fn new(mode: DisplayMode) -> Self {
        let subagents = (mode == DisplayMode::Native).then(SubagentCapabilities::new);
        Self::for_client(mode, &ClientCapabilities::new().subagents(subagents))
    }

    pub(crate) fn for_client(mode: DisplayMode, client: &ClientCapabilities) -> Self {
        Self {
            converter: Converter::new(ROOT, mode, client),
            now: Duration::ZERO,
            wire: Vec::new(),
            anomalies: Vec::new(),
        }
    }

    /// Plays the events a second apart, so that nothing is held back.
    pub(crate) fn play(mut self, events: impl IntoIterator<Item = AgentEvent>) -> Self {
        for event in events {
            self.push_after(Duration::from_secs(1), event);
        }
        self
    }

    pub(crate) fn replay(mut self, events: impl IntoIterator<Item = AgentEvent>) -> Self {
        for event in events {
            self.apply(|converter| converter.replay(event));
        }
        self
    }

    pub(crate) fn push_after(&mut self, delay: Duration, event: AgentEvent) {
        self.now += delay;
        let now = self.now;
        self.apply(|converter| converter.push(event, now));
    }

    pub(crate) fn apply(&mut self, act: impl FnOnce(&mut Converter) -> Vec<Output>) {
        for output in act(&mut self.converter) {
            match output {
                Output::Notify(notification) => self.wire.push(json!(notification)),
                Output::Anomaly(anomaly) => self.anomalies.push(anomaly),
                other => panic!("unexpected {other:?}"),
            }
        }
    }

    /// The updates of one kind, in any session.
    pub(crate) fn updates(&self, kind: &str) -> Vec<&Value> {
        let updates = self.wire.iter().map(|params| &params["update"]);
        updates
            .filter(|update| update["sessionUpdate"] == kind)
            .collect()
    }

    pub(crate) fn last_update(&self) -> &Value {
        &self.wire.last().unwrap()["update"]
    }

    /// The root's message, as a client that joins its chunks has it.
    pub(crate) fn message(&self) -> String {
        let chunks = self.updates("agent_message_chunk").into_iter();
        chunks
            .map(|chunk| chunk["content"]["text"].as_str().unwrap())
            .collect()
    }
}

pub(crate) fn play(mode: DisplayMode, events: impl IntoIterator<Item = AgentEvent>) -> Run {
    Run::new(mode).play(events)
}

/// Compares the JSON-RPC messages, one a line as on the wire, with a snapshot.
pub(crate) fn check(name: &str, run: &Run) {
    assert_eq!(run.anomalies, []);
    let message = |params| json!({"jsonrpc": "2.0", "method": "session/update", "params": params});
    let lines: Vec<_> = run
        .wire
        .iter()
        .map(|params| message(params).to_string())
        .collect();
    check_text(name, &lines.join("\n"));
}

pub(crate) fn check_text(name: &str, text: &str) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}
