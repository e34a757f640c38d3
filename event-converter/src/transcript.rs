//! The end of a child's transcript, as Markdown for its card.

use std::collections::VecDeque;

use acp_schema::ToolCallStatus;

use crate::growing::GrowingText;
use crate::markdown::{TAIL_BYTES, closed, one_line, tail};
use crate::stage::{AgentKey, Voice};

/// Keeps the text in progress whole, since it may be the answer, and of the
/// rest only as much as a card shows.
#[derive(Debug, Clone, Default)]
pub(crate) struct Transcript {
    earlier: VecDeque<Entry>,
    current: Option<(Voice, GrowingText)>,
    /// How many of `earlier` came after `current`, which is then complete.
    later: usize,
    /// The latest plan, which stays at the top.
    pub(crate) plan: String,
}

#[derive(Debug, Clone)]
struct Entry {
    /// What a list item follows. A block of text has none.
    subject: Option<Subject>,
    markdown: String,
}

/// Something whose line changes as it goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    Call { serial: u64 },
    Task { child: AgentKey, round: u32 },
}

impl Transcript {
    pub(crate) fn say(&mut self, voice: Voice, text: &str) {
        match &mut self.current {
            Some((current, so_far)) if *current == voice && self.later == 0 => so_far.push(text),
            _ => {
                self.end_text();
                self.current = Some((voice, GrowingText::new(text)));
            }
        }
    }

    pub(crate) fn add_line(&mut self, subject: Subject, status: ToolCallStatus, title: &str) {
        self.end_text();
        self.push(Some(subject), list_item(status, title));
    }

    /// As [`Self::add_line`], but the text before the line can still be the answer.
    pub(crate) fn add_aside(&mut self, subject: Subject, status: ToolCallStatus, title: &str) {
        self.later += usize::from(self.current.is_some());
        self.push(Some(subject), list_item(status, title));
    }

    /// Rewrites the line of `subject`, unless it has scrolled out.
    pub(crate) fn update_line(&mut self, subject: Subject, status: ToolCallStatus, title: &str) {
        let mut entries = self.earlier.iter_mut().rev();
        if let Some(entry) = entries.find(|entry| entry.subject == Some(subject)) {
            entry.markdown = list_item(status, title);
        }
    }

    /// Takes out the message that the transcript ends with.
    pub(crate) fn take_answer(&mut self) -> Option<String> {
        let answer = self.current.take_if(|(voice, _)| *voice == Voice::Message);
        answer.map(|(_, text)| text.into_string())
    }

    /// The plan and the end of the transcript, in at most [`TAIL_BYTES`].
    pub(crate) fn tail(&self) -> String {
        let current = self.current.as_ref().map(|(voice, text)| Entry {
            subject: None,
            markdown: block(*voice, text),
        });
        let mut whole = String::new();
        let mut in_list = false;
        for entry in self.earlier.iter().chain(&current) {
            let is_item = entry.subject.is_some();
            if !whole.is_empty() {
                whole.push_str(if in_list && is_item { "\n" } else { "\n\n" });
            }
            whole.push_str(&entry.markdown);
            in_list = is_item;
        }
        if self.plan.is_empty() {
            return tail(&whole, TAIL_BYTES);
        }
        let plan = format!("{}\n\n", tail(&self.plan, TAIL_BYTES / 4));
        let rest = tail(&whole, TAIL_BYTES - plan.len());
        plan + &rest
    }

    fn end_text(&mut self) {
        let current = self.current.take();
        let first_later = self
            .earlier
            .len()
            .saturating_sub(std::mem::take(&mut self.later));
        let later = self.earlier.split_off(first_later);
        if let Some((voice, text)) = current.filter(|(_, text)| !text.tail().trim().is_empty()) {
            self.push(None, block(voice, &text));
        }
        self.earlier.extend(later);
    }

    fn push(&mut self, subject: Option<Subject>, markdown: String) {
        self.earlier.push_back(Entry { subject, markdown });
        let mut kept = 0;
        let oldest_shown = self.earlier.iter().rposition(|entry| {
            kept += entry.markdown.len();
            kept > TAIL_BYTES
        });
        self.earlier.drain(..oldest_shown.unwrap_or(0));
    }
}

fn block(voice: Voice, text: &GrowingText) -> String {
    let text = closed(text.tail().trim_end().to_owned());
    match voice {
        Voice::Message => text,
        Voice::Thought => {
            let text = text.trim_start().replace("\r\n", "\n");
            format!("> {}", text.replace(['\n', '\r'], "\n> "))
        }
    }
}

fn list_item(status: ToolCallStatus, title: &str) -> String {
    let mark = match status {
        ToolCallStatus::Completed => '✓',
        ToolCallStatus::Failed => '✗',
        _ => '…',
    };
    format!("- {mark} {}", one_line(title))
}
