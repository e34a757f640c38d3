//! JSON-RPC with a child process, in bounded memory.
//!
//! The SDK's client reads ahead without limit, answers plain text with errors,
//! and fails a request for an unknown stop reason, so it is not used here.

mod listener;

use std::collections::HashMap;
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use acp_schema::Error;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Semaphore, SetOnce, mpsc, oneshot};
use tokio::time::{sleep, timeout};

pub(crate) use self::listener::{PromptListener, PromptMessage};
use super::error::RequestFailure;
use super::wire::{self, take};
use crate::os::process::PipedProcess;
use crate::text::lines::{Line, LineReader};

const MAX_LINE_BYTES: usize = 32 * 1024 * 1024;
/// How far reading may be ahead of a turn, which waits while the editor is behind.
const READ_AHEAD_BYTES: usize = 128 * 1024;
/// How far apart a process's exit and the end of its output may be.
const EXIT_LAG: Duration = Duration::from_millis(500);

pub(crate) const REQUEST_PERMISSION: &str = "session/request_permission";

/// Resolves when a process has exited.
pub(crate) type Exit = Shared<BoxFuture<'static, Option<ExitStatus>>>;

/// Sees each call first, during a prompt or not, and returns the calls that it does not handle.
pub(crate) type CallFilter = Box<dyn Fn(RpcCall) -> Option<RpcCall> + Send + Sync>;

/// A running program. Dropping this closes its input and ends it.
pub(crate) struct Peer {
    connection: Arc<Connection>,
    process: Mutex<Option<PipedProcess>>,
    pub(crate) exit: Exit,
}

/// A request or a notification from the program.
pub(crate) struct RpcCall {
    pub(crate) method: String,
    pub(crate) params: Value,
    pub(crate) responder: Option<Responder>,
}

/// Answers a request when it is dropped, so none is left open.
pub(crate) struct Responder {
    pub(crate) id: Value,
    answer: Result<Value, Error>,
    connection: Arc<Connection>,
}

type OpenPrompt = (u64, listener::Sender);

#[derive(Default)]
struct Connection {
    outgoing: Mutex<Option<mpsc::UnboundedSender<String>>>,
    unwritten_bytes: AtomicUsize,
    last_id: AtomicU64,
    pending: Mutex<HashMap<u64, oneshot::Sender<Result<Value, RequestFailure>>>>,
    /// The latest prompt. Its listener also gets what follows the response, until it is dropped.
    turn: Mutex<Option<OpenPrompt>>,
    broken: SetOnce<RequestFailure>,
}

impl Peer {
    pub(crate) fn new(
        process: PipedProcess,
        stdin: impl AsyncWrite + Send + Unpin + 'static,
        stdout: impl AsyncRead + Send + Unpin + 'static,
        filter: Option<CallFilter>,
    ) -> Self {
        let exit = process.status.exited().boxed().shared();
        let (outgoing, lines) = mpsc::unbounded_channel();
        let connection = Arc::<Connection>::default();
        *connection.outgoing.lock() = Some(outgoing);
        tokio::spawn(Arc::clone(&connection).write(lines, stdin, exit.clone()));
        tokio::spawn(Arc::clone(&connection).read(stdout, filter, exit.clone()));
        Self {
            connection,
            process: Mutex::new(Some(process)),
            exit,
        }
    }

