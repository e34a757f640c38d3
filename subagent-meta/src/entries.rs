//! Counting a thread's entries as Zed does.

use std::collections::HashSet;

use acp_schema::{MessageId, SessionUpdate, ToolCallId};

/// The number of entries that Zed makes of a session's updates. The indices in
/// a [`SubagentSessionInfo`](crate::SubagentSessionInfo) refer to these entries.
///
/// ```
/// use acp_schema::{ContentChunk, SessionUpdate};
/// use subagent_meta::EntryCounter;
///
/// let mut entries = EntryCounter::default();
/// entries.record(&SessionUpdate::UserMessageChunk(ContentChunk::new("Look".into())));
/// entries.record(&SessionUpdate::AgentThoughtChunk(ContentChunk::new("Hm.".into())));
/// entries.record(&SessionUpdate::AgentMessageChunk(ContentChunk::new("Done.".into())));
///
/// assert_eq!((entries.count(), entries.last_index()), (2, Some(1)));
/// ```
#[derive(Debug, Clone, Default)]
pub struct EntryCounter {
    count: usize,
    last: LastEntry,
    tool_calls: HashSet<ToolCallId>,
}

#[derive(Debug, Clone, Default)]
enum LastEntry {
    User(Option<MessageId>),
    Agent,
    #[default]
    Other,
}

impl EntryCounter {
    /// The number of entries so far, which is the index of the next.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The index of the last entry; `None` in an empty thread.
    pub fn last_index(&self) -> Option<usize> {
        self.count.checked_sub(1)
    }

    /// Takes in an update that was sent to the session.
    pub fn record(&mut self, update: &SessionUpdate) {
        match update {
            SessionUpdate::UserMessageChunk(chunk) => match (&mut self.last, &chunk.message_id) {
                (LastEntry::User(Some(last)), Some(id)) if last != id => {
                    self.add(LastEntry::User(Some(id.clone())));
                }
                (LastEntry::User(last @ None), id) => last.clone_from(id),
                (LastEntry::User(_), _) => {}
                (_, id) => self.add(LastEntry::User(id.clone())),
            },
            SessionUpdate::AgentMessageChunk(_) | SessionUpdate::AgentThoughtChunk(_)
                if !matches!(self.last, LastEntry::Agent) =>
            {
                self.add(LastEntry::Agent);
            }
            SessionUpdate::ToolCall(call) => self.record_tool_call(&call.tool_call_id),
            // For an id that it does not know, Zed adds a "Tool call not found" row.
            SessionUpdate::ToolCallUpdate(update) => self.record_tool_call(&update.tool_call_id),
            _ => {}
        }
    }

    /// Takes in a mention of a tool call outside an update, as in a permission request.
    pub fn record_tool_call(&mut self, id: &ToolCallId) {
        if self.tool_calls.insert(id.clone()) {
            self.add(LastEntry::Other);
        }
    }

    /// Frees the ids seen so far and keeps the count. Call it when none of them will come again.
    pub fn forget_tool_calls(&mut self) {
        self.tool_calls = HashSet::new();
    }

    fn add(&mut self, entry: LastEntry) {
        self.count += 1;
        self.last = entry;
    }
}

#[cfg(test)]
mod phase_3 {
    use serde_json::json;

    use super::*;

    /// Each word is an update: a kind, and after a colon its id.
    fn count(words: &str) -> usize {
        let mut entries = EntryCounter::default();
        for word in words.split_whitespace() {
            let (kind, id) = word
                .split_once(':')
                .map_or((word, None), |(k, id)| (k, Some(id)));
            let chunk = |kind| json!({"sessionUpdate": kind, "messageId": id, "content": {"type": "text", "text": "x"}});
            let update = match kind {
                "user" => chunk("user_message_chunk"),
                "text" => chunk("agent_message_chunk"),
                "thought" => chunk("agent_thought_chunk"),
                "call" => json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": "x"}),
                "update" => json!({"sessionUpdate": "tool_call_update", "toolCallId": id}),
                _ => json!({"sessionUpdate": "plan", "entries": []}),
            };
            entries.record(&serde_json::from_value(update).unwrap());
        }
        assert_eq!(
            entries.last_index().map_or(0, |last| last + 1),
            entries.count()
        );
        entries.count()
    }

    #[test]
    fn updates_make_entries_by_zeds_rules() {
        for (words, entries) in [
            ("", 0),
            ("text:a thought:b text:c", 1),
            ("user user:a user user:a", 1),
            ("user user:a user:b", 2),
            ("user text user", 3),
            ("text call:a text", 3),
            ("call:a text update:a call:a text", 2),
            ("update:unknown update:unknown", 1),
            ("text plan text", 1),
        ] {
            assert_eq!(count(words), entries, "{words}");
        }
    }
}
