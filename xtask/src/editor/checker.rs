//! Checks each message from the server against the rules that apply in every test.
//!
//! A rule from the protocol's conformance checklist is reported under its id.

mod loads;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::Value;

use self::loads::named_child;
use super::transcript::{Row, Transcript};
use crate::json::{items, string};
use crate::wire::{Line, Sender, Wire};

/// `Err` names the rule that was broken.
type RuleResult = Result<(), &'static str>;

/// The editor's knowledge of the connection.
#[derive(Debug, Default)]
pub(super) struct Checker {
    pub(super) requests: Vec<SentRequest>,
    pub(super) sessions: HashMap<String, Transcript>,
    /// The sessions that a request may name: not those that only a card's `_meta` names.
    addressable: HashSet<String>,
    /// The children that a load has named but not replayed. Like Zed, this drops their updates.
    unloaded: HashSet<String>,
    /// Whether a child has been unloaded or closed. Its cards could have named any session.
    has_missed_cards: bool,
    /// The roots that a load found running in another process.
    elsewhere: HashSet<String>,
    capabilities: Value,
}

/// A request from the editor.
#[derive(Debug)]
pub(super) struct SentRequest {
    pub(super) id: Value,
    pub(super) response: Option<Value>,
    method: String,
    session: String,
    /// Whether this loads a session that has shown something, and its replay has yet to start.
    awaits_replay: bool,
}

fn require(holds: bool, rule: &'static str) -> RuleResult {
    if holds { Ok(()) } else { Err(rule) }
}

/// Checks a recorded wire, and gives what an editor shows for each session at its end.
pub(crate) fn transcripts(wire: &Wire) -> anyhow::Result<HashMap<String, Transcript>> {
    let mut checker = Checker::default();
    for Line { from, message } in &wire.0 {
        if *from == Sender::Server {
            checker.receive(message).map_err(anyhow::Error::msg)?;
        } else if let (Some(id), Some(method)) = (message.get("id"), message["method"].as_str()) {
            checker.expect(id.clone(), method, &message["params"]);
        }
    }
    Ok(checker.sessions)
}

impl Checker {
    /// Notes a request that is about to be sent.
    pub(super) fn expect(&mut self, id: Value, method: &str, params: &Value) {
        let session = string(&params["sessionId"]);
        match method {
            "initialize" => self.capabilities = params["clientCapabilities"].clone(),
            "session/load" | "session/resume" if !self.sessions.contains_key(&session) => {
                self.open(session.clone());
            }
            _ => {}
        }
        self.requests.push(SentRequest {
            id,
            response: None,
            awaits_replay: method == "session/load" && self.has_content(&session),
            method: method.to_owned(),
            session,
        });
    }

    pub(super) fn receive(&mut self, message: &Value) -> RuleResult {
        require(
            message["jsonrpc"] == "2.0",
            "TRANSPORT-001: not JSON-RPC 2.0",
        )?;
        let params = &message["params"];
        match message["method"].as_str() {
            None => self.response(message),
            Some("$/cancel_request") => Ok(()),
            Some("elicitation/complete") if self.offers("/elicitation/url") => Ok(()),
            Some("session/update") => self.update(&string(&params["sessionId"]), &params["update"]),
            Some(method) => self.request(method, params),
        }
    }

    fn open(&mut self, id: String) {
        self.unloaded.remove(&id);
        self.addressable.insert(id.clone());
        self.sessions.entry(id).or_default();
    }

    fn root_of<'a>(&'a self, id: &'a str) -> &'a str {
        let parent = self.sessions.get(id).and_then(|it| it.parent.as_deref());
        parent.map_or(id, |parent| self.root_of(parent))
    }

    /// Whether a turn or a replay is under way in this session's tree.
    fn is_busy(&self, id: &str) -> bool {
        // Nothing marks the end of a turn that steering has started.
        let started_turn = |response: &Value| response["result"]["outcome"] == "startedNewTurn";
        let mut own = self.requests.iter().filter(|it| it.session == id);
        self.awaits("session/prompt", id)
            || self.awaits("session/load", id)
            || own.any(|it| it.response.as_ref().is_some_and(started_turn))
    }

    /// Whether such a request is open for this session or its root.
    fn awaits(&self, method: &str, id: &str) -> bool {
        self.requests.iter().any(|it| {
            it.method == method
                && it.response.is_none()
                && (it.session == id || it.session == self.root_of(id))
        })
    }

