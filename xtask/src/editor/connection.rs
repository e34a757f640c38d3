//! The pipes: a thread for each direction, and the record of what crossed them.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc;
use std::time::Instant;
use std::{mem, thread};

use serde_json::{Value, json};

use super::checker::Checker;
use super::services::Services;
use crate::json::string;
use crate::monitor::{Monitor, deadline};
use crate::wire::{Line, Sender, Wire};

/// How many messages a failing test prints in full, up to the first that broke a rule.
const PRINTED_MESSAGES: usize = 150;

/// How much is read from the pipe at once.
const READ_AHEAD_BYTES: usize = 32 * 1024;

/// A handle on the connection.
#[derive(Debug, Clone)]
pub(super) struct Connection {
    pub(super) state: Monitor<State>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) checker: Checker,
    pub(super) services: Services,
    pub(super) violations: Vec<String>,
    pub(super) paused: bool,
    /// Whether the server's stdout has closed.
    pub(super) ended: bool,
    pub(super) wire: Wire,
    /// For a benchmark: the notifications that [`Pending::watch`] has not yet taken.
    pub(super) unwatched: Option<Vec<Value>>,
    /// Feeds the writing thread, so that no test blocks on a full pipe.
    stdin: Option<mpsc::Sender<Vec<u8>>>,
    permissions_seen: usize,
    /// The length of `wire` when the first rule was broken.
    broken_at: Option<usize>,
}

impl State {
    pub(super) fn received(&self) -> impl Iterator<Item = &Value> {
        let received = self.wire.0.iter().filter(|it| it.from == Sender::Server);
        received.map(|it| &it.message)
    }

    fn record(&mut self, from: Sender, message: Value) {
        self.wire.0.push(Line { from, message });
    }

    fn permissions(&self) -> impl Iterator<Item = &Value> {
        self.received()
            .filter(|it| it["method"] == "session/request_permission")
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(message.to_string().into_bytes());
        self.record(Sender::Client, message);
    }

    fn write(&self, mut line: Vec<u8>) {
        line.push(b'\n');
        if let Some(stdin) = &self.stdin {
            // If the server is gone, the test's next wait says so.
            stdin.send(line).ok();
        }
    }

    fn receive(&mut self, parsed: Result<Value, String>) {
        let message = match parsed {
            Ok(message) => message,
            Err(violation) => return self.violations.push(violation),
        };
        if let Some(unwatched) = &mut self.unwatched
            && message.get("id").is_none()
        {
            return unwatched.push(message);
        }
        if let Err(rule) = self.checker.receive(&message) {
            self.violations
                .push(format!("{rule}, at {:.300}", message.to_string()));
            self.broken_at.get_or_insert(self.wire.0.len() + 1);
        }
        let responses = self.services.answer(&message);
        self.record(Sender::Server, message);
        for response in responses {
            self.send(response);
        }
    }
}

fn parse(line: &[u8]) -> Result<Value, String> {
    serde_json::from_slice(line).map_err(|_| {
        let line = String::from_utf8_lossy(line);
        format!("TRANSPORT-001: not JSON in UTF-8: {line:.200}")
    })
}

impl Connection {
    pub(super) fn new(mut stdin: ChildStdin, stdout: ChildStdout, is_benchmark: bool) -> Self {
        let (sender, lines) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all(&line)));

        let connection = Self {
            state: Monitor::default(),
        };
        connection.state.update(|state| {
            state.stdin = Some(sender);
            state.unwatched = is_benchmark.then(Vec::new);
        });
        let state = connection.state.clone();
        thread::spawn(move || {
            let mut stdout = BufReader::with_capacity(READ_AHEAD_BYTES, stdout);
            let (mut line, mut batch) = (Vec::new(), Vec::new());
            // A last line with no end is what a killed server leaves, and no message.
            while stdout.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                batch.push(parse(&line));
                line.clear();
                // Waking the waiting thread for each message would slow a benchmark.
                if !(is_benchmark && stdout.buffer().contains(&b'\n')) {
                    state.update(|state| batch.drain(..).for_each(|it| state.receive(it)));
                    state.park_while(|state| state.paused);
                }
            }
            state.update(|state| state.ended = true);
        });
        connection
    }

    pub(super) fn request(&self, id: Option<Value>, method: &str, params: Value) -> Pending {
        self.state.update(|state| {
            let index = state.checker.requests.len();
            let id = id.unwrap_or(index.into());
            state.checker.expect(id.clone(), method, &params);
            let mut message = json!({"id": id, "method": method});
            message["params"] = params;
            state.send(message);
            Pending {
                connection: self.clone(),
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
            let index = state.checker.requests.len();
            state
                .checker
                .expect(Value::Null, "a bad line", &Value::Null);
            let start = String::from_utf8_lossy(&line[..line.len().min(200)]);
            state.record(Sender::Client, start.into());
            state.write(line);
            Pending {
                connection: self.clone(),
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
            let wire = &state.wire.0[..state.broken_at.unwrap_or(state.wire.0.len())];
            let skipped = wire.len().saturating_sub(PRINTED_MESSAGES);
            eprintln!("--- wire, without the updates before message {skipped}");
            let earlier = wire[..skipped].iter();
            let earlier = earlier.filter(|it| it.update().is_none());
            for Line { from, message } in earlier.chain(&wire[skipped..]) {
                let arrow = if *from == Sender::Server { "<-" } else { "->" };
                eprintln!("{arrow} {:.800}", message.to_string());
            }
        });
    }
}

/// A request that was sent.
#[derive(Debug)]
#[must_use = "only waiting for the response checks it"]
pub struct Pending {
    connection: Connection,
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
        self.connection
            .state
            .read(|state| state.checker.requests[self.index].id.clone())
    }

    /// Whether the response has come.
    pub fn is_answered(&self) -> bool {
        self.connection
            .state
            .read(|state| state.checker.requests[self.index].response.is_some())
    }

    /// Waits for the response or a new permission request, and says whether there is a request.
    #[track_caller]
    pub(super) fn is_asked_first(&self) -> bool {
        self.connection
            .wait_for("a request or a response", |state| {
                let is_asked = state.permissions().count() > state.permissions_seen;
                let is_answered = state.checker.requests[self.index].response.is_some();
                (is_asked || is_answered).then_some(is_asked)
            })
    }

    /// For a benchmark's editor: gives `see` the `params` of each notification until the response.
    #[track_caller]
    pub(crate) fn watch(self, mut see: impl FnMut(&Value)) -> Self {
        let give_up = Instant::now() + deadline();
        let is_answered = |state: &State| state.checker.requests[self.index].response.is_some();
        loop {
            assert!(
                Instant::now() < give_up,
                "waited {:?} for a response",
                deadline()
            );
            self.connection.wait_for("a response", |state| {
                let has_news = state.unwatched.as_ref().is_some_and(|it| !it.is_empty());
                (has_news || is_answered(state)).then_some(())
            });
            let (batch, is_last) = self
                .connection
                .state
                .update(|state| (state.unwatched.as_mut().map(mem::take), is_answered(state)));
            batch.iter().flatten().for_each(|it| see(&it["params"]));
            if is_last {
                return self;
            }
        }
    }

    /// Waits for the response and returns all of it.
    #[track_caller]
    pub fn response(&self) -> Value {
        let what = format!("the response to request {}", self.id());
        self.connection.wait_for(&what, |state| {
            state.checker.requests[self.index].response.clone()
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
