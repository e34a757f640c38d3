//! Picks an agent's answer out of its events.

use event_converter::{AgentEvent, Outcome, SERVER_CALL_PREFIX, Sender, TaskSummary};

const MAX_BYTES: usize = 1024 * 1024;

/// Last words of this length or more are an answer by themselves.
const FULL_ANSWER_BYTES: usize = 400;
/// Earlier text that is shorter than this only announces a call.
const MIN_REPORT_BYTES: usize = 100;

/// How a turn or a task went.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// After a success, what the agent said after its last tool call, which may be nothing.
    /// Otherwise, the last thing that it said. If that is brief and the agent wrote a much longer
    /// text earlier, that text comes first. Past 1 MiB, the middle of a text is left out.
    pub text: String,
    /// Apart from `told`, empty unless the task [wanted a summary](crate::Task::wants_summary).
    pub summary: TaskSummary,
}

impl Report {
    /// Whether a cancel or the death of its process cut the work short.
    pub fn was_stopped(&self) -> bool {
        matches!(self.outcome, Outcome::Cancelled | Outcome::Interrupted)
    }
}

/// The agent's latest stretch of text.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    text: String,
    /// The latest earlier stretch that may be the real answer.
    earlier: String,
    /// Whether more text would start a new stretch.
    has_ended: bool,
    /// Whether the agent has gone on with its work since. Ticking off a plan is not work.
    superseded: bool,
    pub(crate) summary: TaskSummary,
}

impl Answer {
    pub(crate) fn follow(&mut self, event: &AgentEvent) {
        match event {
            AgentEvent::Text(text) => {
                if self.has_ended {
                    self.start_stretch();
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
            AgentEvent::ToolCallStart(call)
                if call.tool_call_id.0.starts_with(SERVER_CALL_PREFIX) =>
            {
                self.has_ended = true;
            }
            AgentEvent::Message(message) => {
                self.has_ended = true;
                (self.summary.told)
                    .extend((message.from != Sender::Parent).then(|| message.text()));
            }
            AgentEvent::TaskSummary(summary) => self.summary = (**summary).clone(),
            AgentEvent::ToolCallStart(_) | AgentEvent::SpawnSessionStart(_) => {
                (self.has_ended, self.superseded) = (true, true);
            }
            _ => {}
        }
    }

    fn start_stretch(&mut self) {
        let text = std::mem::take(&mut self.text);
        if text.len() >= MIN_REPORT_BYTES && !self.is_afterword(&text) {
            self.earlier = text;
        }
        (self.has_ended, self.superseded) = (false, false);
    }

    /// Whether `text` is only a remark, such as "Done.", after the earlier stretch.
    fn is_afterword(&self, text: &str) -> bool {
        text.len() < FULL_ANSWER_BYTES && text.len() * 3 < self.earlier.len()
    }

    pub(crate) fn into_report(mut self, outcome: Outcome) -> Report {
        if outcome == Outcome::Completed && self.superseded {
            self.start_stretch();
        }
        let text = match self.is_afterword(&self.text) {
            true => format!("{}\n\n{}", self.earlier.trim_end(), self.text),
            false => self.text,
        };
        Report {
            outcome,
            text,
            summary: self.summary,
        }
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
    fn a_report_before_the_last_calls_is_kept_unless_a_real_answer_follows() {
        let (report, full) = ("finding ".repeat(90) + "end", "answer ".repeat(60));
        for (stretches, expected) in [
            (vec![&*report, ""], report.clone()),
            (
                vec![&report, "Tidying up.", "Done."],
                format!("{report}\n\nDone."),
            ),
            (vec![&report, &full], full.trim_end().to_owned()),
            (vec!["Let me look.", "Yes."], "Yes.".to_owned()),
        ] {
            let call = AgentEvent::from(acp_schema::ToolCall::new("id", "Read"));
            let events =
                (stretches.iter()).flat_map(|it| [call.clone(), AgentEvent::Text((*it).into())]);
            assert_eq!(answer_after(&Vec::from_iter(events)).trim_end(), expected);
        }
    }

    #[test]
    fn an_endless_answer_keeps_its_start_and_its_end() {
        let pieces = ["START".to_owned(), "é".repeat(MAX_BYTES), "END".to_owned()];
        let text = answer_after(&pieces.map(AgentEvent::Text));
        assert!(text.starts_with("START") && text.ends_with("END") && text.len() <= MAX_BYTES);
    }
}
