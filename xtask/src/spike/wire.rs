//! What passed between a client and one server process.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Who wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Sender {
    Client,
    Server,
    /// The spike, speaking to the client in the server's place.
    Probe,
}

/// One JSON-RPC message.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Line {
    pub(super) from: Sender,
    pub(super) message: Value,
}

impl Line {
    pub(super) fn calls(&self, method: &str) -> bool {
        self.message["method"] == method
    }

    /// The session that a request or notification is about.
    pub(super) fn session(&self) -> &str {
        let id = &self.message["params"]["sessionId"];
        id.as_str().unwrap_or_default()
    }

    /// The body of a `session/update`.
    pub(super) fn update(&self) -> Option<&Value> {
        self.calls("session/update")
            .then(|| &self.message["params"]["update"])
    }
}

/// The lines of one connection, in order.
#[derive(Debug, Clone, Default)]
pub(super) struct Wire(pub(super) Vec<Line>);

impl Wire {
    /// The first call of `method`.
    pub(super) fn call(&self, method: &str) -> Option<&Line> {
        self.0.iter().find(|line| line.calls(method))
    }

    /// The response to a request. Each side numbers its own, so the direction counts.
    pub(super) fn response(&self, request: &Line) -> Option<&Value> {
        let from_client = |line: &Line| line.from == Sender::Client;
        self.0
            .iter()
            .filter(|line| from_client(line) != from_client(request))
            .map(|line| &line.message)
            .find(|it| it.get("method").is_none() && it["id"] == request.message["id"])
    }

    /// The response to the client's first call of `method`.
    pub(super) fn response_to(&self, method: &str) -> Option<&Value> {
        self.response(self.call(method)?)
    }

    /// All that came before the first prompt.
    pub(super) fn before_prompt(&self) -> Self {
        let lines = self.0.iter().take_while(|it| !it.calls("session/prompt"));
        Self(lines.cloned().collect())
    }

    /// Each update, with the session that it was sent under.
    pub(super) fn updates(&self) -> impl Iterator<Item = (&str, &Value)> {
        let lines = self.0.iter();
        lines.filter_map(|line| Some((line.session(), line.update()?)))
    }

    /// The text of a session's updates of these kinds, joined.
    pub(super) fn text(&self, session: &str, kinds: &[&str]) -> String {
        let updates = self.updates().filter(|(id, update)| {
            *id == session && kinds.iter().any(|kind| update["sessionUpdate"] == *kind)
        });
        updates.map(|(_, it)| text_of(&it["content"])).collect()
    }

    /// The version that the client gave, without its build details.
    pub(super) fn client_version(&self) -> &str {
        let initialize = self.call("initialize");
        let version =
            initialize.and_then(|it| it.message["params"]["clientInfo"]["version"].as_str());
        version
            .and_then(|it| it.split('+').next())
            .unwrap_or("of an unknown version")
    }
}

/// The text in a content block, in a tool call's content, or in a list of either.
pub(super) fn text_of(content: &Value) -> String {
    match content {
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(_) => match content["text"].as_str() {
            Some(text) => text.to_owned(),
            None => text_of(&content["content"]),
        },
        _ => String::new(),
    }
}

/// How many updates a client says that it threw away.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Dropped {
    /// During the first turn.
    pub(super) live: usize,
    /// While it reopened the thread.
    pub(super) reopening: usize,
}

/// All that is observed of one client.
#[derive(Debug, Clone)]
pub(super) struct Evidence {
    /// A new thread and its first turn.
    pub(super) live: Wire,
    /// That thread in a second server process, and its second turn.
    pub(super) reopened: Wire,
    pub(super) dropped: Dropped,
}