    pub(crate) async fn request(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<Value, RequestFailure> {
        let (sender, answer) = oneshot::channel();
        // The lock is taken first, or another thread could read the answer before it is expected.
        self.connection
            .pending
            .lock()
            .insert(self.connection.request(method, params), sender);
        tokio::select! {
            biased;
            Ok(answer) = answer => answer,
            cause = self.connection.broken.wait() => Err(cause.clone()),
        }
    }

    pub(crate) fn prompt(&self, params: impl Serialize) -> PromptListener {
        let (sender, listener) = PromptListener::new(Arc::clone(&self.connection));
        let mut turn = self.connection.turn.lock();
        *turn = Some((self.connection.request("session/prompt", params), sender));
        listener
    }

    pub(crate) fn cancel(&self, session: impl Serialize) {
        let params = json!({"sessionId": session});
        self.connection
            .send(&json!({"jsonrpc": "2.0", "method": "session/cancel", "params": params}));
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.connection.broken.initialized()
    }

    pub(crate) fn stderr_tail(&self) -> String {
        let process = self.process.lock();
        process.iter().map(|it| it.status.stderr_tail()).collect()
    }

    /// Begins the teardown. What was sent before is still written.
    pub(crate) fn close(&self) {
        self.connection
            .fail(RequestFailure::Misbehaved("was stopped"));
        self.connection.outgoing.lock().take();
        self.process.lock().take();
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.close();
    }
}

impl Responder {
    pub(crate) fn respond(mut self, answer: Result<Value, Error>) {
        self.answer = answer;
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        self.connection.send(&match &self.answer {
            Ok(result) => json!({"jsonrpc": "2.0", "id": self.id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": self.id, "error": error}),
        });
    }
}

impl Connection {
    fn request(&self, method: &str, params: impl Serialize) -> u64 {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    fn send(&self, message: &Value) {
        let line = format!("{message}\n");
        let unwritten = self
            .unwritten_bytes
            .fetch_add(line.len(), Ordering::Relaxed);
        if unwritten > MAX_LINE_BYTES {
            self.fail(RequestFailure::Misbehaved("does not read its input"));
        } else if let Some(outgoing) = &*self.outgoing.lock() {
            // If the writer is gone, it reports why.
            let _ = outgoing.send(line);
        }
    }

    /// Only the first failure is kept.
    fn fail(&self, cause: RequestFailure) {
        let _ = self.broken.set(cause);
    }

    async fn write(
        self: Arc<Self>,
        mut lines: mpsc::UnboundedReceiver<String>,
        mut stdin: impl AsyncWrite + Unpin,
        exit: Exit,
    ) {
        while let Some(line) = lines.recv().await {
            if stdin.write_all(line.as_bytes()).await.is_err() {
                // After an exit, the reader first passes on what is left.
                if timeout(2 * EXIT_LAG, exit).await.is_err() {
                    self.fail(RequestFailure::Misbehaved("closed its input"));
                }
                return;
            }
            self.unwritten_bytes
                .fetch_sub(line.len(), Ordering::Relaxed);
        }
    }

    /// Goes on after a close, so that the program's last writes do not fail.
    async fn read(
        self: Arc<Self>,
        stdout: impl AsyncRead + Unpin,
        filter: Option<CallFilter>,
        exit: Exit,
    ) {
        let mut reader = LineReader::new(stdout, MAX_LINE_BYTES);
        let room = Arc::new(Semaphore::new(READ_AHEAD_BYTES));
        // A descendant may keep the pipe open after the exit.
        let mut gone = pin!(exit.clone().then(|_| sleep(EXIT_LAG)).fuse());
        loop {
            let line = tokio::select! {
                biased;
                line = reader.next() => line,
                () = &mut gone => break,
            };
            let (length, messages) = match line {
                Ok(Some(Line::Whole(line))) => (line.len(), wire::messages(&line)),
                Ok(Some(Line::TooLong { .. })) => (0, None),
                Ok(None) | Err(_) => break,
            };
            let Some(messages) = messages else {
                return self.fail(RequestFailure::Misbehaved(
                    "wrote a line of more than 32 MiB or a million values",
                ));
            };
            let share = (length / messages.len().max(1)).min(READ_AHEAD_BYTES) as u32;
            for message in messages {
                let Some((turn, message)) = self.route(message, filter.as_ref()) else {
                    // Lets the receiver of a response act on it before the next message is routed.
                    tokio::task::yield_now().await;
                    continue;
                };
                if let Ok(share) = Arc::clone(&room).acquire_many_owned(share).await {
                    let _ = turn.1.send((message, share));
                }
            }
            // A descendant outside the group may write for ever.
            if self.broken.initialized() && exit.clone().now_or_never().is_some() {
                return;
            }
            // Buffered lines never yield to the runtime, and a flood must not starve a cancel.
            tokio::task::coop::consume_budget().await;
        }
        self.fail(match timeout(2 * EXIT_LAG, exit).await {
            Ok(status) => RequestFailure::Exited(status),
            Err(_) => RequestFailure::Misbehaved("closed its output"),
        });
    }

    /// Handles a message, or returns it if it belongs to the open prompt.
    fn route(
        self: &Arc<Self>,
        mut message: Value,
        filter: Option<&CallFilter>,
    ) -> Option<(OpenPrompt, PromptMessage)> {
        if self.broken.initialized() {
            return None;
        }
        let id = take(&mut message, "id");
        let Value::String(method) = take(&mut message, "method") else {
            let id = id.as_u64().or_else(|| id.as_str()?.parse().ok())?;
            let answer = wire::answer_in(message);
            if let Some(turn) = self.turn.lock().clone().filter(|turn| turn.0 == id) {
                return Some((turn, PromptMessage::End(answer)));
            }
            let _ = self.pending.lock().remove(&id)?.send(answer);
            return None;
        };
        let responder = (!id.is_null()).then(|| Responder {
            id,
            answer: match &*method {
                REQUEST_PERMISSION => Ok(json!({"outcome": {"outcome": "cancelled"}})),
                _ => Err(Error::method_not_found()),
            },
            connection: Arc::clone(self),
        });
        let params = take(&mut message, "params");
        let call = RpcCall {
            method,
            params,
            responder,
        };
        let call = match filter {
            Some(filter) => filter(call)?,
            None => call,
        };
        Some((self.turn.lock().clone()?, PromptMessage::Call(call)))
    }
}
