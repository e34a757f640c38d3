//! The user corrects or pauses a real agent while its model is in the middle of a reply.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::expect::{check_child, children, exactly, holds, quit};
use super::fixture::Fixture;
use super::script::{HALFWAY, PROOF, report};
use crate::editor::{Editor, Pending, Session};
use crate::peers::Peer;

const STEERING: &str = "_session/steering";
const MESSAGE: &str = "Indent with tabs";

/// Claude Code and Codex get the message by steering, and opencode as its next prompt.
pub(super) fn tell(fixture: &Fixture, peer: Peer) -> Result<()> {
    let (editor, session, turn) = hold(fixture, peer)?;
    let command = format!("/tell {}#1 {MESSAGE}", peer.name());
    let params = json!({"prompt": [{"type": "text", "text": command}]});
    session.request(STEERING, params).result();

    let can_steer = peer != Peer::OpenCode;
    // Steering cuts off the held reply, but a prompt has to wait for its end.
    if !can_steer {
        fixture.script.gate.open();
    }
    turn.finish();
    quit(&editor)?;

    let theirs = fixture.peer_wire(peer)?;
    let sent = [STEERING, "session/prompt"].map(|method| theirs.calls(method).count());
    ensure!(
        sent == if can_steer { [1, 1] } else { [0, 2] },
        "the agent got {sent:?} steering requests and prompts"
    );
    check_next_request(fixture, MESSAGE)?;
    let result = fixture.script.results_for(&order(peer));
    let note = format!("[The user told this agent directly: {MESSAGE}]");
    holds("the lead's result", &result, &note)?;
    check_answer(fixture, peer, &result)
}

/// After a cancel, `/continue` resumes the agent's own session in a new process.
pub(super) fn resume(fixture: &Fixture, peer: Peer) -> Result<()> {
    let (editor, session, turn) = hold(fixture, peer)?;
    session.cancel();
    holds("the stop reason", &turn.stop_reason(), "cancelled")?;
    session.prompt("/continue @SAY").finish();
    quit(&editor)?;

    check_next_request(fixture, "Go on with your task")?;
    let lead = fixture.script.requests_for("SAY").pop();
    let lead = lead.context("the lead did not go on")?;
    check_answer(fixture, peer, &lead.user_text())
}

fn order(peer: Peer) -> String {
    format!("TASK:{}/HOLD", peer.name())
}

/// Returns once the child has run its command, and its model waits at the gate.
fn hold(fixture: &Fixture, peer: Peer) -> Result<(Editor, Session, Pending)> {
    let editor = fixture.editor("lead", "native")?;
    let session = editor.new_session(&fixture.scratch.workspace());
    let turn = session.prompt(&format!("@{}", order(peer)));
    session.child("@HOLD").wait_for_text(HALFWAY);
    fixture.script.gate.wait_for_arrivals(1);
    Ok((editor, session, turn))
}

/// One request followed the held one. It has the task, the finished command and `message`, once each.
fn check_next_request(fixture: &Fixture, message: &str) -> Result<()> {
    let requests = fixture.script.requests_for("HOLD");
    let [_first, _held, next] = exactly("the child's model requests", requests)?;
    for text in ["@HOLD", message] {
        let count = next.raw_body.matches(text).count();
        ensure!(count == 1, "the model got {text:?} {count} times");
    }
    let [output] = next.results();
    holds("the command's result", &output, PROOF)
}

/// The answer is in the child's session, and in what the lead's model got.
fn check_answer(fixture: &Fixture, peer: Peer, lead_got: &str) -> Result<()> {
    let answer = report(peer.api(), "HOLD");
    let [(_, child)] = children(&fixture.editor_wire()?)?;
    check_child(&child, &answer)?;
    holds("what the lead got", lead_got, &answer)
}
