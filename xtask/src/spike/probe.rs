//! Two requests that the server never sends, to learn what a client would say to them.
//!
//! An update gets no response, so the wire cannot show that one was dropped.
//! A request under the same session id can.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::scenario::FILE;
use crate::wire::{Line, Sender};

/// The id of the request that asks the client to open a session.
pub(super) const OPEN: &str = "probe/open";
/// The id of the request for a file under a subagent's session id.
pub(super) const READ: &str = "probe/read";

/// Watches a connection for the moment to ask: a turn's first update of a subagent.
#[derive(Debug)]
pub(super) struct Probe {
    project: PathBuf,
    /// The session of the turn that is yet to be probed.
    prompted: Option<String>,
}

impl Probe {
    pub(super) fn new(project: PathBuf) -> Self {
        Self {
            project,
            prompted: None,
        }
    }

    /// The requests that the client is to get right after `line`.
    pub(super) fn after(&mut self, line: &Line) -> Vec<Line> {
        if line.calls("session/prompt") {
            self.prompted = Some(line.session().to_owned());
        }
        let is_of_a_subagent =
            |root: &mut String| line.update().is_some() && root != line.session();
        if self.prompted.take_if(is_of_a_subagent).is_none() {
            return Vec::new();
        }
        let request = |id: &str, method: &str, params: Value| Line {
            from: Sender::Probe,
            message: json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
        };
        let read = json!({"sessionId": line.session(), "path": self.project.join(FILE)});
        let open = json!({"cwd": self.project, "mcpServers": []});
        vec![
            request(READ, "fs/read_text_file", read),
            request(OPEN, "session/new", open),
        ]
    }
}

/// Whether this answers a probe, and so must not reach the server.
pub(super) fn is_answer(line: &Line) -> bool {
    line.from == Sender::Client && [OPEN, READ].iter().any(|id| line.message["id"] == *id)
}
