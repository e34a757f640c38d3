//! The test editor: an ACP client on a server's stdin and stdout.
//!
//! A wait that passes its deadline panics, and so does a message that breaks the protocol.

mod checker;
mod connection;
mod services;
mod session;
#[cfg(test)]
mod tests;
mod transcript;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

pub(crate) use self::checker::transcripts;
use self::connection::Connection;
pub use self::connection::{Pending, RpcError};
pub use self::services::DiskHabits;
pub use self::session::{Permission, Session};
pub use self::transcript::{Row, Transcript};
use crate::json::string;
use crate::process::{Exit, Process};
use crate::wire::Wire;

/// How long a benchmark's agent gets to exit before it is killed. Some never exit.
const BENCHMARK_EXIT_GRACE: Duration = Duration::from_secs(1);

/// Something that an editor may advertise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capability {
    /// The protocol's own subagents.
    Subagents,
    /// Reading and writing files, in buffers unless [`Editor::use_disk`] is called.
    Fs,
    /// Terminals, which run nothing.
    Terminal,
    /// Zed's terminals that only display output.
    TerminalOutput,
    /// `notice` updates.
    Notices,
    /// Questions. A form is accepted at once, and a URL is never answered.
    Elicitation,
}

impl Capability {
    /// What an editor must offer to get the display mode of this name.
    pub fn needed_by(mode: &str) -> &'static [Self] {
        if mode == "native" {
            &[Self::Subagents]
        } else {
            &[]
        }
    }
}

/// A server and the editor's end of its pipes.
///
/// File and terminal requests are answered at once; permission requests wait
/// for the test. Dropping this closes stdin, reads the server's output to its
/// end, and fails the test if any of it broke a rule of the protocol.
#[derive(Debug)]
pub struct Editor {
    connection: Connection,
    process: Process,
}

impl Editor {
    /// Starts the server and sends nothing.
    pub fn spawn(command: &mut Command) -> Self {
        Self::connect(command, false)
    }

    fn connect(command: &mut Command, is_benchmark: bool) -> Self {
        let (process, stdin, stdout) = Process::spawn_piped(command);
        Self {
            connection: Connection::new(stdin, stdout, is_benchmark),
            process,
        }
    }

    /// Starts the server and initializes it.
    #[track_caller]
    pub fn start(command: &mut Command, capabilities: &[Capability]) -> Self {
        Self::spawn(command).initialize(capabilities)
    }

    /// Like [`Self::start`], but notifications go to [`Pending::watch`] and are
    /// neither checked nor kept, so that a benchmark does not measure the editor.
    #[track_caller]
    pub(crate) fn start_for_benchmark(command: &mut Command, capabilities: &[Capability]) -> Self {
        Self::connect(command, true).initialize(capabilities)
    }

    #[track_caller]
    fn initialize(self, capabilities: &[Capability]) -> Self {
        let mut offer = json!({});
        for capability in capabilities {
            match capability {
                Capability::Subagents => offer["subagents"] = json!({}),
                Capability::Fs => {
                    offer["fs"] = json!({"readTextFile": true, "writeTextFile": true})
                }
                Capability::TerminalOutput => offer["_meta"]["terminal_output"] = json!(true),
                Capability::Terminal => offer["terminal"] = json!(true),
                Capability::Notices => offer["session"] = json!({"notices": {}}),
                Capability::Elicitation => offer["elicitation"] = json!({"form": {}, "url": {}}),
            }
        }
        let params = json!({"protocolVersion": 1, "clientCapabilities": offer});
        self.request("initialize", params).result();
        self
    }

    /// Opens a session.
    #[track_caller]
    pub fn new_session(&self, cwd: &Path) -> Session {
        let reply = self.request("session/new", json!({"cwd": cwd, "mcpServers": []}));
        self.session(&string(&reply.result()["sessionId"]))
    }

    /// A handle on any session id, whether or not the server knows it.
    pub fn session(&self, id: &str) -> Session {
        Session::new(self.connection.clone(), id)
    }

    /// Sends a request.
    pub fn request(&self, method: &str, params: Value) -> Pending {
        self.connection.request(None, method, params)
    }

    /// Sends a request with an id of the test's choice.
    pub fn request_with_id(&self, id: Value, method: &str, params: Value) -> Pending {
        self.connection.request(Some(id), method, params)
    }

    /// Sends a notification.
    pub fn notify(&self, method: &str, params: Value) {
        self.connection.notify(method, params);
    }

    /// Sends a line that is no valid message, and waits for the error that refuses it.
    #[track_caller]
    pub fn send_garbage(&self, line: impl Into<Vec<u8>>) -> RpcError {
        self.connection.send_garbage(line.into()).error()
    }

    /// Makes a round trip, after which the server has read all that was sent before.
    #[track_caller]
    pub fn sync(&self) {
        self.request("_tests/sync", json!({})).response();
    }

    /// Waits for the next permission request that the test has not yet seen.
    #[track_caller]
    pub fn permission(&self) -> Permission {
        Permission::new(self.connection.clone(), &self.connection.next_permission())
    }

    /// The next permission request, or `None` if `turn` ends first.
    #[track_caller]
    pub fn permission_during(&self, turn: &Pending) -> Option<Permission> {
        turn.is_asked_first().then(|| self.permission())
    }

