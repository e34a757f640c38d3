//! Forwards a lead's file, terminal and elicitation requests to the editor, and records its controls.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

use acp_schema::{ClientCapabilities, Error, SessionId, TerminalId, ToolCallContent};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::controls::LeadControls;
use crate::acp_client::peer::{CallFilter, Responder, RpcCall};
use crate::acp_client::tool_call::tail_of;
use crate::acp_client::wire::{memory_size, take};
use crate::agents::SessionServices;
use crate::editor::RawEditorRpc;
use crate::permissions::{Action, Command};
use crate::text::display::fenced;

const MAX_OPEN_REQUESTS: usize = 256;
/// What the open requests may hold together.
const MAX_OPEN_BYTES: usize = 64 * 1024 * 1024;
/// How many released terminals are remembered, for the rows that still name them.
const MAX_RELEASED: usize = 64;
const MAX_URL_ELICITATIONS: usize = 16;

pub(crate) struct EditorProxy {
    editor: Arc<dyn RawEditorRpc>,
    /// The field that tells the editor what a request belongs to: our session, or a request of its own.
    address: (&'static str, Value),
    /// The agent's id for our session.
    own_session: OnceLock<SessionId>,
    controls: watch::Sender<LeadControls>,
    /// Cancelled between turns.
    turn: Mutex<CancellationToken>,
    terminals: Mutex<VecDeque<TrackedTerminal>>,
    capacity: Arc<Semaphore>,
    /// The token that withdraws each open request, by the agent's request id.
    open: Mutex<HashMap<String, CancellationToken>>,
    /// The latest elicitations that have sent the user to a URL, and are not complete.
    url_elicitations: Mutex<VecDeque<Value>>,
    /// The session whose `deny` rules bind the requests.
    pub(super) services: OnceLock<Arc<SessionServices>>,
    /// Fires when the process is gone.
    gone: CancellationToken,
}

struct TrackedTerminal {
    id: Value,
    output: String,
    is_released: bool,
}

/// Adds the editor's capabilities that the proxy forwards.
pub(super) fn offer(ours: &mut ClientCapabilities, editor: &ClientCapabilities) {
    ours.fs = editor.fs.clone();
    ours.terminal = editor.terminal;
    ours.elicitation = editor.elicitation.clone();
    let options = editor
        .session
        .as_ref()
        .and_then(|it| it.config_options.clone());
    ours.session.get_or_insert_default().config_options = options;
}

impl EditorProxy {
    pub(super) fn new(
        editor: Arc<dyn RawEditorRpc>,
        address: (&'static str, Value),
        controls: watch::Sender<LeadControls>,
    ) -> Arc<Self> {
        let no_turn = CancellationToken::new();
        no_turn.cancel();
        Arc::new(Self {
            editor,
            address,
            own_session: OnceLock::new(),
            controls,
            turn: Mutex::new(no_turn),
            terminals: Mutex::default(),
            capacity: Arc::new(Semaphore::new(MAX_OPEN_BYTES)),
            open: Mutex::default(),
            url_elicitations: Mutex::default(),
            services: OnceLock::new(),
            gone: CancellationToken::new(),
        })
    }

    pub(super) fn filter(self: &Arc<Self>) -> CallFilter {
        let (proxy, gone) = (Arc::clone(self), self.gone.clone().drop_guard());
        Box::new(move |call| {
            let _held_while_the_process_is_read = &gone;
            proxy.intercept(call)
        })
    }

    /// Records the agent's session, and the response that opened it.
    pub(super) fn set_session(&self, session: SessionId, opening: Value) {
        self.own_session.get_or_init(|| session);
        self.controls.send_modify(|it| it.open(opening));
    }

    /// Lets the agent write, run and ask until the guard is dropped or `stop` fires.
    pub(super) fn begin_turn(&self, stop: &CancellationToken) -> DropGuard {
        let turn = stop.child_token();
        *self.turn.lock() = turn.clone();
        turn.drop_guard()
    }

    /// What the agent last read from a terminal. `None` unless the editor made that terminal.
    pub(crate) fn output_of(&self, id: &TerminalId) -> Option<ToolCallContent> {
        let terminals = self.terminals.lock();
        let terminal = terminals.iter().rfind(|it| it.id == *id.0)?;
        Some(fenced("", &terminal.output))
    }

    fn intercept(self: &Arc<Self>, mut call: RpcCall) -> Option<RpcCall> {
        let offers = self.editor.capabilities();
        let in_session = !call.params["sessionId"].is_null();
        let (is_offered, needs_turn) = match &*call.method {
            "session/update" if LeadControls::is_changed_by(&call.params["update"]) => {
                if self
                    .own_session
                    .get()
                    .is_none_or(|own| call.params["sessionId"] == *own.0)
                {
                    self.controls
                        .send_modify(|it| it.apply(take(&mut call.params, "update")));
                }
                return None;
            }
            // Notifications have no back-pressure, so only one is forwarded for each elicitation.
            "elicitation/complete" => {
                let (id, mut url_elicitations) =
                    (&call.params["elicitationId"], self.url_elicitations.lock());
                let elicitation = url_elicitations.iter().position(|it| it == id)?;
                let params = json!({"elicitationId": url_elicitations.remove(elicitation)});
                self.editor.notify(&call.method, params);
                return None;
            }
            "$/cancel_request" => {
                let request = self
                    .open
                    .lock()
                    .remove(&call.params["requestId"].to_string());
                request.inspect(|it| it.cancel());
                // It may name a permission request, which the turn handles.
                return Some(call);
            }
            "elicitation/create" => (offers.elicitation.is_some(), in_session),
            "fs/read_text_file" => (offers.fs.read_text_file, false),
            "fs/write_text_file" => (offers.fs.write_text_file, true),
            "terminal/create" => (offers.terminal, true),
            "terminal/output" | "terminal/wait_for_exit" | "terminal/kill" | "terminal/release" => {
                (offers.terminal, false)
            }
            _ => return Some(call),
        };
        let responder = call.responder.filter(|_| is_offered)?;
        if let Some(why) = self.denial(&call.method, &call.params) {
            responder.respond(Err(Error::new(
                -32603,
                format!("This is refused, because {why}."),
            )));
            return None;
        }
        let until = match needs_turn {
            true => self.turn.lock().child_token(),
            false => self.gone.child_token(),
        };
        let bytes = memory_size(&call.params) + memory_size(&responder.id);
        let share = bytes.clamp(MAX_OPEN_BYTES / MAX_OPEN_REQUESTS, MAX_OPEN_BYTES);
        let share = Arc::clone(&self.capacity).try_acquire_many_owned(share as u32);
        match (share, call.params) {
            (Ok(share), Value::Object(mut params)) if !until.is_cancelled() => {
                // The editor knows neither the agent's sessions, nor its calls, nor our requests to it.
                params.shift_remove("toolCallId");
                params.shift_remove("requestId");
                params.shift_remove("sessionId");
                params.insert(self.address.0.to_owned(), self.address.1.clone());
                let forwarding =
                    Arc::clone(self).forward(call.method, params.into(), responder, until);
                tokio::spawn(async move { (forwarding.await, share) });
            }
            _ => responder.respond(Err(Error::request_cancelled())),
        }
        None
    }

    fn denial(&self, method: &str, params: &Value) -> Option<String> {
        let SessionServices {
            permissions,
            workspace,
            ..
        } = &**self.services.get()?;
        if method == "terminal/create" {
            let args = params["args"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            // The command may be a whole line.
            let line = format!(
                "{} {}",
                params["command"].as_str()?,
                shlex::try_join(args).unwrap_or_default()
            );
            return permissions.denial(Action::Run(&Command::new(&line, workspace)));
        }
        let mut file = workspace
            .resolve_as_given(params["path"].as_str()?.as_ref())
            .ok()?;
        permissions.add_hard_links(&mut file, workspace, &mut None);
        permissions.denial(match method {
            "fs/read_text_file" => Action::Read(&file),
            _ => Action::Change(&file),
        })
    }

    /// Sends the request at once, so that it stays ahead of the agent's later updates about it.
    fn forward(
        self: Arc<Self>,
        method: String,
        params: Value,
        responder: Responder,
        until: CancellationToken,
    ) -> impl Future<Output = ()> {
        let (id, terminal) = (responder.id.to_string(), params["terminalId"].clone());
        self.open.lock().insert(id.clone(), until.clone());
        if let Some(elicitation) = params.get("elicitationId") {
            let mut url_elicitations = self.url_elicitations.lock();
            url_elicitations.push_front(elicitation.clone());
            url_elicitations.truncate(MAX_URL_ELICITATIONS);
        }
        let request = self.editor.request(&method, params);
        async move {
            let answer = match &*method {
                // A command that starts after a cancel must still be tracked, so that it can be released.
                "terminal/create" => Some(request.await),
                _ => until.run_until_cancelled(request).await,
            };
            self.open.lock().remove(&id);
            if let Some(Ok(answer)) = &answer {
                self.track(&method, &terminal, answer);
            }
            responder.respond(answer.unwrap_or_else(|| Err(Error::request_cancelled())));
        }
    }

    fn track(&self, method: &str, id: &Value, answer: &Value) {
        let mut terminals = self.terminals.lock();
        match (method, terminals.iter_mut().rfind(|it| it.id == *id)) {
            ("terminal/create", _) => terminals.push_back(TrackedTerminal {
                id: answer["terminalId"].clone(),
                output: String::new(),
                is_released: false,
            }),
            ("terminal/output", Some(terminal)) => {
                let output = answer["output"].as_str().unwrap_or_default();
                terminal.output = tail_of(output).to_owned();
            }
            ("terminal/release", Some(terminal)) => terminal.is_released = true,
            _ => {}
        }
        if terminals.len() > MAX_RELEASED
            && let Some(oldest) = terminals.iter().position(|it| it.is_released)
        {
            terminals.remove(oldest);
        }
    }
}

/// A command must not outlive the process that started it.
impl Drop for EditorProxy {
    fn drop(&mut self) {
        for terminal in self.terminals.get_mut().iter().filter(|it| !it.is_released) {
            let params = json!({"sessionId": self.address.1, "terminalId": terminal.id});
            self.editor.request_detached("terminal/release", params);
        }
    }
}
