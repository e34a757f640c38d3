//! Picks an agent's answer out of its events.

use event_converter::{AgentEvent, Outcome};

/// How a turn or a task went.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// After a success, what the agent said after its last tool call, which may
    /// be nothing. Otherwise, the last thing that it said.
    pub text: String,
}

/// The agent's latest stretch of text.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    text: String,
    /// Whether the agent has gone on to something else since.
    superseded: bool,
}

impl Answer {
    pub(crate) fn follow(&mut self, event: &AgentEvent) {
        match event {
            AgentEvent::Text(text) if self.superseded => {
                self.text.clone_from(text);
                self.superseded = false;
            }
            AgentEvent::Text(text) => self.text.push_str(text),
            AgentEvent::ToolCallStart(_) | AgentEvent::SpawnSessionStart(_) => {
                self.superseded = true;
            }
            _ => {}
        }
    }

    pub(crate) fn into_report(mut self, outcome: Outcome) -> Report {
        if outcome == Outcome::Completed && self.superseded {
            self.text.clear();
        }
        let text = self.text;
        Report { outcome, text }
    }
}
