//! An external agent that the test plays, in a real process that the server starts.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use xtask::monitor::deadline;

/// An agent of the pool. Each of its processes connects to the test.
#[derive(Debug)]
pub struct MockAgent {
    config: Value,
    started: Receiver<UnixStream>,
    _folder: TempDir,
}

/// One process of a [`MockAgent`]. Dropping this ends it.
#[derive(Debug)]
pub struct AgentProcess {
    /// Its working directory, as `cwd`, and its variables, as `env`.
    pub environment: Value,
    socket: BufReader<UnixStream>,
    /// The last request that the server sent.
    request: Value,
}

impl MockAgent {
    /// `program` is the path of this crate's `mock_agent` binary.
    pub fn new(program: &str) -> Self {
        let folder = TempDir::with_prefix("acp-e2e-").expect("a temporary folder");
        let path = folder.path().join("agent");
        let listener = UnixListener::bind(&path).expect("the folder is writable");
        let (sender, started) = mpsc::channel();
        thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .try_for_each(|it| sender.send(it))
        });
        Self {
            config: json!({"type": "acp", "command": program, "args": [path]}),
            started,
            _folder: folder,
        }
    }

    /// Its entry under `agents`.
    pub fn config(&self) -> Value {
        self.config.clone()
    }

    /// Waits for its next process.
    #[track_caller]
    pub fn process(&self) -> AgentProcess {
        let socket = self
            .started
            .recv_timeout(deadline())
            .expect("the agent starts");
        socket.set_read_timeout(Some(deadline())).expect("a socket");
        socket
            .set_write_timeout(Some(deadline()))
            .expect("a socket");
        let mut process = AgentProcess {
            environment: Value::Null,
            socket: BufReader::new(socket),
            request: Value::Null,
        };
        process.environment = process.receive();
        process
    }

    /// Whether a process has started that [`Self::process`] has not returned.
    pub fn has_another_process(&self) -> bool {
        self.started.try_recv().is_ok()
    }
}

impl AgentProcess {
    /// The id of the session that [`Self::open`] gives.
    pub const SESSION: &str = "own";

    /// The next message from the server, or `"eof"`.
    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.socket
            .read_line(&mut line)
            .expect("the server says something");
        serde_json::from_str(&line).expect("the process is still there")
    }

    /// The `params` of the next message, which must have this method.
    #[track_caller]
    pub fn expect(&mut self, method: &str) -> Value {
        let mut message = self.receive();
        assert_eq!(message["method"], method, "{message}");
        if !message["id"].is_null() {
            self.request = message["id"].take();
        }
        message["params"].take()
    }

    /// Answers the last request.
    pub fn reply(&mut self, result: Value) {
        self.send(json!({"id": self.request, "result": result}));
    }

    /// Answers the last request with an error.
    pub fn refuse(&mut self, code: i32, message: &str) {
        self.send(json!({"id": self.request, "error": {"code": code, "message": message}}));
    }

    /// Answers `initialize` with these capabilities, and returns its `params`.
    #[track_caller]
    pub fn initialize(&mut self, capabilities: Value) -> Value {
        let params = self.expect("initialize");
        self.reply(json!({"protocolVersion": 1, "agentCapabilities": capabilities}));
        params
    }

    /// Answers `session/new`, and returns its `params`.
    #[track_caller]
    pub fn open(&mut self) -> Value {
        let params = self.expect("session/new");
        self.reply(json!({"sessionId": Self::SESSION}));
        params
    }

    /// Sends an update on any session.
    pub fn update_in(&mut self, session: &str, update: Value) {
        let params = json!({"sessionId": session, "update": update});
        self.send(json!({"method": "session/update", "params": params}));
    }

    /// Sends an update on its own session.
    pub fn update(&mut self, update: Value) {
        self.update_in(Self::SESSION, update);
    }

    /// Sends a message chunk.
    pub fn say(&mut self, text: &str) {
        self.update(Self::chunk(text));
    }

    /// The update that says `text`.
    pub fn chunk(text: &str) -> Value {
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})
    }

    /// Says `text`, and ends the turn with `end_turn`.
    pub fn finish(&mut self, text: &str) {
        self.say(text);
        self.reply(json!({"stopReason": "end_turn"}));
    }

    /// Sends a request, on its own session unless `params` names another.
    pub fn request(&mut self, method: &str, mut params: Value) {
        if params["sessionId"].is_null() {
            params["sessionId"] = Self::SESSION.into();
        }
        self.send(json!({"id": method, "method": method, "params": params}));
    }

    /// Sends a message, to which it adds `jsonrpc`.
    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.print(message.to_string());
    }

    /// Writes a line to stdout.
    pub fn print(&mut self, line: impl AsRef<[u8]>) {
        self.command(b">", line.as_ref());
    }

    /// Writes a line to stderr.
    pub fn print_to_stderr(&mut self, line: &str) {
        self.command(b"!", line.as_bytes());
    }

    /// Writes a line to stdout that never ends.
    pub fn print_endless_line(&mut self) {
        self.command(b"~", b"");
    }

    /// Closes stdout, and keeps running.
    pub fn close_stdout(&mut self) {
        self.command(b"-", b"");
    }

    /// Ends the process.
    pub fn exit(&mut self, code: u8) {
        // It may have exited already, at the end of its input.
        let _ = self
            .socket
            .get_mut()
            .write_all(format!("x{code}\n").as_bytes());
    }

    /// Sends message chunks until the server stops reading, and returns how many bytes that took.
    pub fn flood(&mut self) -> usize {
        let params = json!({"sessionId": Self::SESSION, "update": Self::chunk(&"x".repeat(1000))});
        let line = json!({"jsonrpc": "2.0", "method": "session/update", "params": params});
        let line = format!(">{line}\n");
        let socket = self.socket.get_mut();
        socket
            .set_write_timeout(Some(Duration::from_millis(500)))
            .expect("a socket");
        let written = (0..50_000).take_while(|_| socket.write_all(line.as_bytes()).is_ok());
        written.count() * line.len()
    }

    /// Waits until the process no longer exists.
    #[track_caller]
    pub fn wait_until_gone(&mut self) {
        let end = std::io::copy(&mut self.socket, &mut std::io::sink());
        let lives = end.is_err_and(|error| error.kind() != ErrorKind::ConnectionReset);
        assert!(!lives, "the process is still running");
    }

    fn command(&mut self, verb: &[u8], rest: &[u8]) {
        let written = self
            .socket
            .get_mut()
            .write_all(&[verb, rest, b"\n"].concat());
        // The server may have ended it a moment ago. A test that needs it alive reads from it.
        let is_gone = |error: &std::io::Error| error.kind() == ErrorKind::BrokenPipe;
        assert!(
            written.err().is_none_or(|it| is_gone(&it)),
            "the process reads no commands"
        );
    }
}
