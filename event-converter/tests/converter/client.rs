//! A client that builds its threads from the wire by Zed's rules, with none of the product's code.

use std::collections::BTreeMap;

use serde_json::Value;

#[derive(Debug, Default)]
pub(crate) struct Client {
    pub(crate) threads: BTreeMap<String, Vec<Entry>>,
    /// For each native child, every state that it was given.
    pub(crate) states: BTreeMap<String, Vec<String>>,
    /// The latest plan, usage and title, by session and kind of update.
    pub(crate) latest: BTreeMap<(String, String), Value>,
    /// The rows that were ended as running elsewhere, and so may change again.
    pub(crate) suspended: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Entry {
    User {
        id: Value,
        text: String,
    },
    Agent {
        text: String,
        kind: Value,
    },
    /// Every field of the call, as last sent.
    Row(Value),
    /// A `session_message`.
    Message(Value),
}

pub(crate) fn has_ended(row: &Value) -> bool {
    row["status"] == "completed" || row["status"] == "failed"
}

impl Client {
    pub(crate) fn after(wire: &[Value]) -> Self {
        let mut client = Self::default();
        wire.iter().for_each(|params| client.receive(params));
        client
    }

    /// Panics on a row that starts twice, changes before its start or changes after its end.
    pub(crate) fn receive(&mut self, params: &Value) {
        let update = &params["update"];
        let session = params["sessionId"].as_str().unwrap();
        let thread = self.threads.entry(session.to_owned()).or_default();
        let chunk = update["content"]["text"].as_str().unwrap_or_default();
        let same_call = |entry: &Entry| matches!(entry, Entry::Row(row) if row["toolCallId"] == update["toolCallId"]);
        match update["sessionUpdate"].as_str().unwrap() {
            "user_message_chunk" => match thread.last_mut() {
                Some(Entry::User { id, text }) if *id == update["messageId"] => {
                    text.push_str(chunk)
                }
                _ => thread.push(Entry::User {
                    id: update["messageId"].clone(),
                    text: chunk.to_owned(),
                }),
            },
            "agent_message_chunk" | "agent_thought_chunk" => match thread.last_mut() {
                Some(Entry::Agent { text, kind }) => {
                    // Text and thoughts share an entry, but not a block.
                    if std::mem::replace(kind, update["sessionUpdate"].clone()) != *kind {
                        text.push('\n');
                    }
                    text.push_str(chunk);
                }
                _ => thread.push(Entry::Agent {
                    text: chunk.to_owned(),
                    kind: update["sessionUpdate"].clone(),
                }),
            },
            "tool_call" => {
                assert!(!thread.iter().any(same_call), "started twice: {params}");
                thread.push(Entry::Row(update.clone()));
            }
            "tool_call_update" => {
                let Some(Entry::Row(row)) = thread.iter_mut().find(|entry| same_call(entry)) else {
                    panic!("never started: {params}");
                };
                let is_suspended = self.suspended.contains(&update["toolCallId"]);
                assert!(
                    is_suspended || !has_ended(row),
                    "changed after its end: {params}"
                );
                for (key, value) in update.as_object().unwrap() {
                    row[key] = value.clone();
                }
            }
            "session_message" => thread.push(Entry::Message(update.clone())),
            "subagent_update" => {
                let child = update["sessionId"].as_str().unwrap().to_owned();
                let state = update["state"]["state"].as_str().unwrap().to_owned();
                self.states.entry(child).or_default().push(state);
            }
            kind @ ("plan" | "usage_update" | "session_info_update") => {
                let key = (session.to_owned(), kind.to_owned());
                self.latest.insert(key, update.clone());
            }
            other => panic!("unexpected update {other}"),
        }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Value> {
        self.threads
            .values()
            .flatten()
            .filter_map(|entry| match entry {
                Entry::Row(row) => Some(row),
                _ => None,
            })
    }

    /// All that the agent said and thought in a session.
    pub(crate) fn agent_text(&self, session: &str) -> String {
        let entries = self.threads.get(session).into_iter().flatten();
        let texts = entries.filter_map(|entry| match entry {
            Entry::Agent { text, .. } => Some(format!("{text}\n")),
            _ => None,
        });
        texts.collect()
    }
}
