//! An editor: a JSON-RPC client of the server, on its stdin and stdout.

mod desk;
mod ledger;
mod link;
mod session;
mod transcript;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use self::link::Link;
pub use self::link::{Pending, RpcError};
pub use self::session::{Permission, Session};
pub use self::transcript::{Row, Transcript};
use crate::json::string;
use crate::{Exit, Process, Signal};

/// Something that an editor may advertise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capability {
    /// The protocol's own subagents.
    Subagents,
    /// Reading and writing files, in buffers that never reach the disk.
    Fs,
    /// Terminals, which run nothing.
    Terminal,
    /// `notice` updates.
    Notices,
    /// Questions. A form is accepted at once, and a URL is never answered.
    Elicitation,
}

/// A server and the editor's end of its pipes.
///
/// File and terminal requests are answered at once; permission requests wait
/// for the test. Dropping this closes stdin, reads the server's output to its
/// end, and fails the test if any of it broke a rule of the protocol.
#[derive(Debug)]
pub struct Editor {
    link: Link,
    process: Process,
}

impl Editor {
    /// Starts the server and sends nothing.
    pub fn spawn(command: &mut Command) -> Self {
        let (process, stdin, stdout) = Process::spawn_piped(command);
        Self {
            link: Link::new(stdin, stdout),
            process,
        }
    }

    /// Starts the server and initializes it.
    #[track_caller]
    pub fn start(command: &mut Command, capabilities: &[Capability]) -> Self {
        let mut offer = json!({});
        for capability in capabilities {
            match capability {
                Capability::Subagents => offer["subagents"] = json!({}),
                Capability::Fs => {
                    offer["fs"] = json!({"readTextFile": true, "writeTextFile": true})
                }
                Capability::Terminal => offer["terminal"] = json!(true),
                Capability::Notices => offer["session"] = json!({"notices": {}}),
                Capability::Elicitation => offer["elicitation"] = json!({"form": {}, "url": {}}),
            }
        }
        let editor = Self::spawn(command);
        let params = json!({"protocolVersion": 1, "clientCapabilities": offer});
        editor.request("initialize", params).result();
        editor
    }

    /// Opens a session.
    #[track_caller]
    pub fn new_session(&self, cwd: &Path) -> Session {
        let reply = self.request("session/new", json!({"cwd": cwd, "mcpServers": []}));
        self.session(&string(&reply.result()["sessionId"]))
    }

    /// A handle on any session id, whether or not the server knows it.
    pub fn session(&self, id: &str) -> Session {
        Session::new(self.link.clone(), id)
    }

    /// Sends a request.
    pub fn request(&self, method: &str, params: Value) -> Pending {
        self.link.request(None, method, params)
    }

    /// Sends a request with an id of the test's choice.
    pub fn request_with_id(&self, id: Value, method: &str, params: Value) -> Pending {
        self.link.request(Some(id), method, params)
    }

    /// Sends a notification.
    pub fn notify(&self, method: &str, params: Value) {
        self.link.notify(method, params);
    }

    /// Sends a line that is no valid message, and waits for the error that refuses it.
    #[track_caller]
    pub fn send_garbage(&self, line: impl Into<Vec<u8>>) -> RpcError {
        self.link.send_garbage(line.into()).error()
    }

    /// Makes a round trip, after which the server has read all that was sent before.
    #[track_caller]
    pub fn sync(&self) {
        self.request("_tests/sync", json!({})).response();
    }

    /// Waits for the next permission request that the test has not yet seen.
    #[track_caller]
    pub fn permission(&self) -> Permission {
        Permission::new(self.link.clone(), &self.link.next_permission())
    }

    /// The permission requests that the test has not yet seen, without waiting for one.
    pub fn new_permissions(&self) -> Vec<Permission> {
        let requests = self.link.new_permissions();
        let permission = |request| Permission::new(self.link.clone(), request);
        requests.iter().map(permission).collect()
    }

    /// The children that the editor has heard of, oldest first.
    pub fn children(&self) -> Vec<Session> {
        let mut ids: Vec<_> = self.link.state.read(|state| {
            let sessions = state.ledger.sessions.iter();
            let children = sessions.filter(|(_, shown)| shown.parent.is_some());
            children.map(|(id, _)| id.clone()).collect()
        });
        ids.sort();
        ids.iter().map(|id| self.session(id)).collect()
    }

    /// How many messages the server has sent.
    pub fn message_count(&self) -> usize {
        self.link.state.read(|state| state.received().count())
    }

    /// Waits until the server has sent more than `count` messages.
    #[track_caller]
    pub fn wait_for_more_than(&self, count: usize) {
        self.link.wait_for("another message", |state| {
            state.received().nth(count).map(drop)
        });
    }

    /// Lets the server send `count` more messages, unless that takes longer than `patience`.
    pub fn listen(&self, count: usize, patience: Duration) {
        let last = self.message_count() + count;
        let arrived = |state: &link::State| (state.received().count() >= last).then_some(());
        self.link.state.wait_at_most(patience, arrived);
    }

    /// Every message from the server so far.
    pub fn received(&self) -> Vec<Value> {
        self.link
            .state
            .read(|state| state.received().cloned().collect())
    }

    /// The `params` of every message from the server with this method.
    pub fn received_params(&self, method: &str) -> Vec<Value> {
        self.link.state.read(|state| {
            let calls = state
                .received()
                .filter(|message| message["method"] == method);
            calls.map(|message| message["params"].clone()).collect()
        })
    }

    /// Waits until the server has called this method, and returns the first call's `params`.
    #[track_caller]
    pub fn wait_for_call(&self, method: &str) -> Value {
        self.link.wait_for(method, |state| {
            let call = state
                .received()
                .find(|message| message["method"] == method)?;
            Some(call["params"].clone())
        })
    }

    /// Gives a file unsaved text.
    pub fn set_buffer(&self, path: PathBuf, text: &str) {
        self.link
            .state
            .update(|state| state.desk.buffers.insert(path, text.to_owned()));
    }

    /// The text that the editor holds for a file.
    pub fn buffer(&self, path: &Path) -> Option<String> {
        self.link
            .state
            .read(|state| state.desk.buffers.get(path).cloned())
    }

    /// Makes every terminal exit at once, like this. Otherwise each runs until it is killed.
    pub fn set_terminal_outcome(&self, output: &str, exit_code: u32) {
        let outcome = Some((output.to_owned(), exit_code));
        self.link.state.update(|state| state.desk.outcome = outcome);
    }

    /// Stops reading the server's stdout, after at most one more line.
    pub fn stop_reading(&self) {
        self.link.state.update(|state| state.paused = true);
    }

    /// Reads the server's stdout again.
    pub fn resume_reading(&self) {
        self.link.state.update(|state| state.paused = false);
    }

    /// Closes the server's stdin, as an editor does when it quits.
    pub fn close_stdin(&self) {
        self.link.close();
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
        self.link
            .wait_for("stdout to close", |state| state.ended.then_some(()));
        self.exit()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.resume_reading();
        self.close_stdin();
        if thread::panicking() {
            return self.link.print();
        }
        let ended = self
            .link
            .state
            .try_wait_for(|state| state.ended.then_some(()));
        let violations = self.link.state.read(|state| state.violations.clone());
        if ended.is_none() || !violations.is_empty() {
            self.link.print();
            assert!(
                violations.is_empty(),
                "the server broke the protocol: {violations:#?}"
            );
            panic!("the server did not exit when its stdin closed");
        }
    }
}
