//! The editor's buffers, terminals and automatic answers.
//! Nothing here touches the disk or runs a command.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::json::{items, string};

#[derive(Debug, Default)]
pub(super) struct Services {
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
        let result = match (string(&message["method"]).as_str(), &self.outcome) {
            ("fs/read_text_file", _) => match self.buffers.get(&path) {
                Some(text) => json!({"content": text}),
                None => {
                    let error = json!({"code": -32002, "message": "Resource not found"});
                    return vec![json!({"id": id, "error": error})];
                }
            },
            ("fs/write_text_file", _) => {
                self.buffers.insert(path, string(&params["content"]));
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
