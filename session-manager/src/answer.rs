//! Picks an agent's answer out of its events.

use event_converter::{AgentEvent, Outcome};

const MAX_BYTES: usize = 1024 * 1024;

/// How a turn or a task went.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// After a success, what the agent said after its last tool call, which may
    /// be nothing. Otherwise, the last thing that it said. Past 1 MiB, its middle is left out.
    pub text: String,
}

/// The agent's latest stretch of text.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    text: String,
    /// Whether more text would start a new stretch.
    has_ended: bool,
    /// Whether the agent has gone on with its work since. Ticking off a plan is not work.
    superseded: bool,
}

impl Answer {
    pub(crate) fn follow(&mut self, event: &AgentEvent) {
        match event {
            AgentEvent::Text(text) => {
                if self.has_ended {
                    *self = Self::default();
                }
                self.text.push_str(text);
                if self.text.len() > MAX_BYTES {
                    let head = self.text.floor_char_boundary(MAX_BYTES / 4);
                    let tail = self
                        .text
                        .ceil_char_boundary(self.text.len() - MAX_BYTES / 4);
                    self.text.replace_range(head..tail, "\n…\n");
                }
            }
            AgentEvent::Plan(_) => self.has_ended = true,
            AgentEvent::ToolCallStart(_) | AgentEvent::SpawnSessionStart(_) => {
                (self.has_ended, self.superseded) = (true, true);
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

#[cfg(test)]
mod tests {
    use acp_schema::Plan;

    use super::*;

    fn answer_after(events: &[AgentEvent]) -> String {
        let mut answer = Answer::default();
        events.iter().for_each(|event| answer.follow(event));
        answer.into_report(Outcome::Completed).text
    }

    #[test]
    fn a_plan_parts_two_texts_but_drops_no_answer() {
        let say = |text: &str| AgentEvent::Text(text.to_owned());
        let plan = AgentEvent::Plan(Plan::new(Vec::new()));
        assert_eq!(
            answer_after(&[say("First"), plan.clone(), say("Last")]),
            "Last"
        );
        assert_eq!(answer_after(&[say("Only"), plan]), "Only");
    }

    #[test]
    fn an_endless_answer_keeps_its_start_and_its_end() {
        let pieces = ["START".to_owned(), "é".repeat(MAX_BYTES), "END".to_owned()];
        let text = answer_after(&pieces.map(AgentEvent::Text));
        assert!(text.starts_with("START") && text.ends_with("END") && text.len() <= MAX_BYTES);
    }
}
