//! What passed between a client and one process that serves it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Who wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sender {
    Client,
    Server,
    /// The spike, speaking to the client in the server's place.
    Probe,
}

/// One JSON-RPC message.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) from: Sender,
    pub(crate) message: Value,
}

impl Line {
    pub(crate) fn calls(&self, method: &str) -> bool {
        self.message["method"] == method
    }

    /// The session that a request or notification is about.
    pub(crate) fn session(&self) -> &str {
        let id = &self.message["params"]["sessionId"];
        id.as_str().unwrap_or_default()
    }

    /// The body of a `session/update`.
    pub(crate) fn update(&self) -> Option<&Value> {
        self.calls("session/update")
            .then(|| &self.message["params"]["update"])
    }
}

/// The lines of one connection, in order.
#[derive(Debug, Clone, Default)]
pub(crate) struct Wire(pub(crate) Vec<Line>);

impl Wire {
    /// The first call of `method`.
    pub(crate) fn call(&self, method: &str) -> Option<&Line> {
        self.0.iter().find(|line| line.calls(method))
    }

    /// Every call of `method`.
    pub(crate) fn calls<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Line> {
        self.0.iter().filter(move |line| line.calls(method))
    }

    /// The response to a request. Each side numbers its own, so the direction counts.
    pub(crate) fn response(&self, request: &Line) -> Option<&Value> {
        let from_client = |line: &Line| line.from == Sender::Client;
        self.0
            .iter()
            .filter(|line| from_client(line) != from_client(request))
            .map(|line| &line.message)
            .find(|it| it.get("method").is_none() && it["id"] == request.message["id"])
    }

    /// The response to the client's first call of `method`.
    pub(crate) fn response_to(&self, method: &str) -> Option<&Value> {
        self.response(self.call(method)?)
    }

    /// All that came before the first prompt.
    pub(crate) fn before_prompt(&self) -> Self {
        let lines = self.0.iter().take_while(|it| !it.calls("session/prompt"));
        Self(lines.cloned().collect())
    }

    /// Each update, with the session that it was sent under.
    pub(crate) fn updates(&self) -> impl Iterator<Item = (&str, &Value)> {
        let lines = self.0.iter();
        lines.filter_map(|line| Some((line.session(), line.update()?)))
    }

    /// The text of a session's updates of these kinds, joined.
    pub(crate) fn text(&self, session: &str, kinds: &[&str]) -> String {
        let updates = self.updates().filter(|(id, update)| {
            *id == session && kinds.iter().any(|kind| update["sessionUpdate"] == *kind)
        });
        updates.map(|(_, it)| text_of(&it["content"])).collect()
    }

    /// The version that the client gave, without its build details.
    pub(crate) fn client_version(&self) -> &str {
        let initialize = self.call("initialize");
        let version =
            initialize.and_then(|it| it.message["params"]["clientInfo"]["version"].as_str());
        version
            .and_then(|it| it.split('+').next())
            .unwrap_or("of an unknown version")
    }
}

/// The text in a content block, in a tool call's content, or in a list of either.
pub(crate) fn text_of(content: &Value) -> String {
    match content {
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(_) => match content["text"].as_str() {
            Some(text) => text.to_owned(),
            None => text_of(&content["content"]),
        },
        _ => String::new(),
    }
}