    fn offers(&self, pointer: &str) -> bool {
        self.capabilities
            .pointer(pointer)
            .is_some_and(|it| it.is_object() || it == true)
    }

    fn response(&mut self, message: &Value) -> RuleResult {
        let mut open = self.requests.iter_mut().filter(|it| it.response.is_none());
        let sent = open.find(|it| Some(&it.id) == message.get("id"));
        let sent = sent.ok_or("JSONRPC-001, JSONRPC-003: a response to no open request")?;
        sent.response = Some(message.clone());
        let (method, session) = (sent.method.clone(), sent.session.clone());
        require(
            !sent.awaits_replay || message.get("result").is_none(),
            "LOAD-002: a load does not replay the history",
        )?;

        match (message.get("result"), message.get("error")) {
            (Some(result), None) if matches!(method.as_str(), "session/new" | "session/fork") => {
                let id = string(&result["sessionId"]);
                require(!id.is_empty(), "SESSION-001: an empty session id")?;
                require(
                    !self.sessions.contains_key(&id),
                    "SESSION-002: a session id used twice",
                )?;
                self.open(id);
            }
            (Some(_), None) if method == "session/close" && self.root_of(&session) != session => {
                self.empty(&session);
                self.has_missed_cards = true;
            }
            (Some(_), None) => {}
            (None, Some(error)) => {
                let text = string(&error["message"]);
                require(
                    error["code"].is_i64(),
                    "JSONRPC-002: an error with no integer code",
                )?;
                require(
                    !text.is_empty() && !text.contains('\n'),
                    "ERROR-001: a message that is not one line",
                )?;
            }
            _ => return Err("JSONRPC-002: not exactly one of result and error"),
        }
        let has_loaded = method == "session/load" && message.get("result").is_some();
        if (method == "session/prompt" || has_loaded) && !self.is_busy(&session) {
            self.check_all_ended(&session)?;
        }
        Ok(())
    }

    fn check_all_ended(&self, session: &str) -> RuleResult {
        for (_, shown) in self
            .sessions
            .iter()
            .filter(|(id, _)| *id == session || self.root_of(id) == session)
            .filter(|(id, _)| !self.unloaded.contains(*id) && !self.is_busy(id))
        {
            require(
                shown.rows.iter().all(Row::has_ended),
                "a tool call outlives its turn",
            )?;
            require(
                matches!(
                    shown.state["state"].as_str(),
                    None | Some("idle" | "unknown")
                ),
                "a child outlives its turn",
            )?;
        }
        Ok(())
    }

    fn request(&mut self, method: &str, params: &Value) -> RuleResult {
        let session = string(&params["sessionId"]);
        // A terminal stays in the session that it was created in, whatever has become of that.
        require(
            self.addressable.contains(&session) || params["terminalId"].is_string(),
            "a request names a session that the editor does not know",
        )?;
        match method {
            "fs/read_text_file" => require(
                self.offers("/fs/readTextFile"),
                "CLIENTCAP-001: fs is not offered",
            ),
            "fs/write_text_file" => require(
                self.offers("/fs/writeTextFile"),
                "CLIENTCAP-001: fs is not offered",
            ),
            "elicitation/create" if self.offers("/elicitation") => Ok(()),
            "session/request_permission" => {
                require(
                    self.is_busy(&session),
                    "a permission request outside a turn",
                )?;
                let call = &params["toolCall"];
                let is_new = !self.sessions[&session]
                    .rows
                    .iter()
                    .any(|row| row.id == call["toolCallId"]);
                self.tool_call(&session, call, is_new)
            }
            _ if method.starts_with("terminal/") => require(
                self.offers("/terminal"),
                "CLIENTCAP-002: terminal is not offered",
            ),
            _ => Err("CLIENTCAP-003: a method that the editor did not offer"),
        }
    }