    /// The permission requests that the test has not yet seen, without waiting for one.
    pub fn new_permissions(&self) -> Vec<Permission> {
        let requests = self.connection.new_permissions();
        let permission = |request| Permission::new(self.connection.clone(), request);
        requests.iter().map(permission).collect()
    }

    /// The children that the editor has heard of, oldest first.
    pub fn children(&self) -> Vec<Session> {
        let mut ids: Vec<_> = self.connection.state.read(|state| {
            let sessions = state.checker.sessions.iter();
            let children = sessions.filter(|(_, shown)| shown.parent.is_some());
            children.map(|(id, _)| id.clone()).collect()
        });
        ids.sort();
        ids.iter().map(|id| self.session(id)).collect()
    }

    /// How many messages the server has sent.
    pub fn message_count(&self) -> usize {
        self.connection.state.read(|state| state.received().count())
    }

    /// Waits until the server has sent more than `count` messages.
    #[track_caller]
    pub fn wait_for_more_than(&self, count: usize) {
        self.connection.wait_for("another message", |state| {
            state.received().nth(count).map(drop)
        });
    }

    /// Lets the server send `count` more messages, unless that takes longer than `limit`.
    pub fn listen(&self, count: usize, limit: Duration) {
        let last = self.message_count() + count;
        let arrived = |state: &connection::State| (state.received().count() >= last).then_some(());
        self.connection.state.wait_at_most(limit, arrived);
    }

    /// Every message from the server so far.
    pub fn received(&self) -> Vec<Value> {
        self.connection
            .state
            .read(|state| state.received().cloned().collect())
    }

    /// The `params` of every message from the server with this method.
    pub fn received_params(&self, method: &str) -> Vec<Value> {
        self.connection.state.read(|state| {
            let calls = state
                .received()
                .filter(|message| message["method"] == method);
            calls.map(|message| message["params"].clone()).collect()
        })
    }

    /// Waits until the server has called this method, and returns the first call's `params`.
    #[track_caller]
    pub fn wait_for_call(&self, method: &str) -> Value {
        self.connection.wait_for(method, |state| {
            let call = state
                .received()
                .find(|message| message["method"] == method)?;
            Some(call["params"].clone())
        })
    }

    /// Both directions of the connection so far.
    pub(crate) fn wire(&self) -> Wire {
        self.connection.state.read(|state| state.wire.clone())
    }

    /// The server's process id.
    pub(crate) fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// Answers every later permission request with its `allow_once` option.
    pub fn allow_all(&self) {
        self.connection
            .state
            .update(|state| state.services.allows_all = true);
    }

    /// Gives a file unsaved text.
    pub fn set_buffer(&self, path: PathBuf, text: &str) {
        self.connection
            .state
            .update(|state| state.services.buffers.insert(path, text.to_owned()));
    }

    /// Makes the editor read files that have no buffer from the disk, and save what it writes.
    pub fn use_disk(&self, habits: DiskHabits) {
        self.connection
            .state
            .update(|state| state.services.disk = Some(habits));
    }

    /// Answers every later request of this method with the error `code`, or never if that is `None`.
    pub fn fail(&self, method: &str, code: Option<i64>) {
        self.connection
            .state
            .update(|state| state.services.failing.insert(method.to_owned(), code));
    }

    /// The text that the editor holds for a file.
    pub fn buffer(&self, path: &Path) -> Option<String> {
        self.connection
            .state
            .read(|state| state.services.buffers.get(path).cloned())
    }

    /// Makes every terminal exit at once, like this. Otherwise each runs until it is killed.
    pub fn set_terminal_outcome(&self, output: &str, exit_code: u32) {
        let outcome = Some((output.to_owned(), exit_code));
        self.connection
            .state
            .update(|state| state.services.outcome = outcome);
    }

    /// Stops reading the server's stdout, after at most one more line.
    pub fn stop_reading(&self) {
        self.connection.state.update(|state| state.paused = true);
    }

    /// Reads the server's stdout again.
    pub fn resume_reading(&self) {
        self.connection.state.update(|state| state.paused = false);
    }

    /// Closes the server's stdin, as an editor does when it quits.
    pub fn close_stdin(&self) {
        self.connection.close();
    }

    /// Sends the server a signal.
    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    /// Kills the server with SIGKILL, and reads what it had written.
    #[track_caller]
    pub fn kill(&self) {
        self.signal(Signal::SIGKILL);
        self.exit();
        self.quit();
    }

    /// Waits for the server to exit.
    #[track_caller]
    pub fn exit(&self) -> Exit {
        self.process.exit()
    }

    /// Closes stdin and waits for the server to exit, after which its output is complete.
    #[track_caller]
    pub fn quit(&self) -> Exit {
        self.close_stdin();
        self.connection
            .wait_for("stdout to close", |state| state.ended.then_some(()));
        self.exit()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.resume_reading();
        self.close_stdin();
        if thread::panicking() {
            return self.connection.print();
        }
        let state = &self.connection.state;
        let has_ended = |state: &connection::State| state.ended.then_some(());
        if state.read(|state| state.unwatched.is_some()) {
            state.wait_at_most(BENCHMARK_EXIT_GRACE, has_ended);
            return;
        }
        let ended = state.try_wait_for(has_ended);
        let violations = state.read(|state| state.violations.clone());
        if ended.is_none() || !violations.is_empty() {
            self.connection.print();
            assert!(
                violations.is_empty(),
                "the server broke the protocol: {violations:#?}"
            );
            panic!("the server did not exit when its stdin closed");
        }
    }
}
