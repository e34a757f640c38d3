//! What a user does in a session: prompt, cancel, watch and answer.

use std::path::Path;

use serde_json::{Value, json};

use super::connection::{Connection, Pending};
use super::transcript::Transcript;
use crate::json::{items, string};

/// A handle on a root session or on a child.
#[derive(Debug, Clone)]
pub struct Session {
    /// The id on the wire.
    pub id: String,
    connection: Connection,
}

impl Session {
    pub(super) fn new(connection: Connection, id: &str) -> Self {
        Self {
            id: id.to_owned(),
            connection,
        }
    }

    /// Sends a request that names this session, with further `params`.
    pub fn request(&self, method: &str, mut params: Value) -> Pending {
        params["sessionId"] = self.id.as_str().into();
        self.connection.request(None, method, params)
    }

    /// Starts a turn.
    pub fn prompt(&self, text: &str) -> Pending {
        self.prompt_with(&[json!({"type": "text", "text": text})])
    }

    /// Starts a turn with any content blocks.
    pub fn prompt_with(&self, blocks: &[Value]) -> Pending {
        self.request("session/prompt", json!({"prompt": blocks}))
    }

    /// Changes the permission mode.
    pub fn set_mode(&self, mode: &str) -> Pending {
        self.request("session/set_mode", json!({"modeId": mode}))
    }

    /// Sends `session/load`. When the replay starts, the editor forgets what it showed.
    pub fn load(&self, cwd: &Path) -> Pending {
        self.open_by("session/load", cwd)
    }

    /// Sends a request that opens this session, or a copy of it, in a folder.
    pub fn open_by(&self, method: &str, cwd: &Path) -> Pending {
        self.request(method, json!({"cwd": cwd, "mcpServers": []}))
    }

    /// Sends `session/close`.
    pub fn close(&self) -> Pending {
        self.request("session/close", json!({}))
    }

    /// Sends `session/cancel`. Open permission requests stay unanswered.
    pub fn cancel(&self) {
        self.connection
            .notify("session/cancel", json!({"sessionId": self.id}));
    }

    /// What the editor shows for this session now.
    #[track_caller]
    pub fn transcript(&self) -> Transcript {
        let transcript = self
            .connection
            .state
            .read(|state| state.checker.sessions.get(&self.id).cloned());
        transcript.expect("the editor knows the session")
    }

    /// Waits until what the editor shows satisfies `holds`.
    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&Transcript) -> bool) {
        self.connection.wait_for(what, |state| {
            holds(state.checker.sessions.get(&self.id)?).then_some(())
        });
    }

    /// Waits until this text shows in the session's messages or in one of its rows.
    #[track_caller]
    pub fn wait_for_text(&self, text: &str) {
        self.wait_until(&format!("the text {text:?}"), |shown| shown.shows(text));
    }

    /// Waits for the child whose prompt contains `prompt`, in `native` or `zed` mode.
    #[track_caller]
    pub fn child(&self, prompt: &str) -> Self {
        let id = self
            .connection
            .wait_for(&format!("the child asked to {prompt:?}"), |state| {
                let (id, _) = state.checker.sessions.iter().find(|(_, child)| {
                    child.parent.as_ref() == Some(&self.id) && child.prompts.contains(prompt)
                })?;
                Some(id.clone())
            });
        Self::new(self.connection.clone(), &id)
    }
}

/// A `session/request_permission` that waits for its answer.
#[derive(Debug)]
pub struct Permission {
    /// The session that the request names.
    pub session_id: String,
    /// The row that the request is shown on.
    pub tool_call_id: String,
    /// The title of that row, or empty if a load has removed the row.
    pub title: String,
    options: Value,
    request_id: Value,
    connection: Connection,
}

impl Permission {
    pub(super) fn new(connection: Connection, request: &Value) -> Self {
        let params = &request["params"];
        let session_id = string(&params["sessionId"]);
        let tool_call_id = string(&params["toolCall"]["toolCallId"]);
        let title = connection.state.read(|state| {
            let rows = &state.checker.sessions.get(&session_id)?.rows;
            Some(
                rows.iter()
                    .find(|row| row.id == tool_call_id)?
                    .title
                    .clone(),
            )
        });
        Self {
            title: title.unwrap_or_default(),
            session_id,
            tool_call_id,
            options: params["options"].clone(),
            request_id: request["id"].clone(),
            connection,
        }
    }

    /// Chooses the option of kind `allow_once`.
    #[track_caller]
    pub fn allow(self) {
        self.choose("allow_once");
    }

    /// Chooses the option of kind `allow_always`.
    #[track_caller]
    pub fn allow_always(self) {
        self.choose("allow_always");
    }

    /// Chooses the option of kind `reject_once`.
    #[track_caller]
    pub fn reject(self) {
        self.choose("reject_once");
    }

    /// The kinds of the options on offer.
    pub fn kinds(&self) -> Vec<String> {
        items(&self.options).map(|it| string(&it["kind"])).collect()
    }

    /// The label of the option of this kind.
    pub fn label(&self, kind: &str) -> Option<String> {
        let option = items(&self.options).find(|option| option["kind"] == kind)?;
        Some(string(&option["name"]))
    }

    /// Chooses the option of this kind.
    #[track_caller]
    pub fn choose(self, kind: &str) {
        let option = items(&self.options).find(|option| option["kind"] == kind);
        let id = &option.expect("an option of this kind")["optionId"];
        let outcome = json!({"outcome": "selected", "optionId": id});
        self.respond(json!({"result": {"outcome": outcome}}));
    }

    /// Sends any response: an object with a `result` or an `error`.
    pub fn respond(self, mut response: Value) {
        response["id"] = self.request_id;
        self.connection.send(response);
    }
}
