//! The pipes: a thread for each direction, and the record of what crossed them.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc;
use std::thread;

use serde_json::{Value, json};

use super::desk::Desk;
use super::ledger::Ledger;
use crate::json::string;
use crate::monitor::Monitor;

/// How many messages a failing test prints in full, up to the first that broke a rule.
const PRINTED_MESSAGES: usize = 150;

/// A handle on the connection.
#[derive(Debug, Clone)]
pub(super) struct Link {
    pub(super) state: Monitor<State>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) ledger: Ledger,
    pub(super) desk: Desk,
    pub(super) violations: Vec<String>,
    pub(super) paused: bool,
    /// Whether the server's stdout has closed.
    pub(super) ended: bool,
    wire: Vec<(Direction, Value)>,
    /// Feeds the writing thread, so that no test blocks on a full pipe.
    stdin: Option<mpsc::Sender<Vec<u8>>>,
    permissions_seen: usize,
    /// The length of `wire` when the first rule was broken.
    broken_at: Option<usize>,
}

#[derive(Debug, PartialEq)]
enum Direction {
    Sent,
    Received,
}

impl State {
    pub(super) fn received(&self) -> impl Iterator<Item = &Value> {
        let received = self
            .wire
            .iter()
            .filter(|(direction, _)| *direction == Direction::Received);
        received.map(|(_, message)| message)
    }

    fn permissions(&self) -> impl Iterator<Item = &Value> {
        self.received()
            .filter(|it| it["method"] == "session/request_permission")
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(message.to_string().into_bytes());
        self.wire.push((Direction::Sent, message));
    }

    fn write(&self, mut line: Vec<u8>) {
        line.push(b'\n');
        if let Some(stdin) = &self.stdin {
            // If the server is gone, the test's next wait says so.
            stdin.send(line).ok();
        }
    }

    fn receive(&mut self, line: &[u8], parsed: serde_json::Result<Value>) {
        let Ok(message) = parsed else {
            let line = String::from_utf8_lossy(line);
            return self
                .violations
                .push(format!("TRANSPORT-001: not JSON in UTF-8: {line:.200}"));
        };
        if let Err(rule) = self.ledger.receive(&message) {
            self.violations
                .push(format!("{rule}, at {:.300}", message.to_string()));
            self.broken_at.get_or_insert(self.wire.len() + 1);
        }
        let responses = self.desk.answer(&message);
        self.wire.push((Direction::Received, message));
        for response in responses {
            self.send(response);
        }
    }
}

