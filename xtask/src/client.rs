//! A blocking JSON-RPC client over a child's pipes, with a deadline on every wait.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

/// About how much is read ahead of the caller. Past that, the child waits.
const READ_AHEAD_BYTES: usize = 32 * 1024;

type Lines = VecDeque<io::Result<String>>;

/// A running child and the two ends of its pipes. Dropping it kills the child.
#[derive(Debug)]
pub struct Client {
    child: Child,
    /// Threads do the reads and writes, since pipes have no time-outs.
    outgoing: Option<Sender<String>>,
    incoming: Receiver<Lines>,
    unread: Lines,
    last_id: u64,
    patience: Duration,
}

impl Client {
    /// Starts `command`. No later call waits longer than `patience`.
    pub fn start(command: &mut Command, patience: Duration) -> Result<Self> {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child =
            child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let mut stdin = child.stdin.take().context("stdin is not a pipe")?;
        let stdout = child.stdout.take().context("stdout is not a pipe")?;

        let (outgoing, lines) = mpsc::channel::<String>();
        thread::spawn(move || {
            lines
                .iter()
                .try_for_each(|it| stdin.write_all(it.as_bytes()))
        });
        let (batches, incoming) = mpsc::sync_channel(1);
        thread::spawn(move || {
            let (mut stdout, mut batch) = (
                BufReader::with_capacity(READ_AHEAD_BYTES, stdout),
                Lines::new(),
            );
            while let Some(line) = (&mut stdout).lines().next() {
                batch.push_back(line);
                if !stdout.buffer().contains(&b'\n') && batches.send(mem::take(&mut batch)).is_err()
                {
                    break;
                }
            }
        });
        Ok(Self {
            child,
            outgoing: Some(outgoing),
            incoming,
            unread: Lines::new(),
            last_id: 0,
            patience,
        })
    }

    /// The child's process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends a request and gives its result. An error response is an error.
    ///
    /// `meanwhile` sees every other message that arrives first. For a request
    /// it returns the result to answer with; `None` answers "method not found".
    pub fn request(
        &mut self,
        method: &str,
        params: Value,
        meanwhile: impl FnMut(&Value) -> Option<Value>,
    ) -> Result<Value> {
        let id = self.send_request(method, params);
        let result = self.result_of(id, meanwhile);
        result.with_context(|| format!("{method} failed"))
    }

    /// Sends a request without waiting, and gives its id.
    pub fn send_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    /// Waits for the result of a request, as [`Self::request`] does.
    pub fn result_of(
        &mut self,
        id: u64,
        mut meanwhile: impl FnMut(&Value) -> Option<Value>,
    ) -> Result<Value> {
        let deadline = Instant::now() + self.patience;
        loop {
            let mut message = self.receive_by(deadline)?;
            let is_call = message.get("method").is_some();
            if !is_call && message["id"] == id {
                if let Some(error) = message.get("error") {
                    bail!("the response is the error {error}");
                }
                return Ok(message["result"].take());
            }
            let answer = meanwhile(&message);
            if is_call && let Some(id) = message.get("id") {
                self.send(&match answer {
                    Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                    None => json!({"jsonrpc": "2.0", "id": id,
                        "error": {"code": -32601, "message": "Method not found"}}),
                });
            }
        }
    }

    /// Sends any message. If the child is gone, the next wait says so.
    pub fn send(&self, message: &Value) {
        if let Some(outgoing) = &self.outgoing {
            outgoing.send(format!("{message}\n")).ok();
        }
    }

    /// The next message of any kind.
    pub fn receive(&mut self) -> Result<Value> {
        self.receive_by(Instant::now() + self.patience)
    }

    fn receive_by(&mut self, deadline: Instant) -> Result<Value> {
        loop {
            if let Some(line) = self.unread.pop_front() {
                let line = line.context("cannot read the process's output")?;
                return serde_json::from_str(&line)
                    .with_context(|| format!("not JSON: {line:.200}"));
            }
            // Checked first, or a child that never pauses would never time out.
            let left = deadline.checked_duration_since(Instant::now());
            let lines = left.map_or(Err(RecvTimeoutError::Timeout), |left| {
                self.incoming.recv_timeout(left)
            });
            self.unread = match lines {
                Ok(lines) => lines,
                Err(RecvTimeoutError::Timeout) => bail!("no answer within {:?}", self.patience),
                Err(RecvTimeoutError::Disconnected) => bail!("the process closed its output"),
            };
        }
    }

    /// Changes how long later calls wait.
    #[must_use]
    pub fn with_patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// Closes the child's input, as an editor does on quitting, and waits for it to exit.
    pub fn finish(mut self) -> Result<ExitStatus> {
        self.outgoing = None;
        let deadline = Instant::now() + self.patience;
        while Instant::now() < deadline {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            self.incoming.try_recv().ok();
            thread::sleep(Duration::from_millis(2));
        }
        bail!(
            "the process still ran {:?} after its input ended",
            self.patience
        )
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(60);
    const SHORT: Duration = Duration::from_millis(50);

    fn shell(script: &str, patience: Duration) -> Client {
        Client::start(Command::new("sh").args(["-c", script]), patience).unwrap()
    }

    #[test]
    fn a_request_from_the_child_is_answered_meanwhile() {
        // The child's request reuses our id, and its result is our answer.
        let script =
            r#"read -r _; echo '{"id":1,"method":"ask"}'; read -r answer; echo "$answer"; cat"#;
        let mut client = shell(script, LONG);
        let result = client.request("go", json!({}), |it| Some(it["method"].clone()));
        assert_eq!(result.unwrap(), "ask");
        assert!(client.finish().unwrap().success());
    }

    #[test]
    fn each_way_to_get_no_result_is_named() {
        for (script, patience, expected) in [
            ("exec sleep 60", SHORT, "no answer within 50ms"),
            ("exec yes {}", SHORT, "no answer within 50ms"),
            ("true", LONG, "closed its output"),
            ("echo hello", LONG, "not JSON: hello"),
            (r#"echo '{"id":1,"error":7}'"#, LONG, "the error 7"),
        ] {
            let result = shell(script, patience).request("go", json!({}), |_| None);
            let error = format!("{:#}", result.unwrap_err());
            assert!(error.contains(expected), "{script}: {error}");
        }
    }

    #[test]
    fn a_child_that_outlives_its_input_is_an_error() {
        assert!(shell("exec sleep 60", SHORT).finish().is_err());
    }
}
