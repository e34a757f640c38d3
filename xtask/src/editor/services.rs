//! The editor's buffers, terminals and automatic answers.
//! Nothing here runs a command, and only [`DiskHabits`] touch the disk.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::json::{items, string};

/// How an editor that works on the disk changes a file's text. It reads a missing file as empty.
#[derive(Debug, Clone, Copy)]
pub struct DiskHabits {
    /// What the editor returns for a file or buffer with this text.
    pub read: fn(&str) -> String,
    /// What the editor stores, given the file's old text and the text that it was sent.
    pub write: fn(&str, &str) -> String,
}

#[derive(Debug, Default)]
pub(super) struct Services {
    pub(super) disk: Option<DiskHabits>,
    /// Methods that get an error with this code, or no answer at all.
    pub(super) failing: HashMap<String, Option<i64>>,
    pub(super) buffers: HashMap<PathBuf, String>,
    /// The output and exit code of every command, or `None` if commands run until killed.
    pub(super) outcome: Option<(String, u32)>,
    /// Whether each permission request is allowed once, in place of waiting for the test.
    pub(super) allows_all: bool,
    terminals: usize,
    /// The `terminal/wait_for_exit` requests that are still open.
    waits: Vec<Value>,
}

impl Services {
    /// The responses that a message from the server calls for.
    pub(super) fn answer(&mut self, message: &Value) -> Vec<Value> {
        let (id, params) = (&message["id"], &message["params"]);
        let path = PathBuf::from(string(&params["path"]));
        let mut responses = Vec::new();
        let method = string(&message["method"]);
        let error = |code| json!({"id": id, "error": {"code": code, "message": "Not done"}});
        if let Some(code) = self.failing.get(&method) {
            return code.map(error).into_iter().collect();
        }
        let saved = || fs::read_to_string(&path).unwrap_or_default();
        let result = match (method.as_str(), &self.outcome) {
            ("fs/read_text_file", _) => match (self.buffers.get(&path).cloned(), self.disk) {
                (text, Some(disk)) => json!({"content": (disk.read)(&text.unwrap_or_else(saved))}),
                (Some(text), None) => json!({"content": text}),
                (None, None) => return vec![error(-32002)],
            },
            ("fs/write_text_file", _) => {
                let text = string(&params["content"]);
                if let Some(disk) = self.disk {
                    self.buffers.remove(&path);
                    if fs::write(&path, (disk.write)(&saved(), &text)).is_err() {
                        return vec![error(-32603)];
                    }
                } else {
                    self.buffers.insert(path, text);
                }
                json!({})
            }
            ("elicitation/create", _) if params["mode"] == "form" => {
                json!({"action": "accept", "content": {"asked": params["message"]}})
            }
            ("session/request_permission", _) if self.allows_all => {
                match items(&params["options"]).find(|it| it["kind"] == "allow_once") {
                    Some(it) => {
                        json!({"outcome": {"outcome": "selected", "optionId": it["optionId"]}})
                    }
                    None => json!({"outcome": {"outcome": "cancelled"}}),
                }
            }
            ("terminal/create", _) => {
                self.terminals += 1;
                json!({"terminalId": format!("terminal-{}", self.terminals)})
            }
            ("terminal/output", Some((output, code))) => {
                json!({"output": output, "truncated": false, "exitStatus": {"exitCode": code}})
            }
            ("terminal/output", None) => json!({"output": "", "truncated": false}),
            ("terminal/wait_for_exit", Some((_, code))) => json!({"exitCode": code}),
            ("terminal/wait_for_exit", None) => {
                self.waits.push(message.clone());
                return responses;
            }
            ("terminal/kill" | "terminal/release", _) => {
                let on_it = |wait: &mut Value| wait["params"]["terminalId"] == params["terminalId"];
                let ended = self.waits.extract_if(.., on_it);
                responses.extend(
                    ended.map(|wait| json!({"id": wait["id"], "result": {"signal": "SIGKILL"}})),
                );
                json!({})
            }
            _ => return responses,
        };
        responses.push(json!({"id": id, "result": result}));
        responses
    }
}
