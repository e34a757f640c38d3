//! What an editor shows for one session, built from its updates.

use serde_json::Value;

use crate::json::{items, string};

/// One session as the user sees it.
#[derive(Debug, Clone, Default)]
pub struct Transcript {
    /// The agent's message chunks, joined.
    pub text: String,
    /// The agent's thought chunks, joined.
    pub thoughts: String,
    /// What the session was sent, as user chunks or as messages from another session.
    pub prompts: String,
    /// The tool calls, in order of appearance.
    pub rows: Vec<Row>,
    /// The session that announced or named this one.
    pub parent: Option<String>,
    /// The latest `title` of a native child.
    pub title: String,
    /// The latest `state` of a native child.
    pub state: Value,
    /// Every `update` as it was sent.
    pub updates: Vec<Value>,
}

/// One tool call, with its updates applied.
#[derive(Debug, Clone, Default)]
pub struct Row {
    /// The `toolCallId`.
    pub id: String,
    /// The latest title.
    pub title: String,
    /// The latest status, or empty if none was sent.
    pub status: String,
    /// The latest value of every field, under its name on the wire.
    pub fields: Value,
    /// The `tool_call` and each `tool_call_update`, as they were sent.
    pub history: Vec<Value>,
    pub(super) failed_in_load: bool,
}

impl Transcript {
    /// Whether `text` is in the agent's messages, or in a row's content.
    pub fn shows(&self, text: &str) -> bool {
        self.text.contains(text) || self.rows.iter().any(|row| row.text().contains(text))
    }

    /// The one row whose first title contains `title`.
    #[track_caller]
    pub fn row(&self, title: &str) -> &Row {
        let found: Vec<_> = self
            .rows
            .iter()
            .filter(|row| row.first_title().contains(title))
            .collect();
        let titles: Vec<_> = self.rows.iter().map(Row::first_title).collect();
        assert_eq!(found.len(), 1, "rows with {title:?} among {titles:#?}");
        found[0]
    }

    /// The children that the session's cards or `subagent_update`s name, in order.
    pub fn children(&self) -> Vec<String> {
        let mut children = Vec::new();
        for update in &self.updates {
            let card = &update["_meta"]["subagent_session_info"]["session_id"];
            let id = card.as_str().or(update["sessionId"].as_str());
            children.extend(id.map(str::to_owned).filter(|id| !children.contains(id)));
        }
        children
    }

    /// The status of each row.
    pub fn statuses(&self) -> Vec<&str> {
        self.rows.iter().map(|row| row.status.as_str()).collect()
    }

    /// The updates with this `sessionUpdate`.
    pub fn updates_of(&self, kind: &str) -> Vec<&Value> {
        self.updates
            .iter()
            .filter(|update| update["sessionUpdate"] == kind)
            .collect()
    }
}

impl Row {
    /// The title that the row appeared with.
    pub fn first_title(&self) -> &str {
        self.history[0]["title"].as_str().unwrap_or_default()
    }

    /// The text blocks of the latest content, one a line.
    pub fn text(&self) -> String {
        let blocks = items(&self.fields["content"]).filter_map(|it| it["content"]["text"].as_str());
        blocks.collect::<Vec<_>>().join("\n")
    }

    /// Whether the call is `completed` or `failed`.
    pub fn has_ended(&self) -> bool {
        matches!(self.status.as_str(), "completed" | "failed")
    }

    pub(super) fn apply(&mut self, update: &Value) {
        for (name, value) in update.as_object().into_iter().flatten() {
            if !value.is_null() {
                self.fields[name] = value.clone();
            }
        }
        self.id = string(&self.fields["toolCallId"]);
        self.title = string(&self.fields["title"]);
        self.status = string(&self.fields["status"]);
        self.history.push(update.clone());
    }
}
