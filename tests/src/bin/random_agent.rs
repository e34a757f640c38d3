//! An ACP agent that misbehaves at random: it is noisy, dies, lingers and breaks the protocol.
//!
//! Its argument is a seed, which decides how it starts and ends. With the prompt, it decides a turn.

#[cfg(not(unix))]
fn main() {}

#[cfg(unix)]
fn main() -> std::io::Result<()> {
    let seed = std::env::args().nth(1).and_then(|it| it.parse().ok());
    agent::serve(seed.unwrap_or_default())
}

#[cfg(unix)]
mod agent {
    use std::hash::{DefaultHasher, Hash, Hasher};
    use std::io::{Result, Write, stderr, stdin, stdout};
    use std::process::{self, Command, Stdio};
    use std::sync::mpsc::{self, Receiver};
    use std::thread;
    use std::time::Duration;

    use fastrand::Rng;
    use nix::sys::signal::{SigSet, Signal};
    use serde_json::{Value, json};

    /// Outlasts every deadline of a test, but a failed test does not leave it for long.
    const LINGER: Duration = Duration::from_secs(60);

    pub(super) fn serve(seed: u64) -> Result<()> {
        let mut rng = Rng::with_seed(seed);
        let is_stubborn = rng.u8(..12) == 0;
        if is_stubborn {
            SigSet::from(Signal::SIGTERM).thread_block()?;
        }
        let (dies_at_start, resumes) = (rng.u8(..12) == 0, rng.bool());
        let (sender, inbox) = mpsc::channel();
        thread::spawn(move || {
            let lines = stdin().lines().map_while(Result::ok);
            let mut messages = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
            messages.try_for_each(|message| sender.send(message))
        });
        for message in &inbox {
            let result = match message["method"].as_str() {
                Some("initialize") => {
                    let sessions = json!({"resume": resumes.then(|| json!({}))});
                    json!({"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": sessions}})
                }
                Some(_) if dies_at_start => process::exit(3),
                Some("session/new" | "session/resume") => json!({"sessionId": "own"}),
                Some("session/prompt") => {
                    let mut hasher = DefaultHasher::new();
                    (seed, message["params"]["prompt"].to_string()).hash(&mut hasher);
                    turn(&mut Rng::with_seed(hasher.finish()), &inbox)?
                }
                _ => continue,
            };
            send(json!({"id": message["id"], "result": result}))?;
            if message["method"] == "session/prompt" {
                if rng.u8(..4) == 0 {
                    act(&mut rng, &inbox)?;
                }
                end_children()?;
            }
        }
        if is_stubborn {
            thread::sleep(LINGER);
        }
        Ok(())
    }

    fn turn(rng: &mut Rng, inbox: &Receiver<Value>) -> Result<Value> {
        for _ in 0..rng.u8(..16) {
            act(rng, inbox)?;
        }
        let odd = ["cancelled", "refusal", "max_tokens", "bored"];
        Ok(json!({"stopReason": odd.get(rng.usize(..12)).unwrap_or(&"end_turn")}))
    }

    /// Ids come from a small set, so that calls and children start twice, never, or after their end.
    fn act(rng: &mut Rng, inbox: &Receiver<Value>) -> Result<()> {
        let session = ["own", "own", "own", "own", "kid", "other kid"][rng.usize(..6)];
        let (id, kid) = (
            format!("call {}", rng.u8(..3)),
            ["kid", "other kid"][rng.usize(..2)],
        );
        let status = ["pending", "in_progress", "completed", "failed"][rng.usize(..4)];
        let call = |kind| json!({"sessionUpdate": kind, "toolCallId": id, "title": "Work", "status": status});
        let chunk =
            |kind| json!({"sessionUpdate": kind, "content": {"type": "text", "text": "Random. "}});
        let child = |state| json!({"sessionUpdate": "subagent_update", "sessionId": kid, "state": {"state": state}});
        let mut update = match rng.u8(..40) {
            0..6 => chunk("agent_message_chunk"),
            6..8 => chunk("agent_thought_chunk"),
            8..13 => call("tool_call"),
            13..18 => call("tool_call_update"),
            18..22 => child("running"),
            22..24 => child("idle"),
            24..27 => {
                let options = ["allow_once", "reject_once"]
                    .map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
                let params = json!({"sessionId": session, "toolCall": call("tool_call"), "options": options});
                send(
                    json!({"id": rng.u32(..), "method": "session/request_permission", "params": params}),
                )?;
                return pause(inbox);
            }
            27..31 => return pause(inbox),
            31..33 => return writeln!(stdout(), "{{ no JSON \u{1b}[31m"),
            33..35 => return writeln!(stderr(), "{}", "noise ".repeat(20_000)),
            35 => return send(json!({"id": "never asked", "result": {}})),
            36 => {
                let mut sleep = Command::new("sleep");
                sleep.arg(LINGER.as_secs().to_string()).stdin(Stdio::null());
                return sleep.spawn().map(drop);
            }
            37 => process::exit(rng.i32(0..3)),
            _ => json!({"sessionUpdate": "unheard_of"}),
        };
        if rng.u8(..6) == 0 {
            let parent = format!("call {}", rng.u8(..3));
            update["_meta"] = json!({"claudeCode": {"parentToolUseId": parent}});
        }
        let params = json!({"sessionId": session, "update": update});
        send(json!({"method": "session/update", "params": params}))
    }

    /// The server would wait out `idle_timeout` for a child that outlives the answer.
    fn end_children() -> Result<()> {
        ["kid", "other kid"].into_iter().try_for_each(|kid| {
            let update = json!({"sessionUpdate": "subagent_update", "sessionId": kid, "state": {"state": "idle"}});
            send(json!({"method": "session/update", "params": {"sessionId": "own", "update": update}}))
        })
    }

    /// Waits a moment for an answer or a cancel, and ignores it.
    fn pause(inbox: &Receiver<Value>) -> Result<()> {
        inbox.recv_timeout(Duration::from_millis(40)).ok();
        Ok(())
    }

    fn send(mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        writeln!(stdout(), "{message}")
    }
}