    fn update(&mut self, session: &str, update: &Value) -> RuleResult {
        let kind = update["sessionUpdate"].as_str().unwrap_or_default();
        if self.starts_replay(session, update) {
            self.start_over(session);
        }
        if self.drops(session, update) {
            return Ok(());
        }
        let busy = self.is_busy(session);
        let shown = self.sessions.get_mut(session);
        let shown = shown.ok_or("PROMPT-002, SUBAGENT-001: an update names an unknown session")?;
        shown.updates.push(update.clone());

        let is_content = kind.ends_with("_chunk") || kind.starts_with("tool_call");
        require(
            busy || !is_content,
            "CANCEL-002: content after the prompt's response",
        )?;
        let chunk = update["content"]["text"].as_str().unwrap_or_default();
        match kind {
            "agent_message_chunk" => shown.text.push_str(chunk),
            "agent_thought_chunk" => shown.thoughts.push_str(chunk),
            "user_message_chunk" => shown.prompts.push_str(chunk),
            "tool_call" | "tool_call_update" => {
                self.tool_call(session, update, kind == "tool_call")?
            }
            "subagent_update" => self.subagent(session, update)?,
            "session_message" | "session_message_chunk" => self.session_message(session, update)?,
            "notice" => require(
                self.offers("/session/notices"),
                "CLIENTCAP-004: notices are not offered",
            )?,
            "compaction_update" | "compaction_summary_chunk" => {
                return Err("CLIENTCAP-005: compaction is not offered");
            }
            "plan_update" | "plan_removed" => {
                return Err("CLIENTCAP-006: plan updates are not offered");
            }
            _ => {}
        }
        Ok(())
    }

    fn shown(&mut self, session: &str) -> &mut Transcript {
        self.sessions.entry(session.to_owned()).or_default()
    }

    fn tool_call(&mut self, session: &str, update: &Value, starts: bool) -> RuleResult {
        let root = self.root_of(session).to_owned();
        let is_loading = self.awaits("session/load", session);
        if is_loading && string(&update["title"]).contains("is running elsewhere") {
            self.elsewhere.insert(root.clone());
        }
        // A load fails the open calls of a turn that runs elsewhere. The missed events reopen them.
        let is_catching_up = !is_loading && self.elsewhere.contains(&root);
        let rows = &mut self.shown(session).rows;
        let known = rows.iter().position(|row| row.id == update["toolCallId"]);
        let row = match (known, starts) {
            (Some(_), true) => return Err("a tool call id is used twice in one session"),
            (None, false) => return Err("an update names an unknown tool call"),
            (Some(index), false) => &mut rows[index],
            (None, true) => rows.push_mut(Row::default()),
        };
        require(
            !row.has_ended() || (row.failed_in_load && is_catching_up),
            "a tool call changes after its end",
        )?;
        row.apply(update);
        if let Some(status) = update["status"].as_str() {
            row.failed_in_load = is_loading && status == "failed";
        }

        let places = items(&update["locations"]).chain(items(&update["content"]));
        let mut paths = places.filter_map(|place| place["path"].as_str());
        require(
            paths.all(|path| Path::new(path).is_absolute()),
            "PROMPT-004: a relative path",
        )?;
        let Some(child) = named_child(update).filter(|it| !self.addressable.contains(*it)) else {
            return Ok(());
        };
        if is_loading {
            self.unload(child);
        }
        self.set_parent(session, child)
    }

    fn set_parent(&mut self, parent: &str, child: &str) -> RuleResult {
        match self.sessions.get(child) {
            Some(known) => require(
                known.parent.as_deref() == Some(parent),
                "SUBAGENT-003, SUBAGENT-004, SUBAGENT-005: a session changes its parent",
            ),
            None => {
                self.shown(child).parent = Some(parent.to_owned());
                Ok(())
            }
        }
    }

    fn subagent(&mut self, parent: &str, update: &Value) -> RuleResult {
        require(
            self.offers("/subagents"),
            "CLIENTCAP-007: subagents are not offered",
        )?;
        let child = string(&update["sessionId"]);
        self.set_parent(parent, &child)?;
        if let Some(state) = update.get("state") {
            self.shown(&child).state = state.clone();
        }
        if let Some(title) = update["title"].as_str() {
            self.shown(&child).title = title.to_owned();
        }
        self.addressable.insert(child);
        Ok(())
    }

    fn session_message(&mut self, session: &str, update: &Value) -> RuleResult {
        require(
            self.offers("/subagents"),
            "CLIENTCAP-007: subagents are not offered",
        )?;
        let (from, to) = (
            string(&update["senderSessionId"]),
            string(&update["recipientSessionId"]),
        );
        require(from != to, "SUBAGENT-007: a message to its own sender")?;
        require(
            session == from || session == to,
            "SUBAGENT-008: a message between other sessions",
        )?;
        let known = self.addressable.contains(&from) && self.addressable.contains(&to);
        require(known, "SUBAGENT-002: a message names an unknown session")?;
        if session == to {
            let texts = items(&update["content"]).filter_map(|block| block["text"].as_str());
            self.shown(session).prompts.extend(texts);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
