//! Events and notes that are not yet written.

use std::collections::HashMap;
use std::io;
use std::time::SystemTime;

use acp_schema::SessionId;
use event_converter::AgentEvent;
use serde::Serialize;

/// What an entry costs beyond its text.
const ENTRY_BYTES: usize = size_of::<Entry>();

#[derive(Debug, Default)]
pub(crate) struct Batch {
    entries: Vec<Entry>,
    /// For each session, the entry that its next piece of text may join. Any other
    /// event ends them all, so text moves only past the text of other speakers.
    open_text: HashMap<SessionId, usize>,
    bytes: usize,
    latest: Option<SystemTime>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) session: SessionId,
    pub(crate) at: SystemTime,
    pub(crate) record: Record,
}

#[derive(Debug)]
pub(crate) enum Record {
    /// Bare: the entry says whose it is.
    Event(AgentEvent),
    Note(Note),
}

#[derive(Debug)]
pub(crate) struct Note {
    pub(crate) topic: String,
    pub(crate) restarts: bool,
    pub(crate) json: String,
}

impl Note {
    /// `None`, with a line in the log, if `body` cannot be written as JSON.
    pub(crate) fn new(topic: &str, body: &impl Serialize, restarts: bool) -> Option<Self> {
        let json = serde_json::to_string(body)
            .inspect_err(|error| tracing::error!("a note on `{topic}` is not JSON: {error}"));
        Some(Self {
            topic: topic.to_owned(),
            restarts,
            json: json.ok()?,
        })
    }
}

impl Batch {
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// When the last event was added.
    pub(crate) fn latest(&self) -> Option<SystemTime> {
        self.latest
    }

    pub(crate) fn add_event(&mut self, session: &SessionId, event: &AgentEvent) {
        use AgentEvent::{Text, Thought};
        self.latest = Some(SystemTime::now());
        let (Text(text) | Thought(text)) = event else {
            self.open_text.clear();
            return self.push(session, Record::Event(event.clone()), json_size(event));
        };
        let open = self.open_text.get(session);
        match (open.map(|&index| &mut self.entries[index].record), event) {
            (Some(Record::Event(Text(so_far))), Text(_))
            | (Some(Record::Event(Thought(so_far))), Thought(_)) => {
                so_far.push_str(text);
                self.bytes += text.len();
            }
            _ => {
                self.open_text.insert(session.clone(), self.entries.len());
                self.push(session, Record::Event(event.clone()), text.len());
            }
        }
    }

    pub(crate) fn add_note(&mut self, session: &SessionId, note: Note) {
        let bytes = note.json.len();
        self.push(session, Record::Note(note), bytes);
    }

    /// Puts back a batch that could not be written, ahead of what has come since.
    pub(crate) fn put_back(&mut self, earlier: Self) {
        let later = std::mem::replace(self, earlier);
        self.open_text.clear();
        self.entries.extend(later.entries);
        self.bytes += later.bytes;
        self.latest = later.latest.or(self.latest);
    }

    fn push(&mut self, session: &SessionId, record: Record, bytes: usize) {
        self.bytes += ENTRY_BYTES + bytes;
        self.entries.push(Entry {
            session: session.clone(),
            at: SystemTime::now(),
            record,
        });
    }
}

pub(crate) fn json_size(value: &impl Serialize) -> usize {
    let mut size = ByteCount(0);
    let _ = serde_json::to_writer(&mut size, value);
    size.0
}

struct ByteCount(usize);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