impl Link {
    pub(super) fn new(mut stdin: ChildStdin, stdout: ChildStdout) -> Self {
        let (sender, lines) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all(&line)));

        let link = Self {
            state: Monitor::default(),
        };
        link.state.update(|state| state.stdin = Some(sender));
        let state = link.state.clone();
        thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            let mut line = Vec::new();
            // A last line with no end is what a killed server leaves, and no message.
            while stdout.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                let parsed = serde_json::from_slice(&line);
                state.update(|state| state.receive(&line, parsed));
                state.park_while(|state| state.paused);
                line.clear();
            }
            state.update(|state| state.ended = true);
        });
        link
    }

    pub(super) fn request(&self, id: Option<Value>, method: &str, params: Value) -> Pending {
        self.state.update(|state| {
            let index = state.ledger.exchanges.len();
            let id = id.unwrap_or(index.into());
            state.ledger.expect(id.clone(), method, &params);
            let mut message = json!({"id": id, "method": method});
            message["params"] = params;
            state.send(message);
            Pending {
                link: self.clone(),
                index,
            }
        })
    }

    pub(super) fn notify(&self, method: &str, params: Value) {
        let mut message = json!({"method": method});
        message["params"] = params;
        self.send(message);
    }

    pub(super) fn send(&self, message: Value) {
        self.state.update(|state| state.send(message));
    }

    pub(super) fn send_garbage(&self, line: Vec<u8>) -> Pending {
        self.state.update(|state| {
            let index = state.ledger.exchanges.len();
            state.ledger.expect(Value::Null, "a bad line", &Value::Null);
            let start = String::from_utf8_lossy(&line[..line.len().min(200)]);
            state.wire.push((Direction::Sent, start.into()));
            state.write(line);
            Pending {
                link: self.clone(),
                index,
            }
        })
    }

    pub(super) fn close(&self) {
        self.state.update(|state| state.stdin = None);
    }

    #[track_caller]
    pub(super) fn next_permission(&self) -> Value {
        let request = self.wait_for("a permission request", |state| {
            state.permissions().nth(state.permissions_seen).cloned()
        });
        self.state.update(|state| state.permissions_seen += 1);
        request
    }

    /// The permission requests that the test has not yet seen.
    pub(super) fn new_permissions(&self) -> Vec<Value> {
        self.state.update(|state| {
            let requests = state.permissions().skip(state.permissions_seen);
            let requests: Vec<_> = requests.cloned().collect();
            state.permissions_seen += requests.len();
            requests
        })
    }

    /// Waits for something from the server. Fails at once if it broke a rule or is gone.
    #[track_caller]
    pub(super) fn wait_for<R>(&self, what: &str, mut find: impl FnMut(&State) -> Option<R>) -> R {
        let outcome = self.state.wait_for(what, |state| {
            if !state.violations.is_empty() {
                return Some(Err(format!("broke the protocol: {:#?}", state.violations)));
            }
            let gone = || state.ended.then(|| Err("closed its stdout".to_owned()));
            find(state).map(Ok).or_else(gone)
        });
        match outcome {
            Ok(found) => found,
            Err(reason) => panic!("while the test waited for {what}, the server {reason}"),
        }
    }

    pub(super) fn print(&self) {
        self.state.read(|state| {
            let wire = &state.wire[..state.broken_at.unwrap_or(state.wire.len())];
            let skipped = wire.len().saturating_sub(PRINTED_MESSAGES);
            eprintln!("--- wire, without the updates before message {skipped}");
            let earlier = wire[..skipped].iter();
            let earlier = earlier.filter(|(_, it)| it["method"] != "session/update");
            for (direction, message) in earlier.chain(&wire[skipped..]) {
                let arrow = match direction {
                    Direction::Sent => "->",
                    Direction::Received => "<-",
                };
                eprintln!("{arrow} {:.800}", message.to_string());
            }
        });
    }
}

/// A request that was sent.
#[derive(Debug)]
#[must_use = "only waiting for the response checks it"]
pub struct Pending {
    link: Link,
    index: usize,
}

/// The error in a response.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RpcError {
    /// The JSON-RPC error code.
    pub code: i64,
    /// What an editor shows.
    pub message: String,
    /// `null` if there is none.
    pub data: Value,
}

impl Pending {
    /// The request's id.
    pub fn id(&self) -> Value {
        self.link
            .state
            .read(|state| state.ledger.exchanges[self.index].id.clone())
    }

    /// Whether the response has come.
    pub fn is_answered(&self) -> bool {
        self.link
            .state
            .read(|state| state.ledger.exchanges[self.index].response.is_some())
    }

    /// Waits for the response and returns all of it.
    #[track_caller]
    pub fn response(&self) -> Value {
        let what = format!("the response to request {}", self.id());
        self.link.wait_for(&what, |state| {
            state.ledger.exchanges[self.index].response.clone()
        })
    }

    /// Waits for the response, which must be a success.
    #[track_caller]
    pub fn result(&self) -> Value {
        let mut response = self.response();
        assert!(
            response.get("result").is_some(),
            "expected a result: {response}"
        );
        response["result"].take()
    }

    /// Waits for the response, which must be an error.
    #[track_caller]
    pub fn error(&self) -> RpcError {
        let response = self.response();
        let error = &response["error"];
        let Some(code) = error["code"].as_i64() else {
            panic!("expected an error: {response}");
        };
        RpcError {
            code,
            message: string(&error["message"]),
            data: error["data"].clone(),
        }
    }

    /// Waits for a prompt's result.
    #[track_caller]
    pub fn stop_reason(&self) -> String {
        string(&self.result()["stopReason"])
    }

    /// Waits for a prompt's result, which must be `end_turn`.
    #[track_caller]
    pub fn finish(&self) {
        assert_eq!(self.stop_reason(), "end_turn");
    }
}
