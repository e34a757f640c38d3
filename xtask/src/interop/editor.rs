//! An editor that allows everything, once.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::PATIENCE;
use super::rig::Rig;
use crate::client::Client;
use crate::wire::items;

pub(super) struct Editor {
    client: Client,
    /// What a request that opens a session takes.
    place: Value,
    pub(super) session: String,
}

impl Editor {
    /// Starts the server. The editor's files are all empty, and its terminals run nothing.
    pub(super) fn start(rig: &Rig, lead: &str, mode: &str) -> Result<Self> {
        let (program, args) = rig.server(lead, mode)?;
        let mut client = Client::start(rig.command(program)?.args(args), PATIENCE)?;
        let mut offer =
            json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true});
        if mode == "native" {
            offer["subagents"] = json!({});
        }
        let params = json!({"protocolVersion": 1, "clientCapabilities": offer});
        client.request("initialize", params, answer)?;
        Ok(Self {
            client,
            place: json!({"cwd": rig.scratch.project(), "mcpServers": []}),
            session: String::new(),
        })
    }

    /// Starts the server, and a new session.
    pub(super) fn open(rig: &Rig, lead: &str, mode: &str) -> Result<Self> {
        let mut editor = Self::start(rig, lead, mode)?;
        let opened = editor
            .client
            .request("session/new", editor.place.clone(), answer)?;
        editor.session = opened["sessionId"].as_str().unwrap_or_default().to_owned();
        Ok(editor)
    }

    /// A request about the session.
    pub(super) fn call(&mut self, method: &str, mut params: Value) -> Result<Value> {
        params["sessionId"] = self.session.as_str().into();
        self.client.request(method, params, answer)
    }

    /// Loads, resumes or forks the session.
    pub(super) fn reopen(&mut self, method: &str) -> Result<Value> {
        self.call(method, self.place.clone())
    }

    pub(super) fn prompt(&mut self, text: &str) -> Result<()> {
        let params = json!({"prompt": [{"type": "text", "text": text}]});
        let reason = self.call("session/prompt", params)?["stopReason"].take();
        ensure!(reason == "end_turn", "the turn ended with {reason}");
        Ok(())
    }

    /// Stops the server, and gives the session's id.
    pub(super) fn quit(self) -> Result<String> {
        ensure!(
            self.client.finish()?.success(),
            "the server's exit was a failure"
        );
        Ok(self.session)
    }
}

fn answer(message: &Value) -> Option<Value> {
    Some(match message["method"].as_str()? {
        "session/request_permission" => {
            let once =
                items(&message["params"]["options"]).find(|it| it["kind"] == "allow_once")?;
            json!({"outcome": {"outcome": "selected", "optionId": once["optionId"]}})
        }
        "fs/read_text_file" => json!({"content": ""}),
        "terminal/create" => json!({"terminalId": "terminal"}),
        "terminal/wait_for_exit" => json!({"exitCode": 0}),
        "terminal/output" => {
            json!({"output": "", "truncated": false, "exitStatus": {"exitCode": 0}})
        }
        "fs/write_text_file" | "terminal/kill" | "terminal/release" => json!({}),
        _ => return None,
    })
}
