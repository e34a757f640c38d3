//! What is played, and what each play must show on the wire and to the model.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::PATIENCE;
use super::editor::Editor;
use super::expect::{card, check_ran, exactly, holds};
use super::rig::Rig;
use super::script::{PROOF, proof_file, report};
use super::shown;
use crate::client::Client;
use crate::model::{Api, Input};
use crate::peers::Peer;
use crate::wire::{Wire, items};

type Scenario = fn(&Rig) -> Result<()>;

pub(super) const ALL: [(&str, Scenario); 12] = [
    ("own-methods", own_methods),
    ("acpx-delegates", acpx),
    ("subagent-claude", |rig| subagent(rig, Peer::Claude)),
    ("subagent-codex", |rig| subagent(rig, Peer::Codex)),
    ("subagent-opencode", |rig| subagent(rig, Peer::OpenCode)),
    ("lead-claude", |rig| lead(rig, Peer::Claude)),
    ("lead-codex", |rig| lead(rig, Peer::Codex)),
    ("lead-opencode", |rig| lead(rig, Peer::OpenCode)),
    ("parallel-and-replay", parallel_and_replay),
    ("nested-tool_box", nested_in_tool_box),
    ("nested-zed", nested_in_zed),
    ("nested-native", nested_in_native),
];

const PERMISSION: &str = "session/request_permission";

/// Gives the validator the methods and the display modes that the other scenarios leave out.
fn own_methods(rig: &Rig) -> Result<()> {
    for mode in ["legacy", "inline"] {
        let mut editor = Editor::open(rig, "lead", mode)?;
        editor.prompt("@TASK:helper/WRITE,helper/RUN")?;
        editor.call("session/set_mode", json!({"modeId": "read-only"}))?;
        editor.call(
            "session/set_config_option",
            json!({"configId": "mode", "value": "ask"}),
        )?;
        editor.call("session/list", json!({}))?;
        for method in ["session/fork", "session/load", "session/resume"] {
            editor.call("session/close", json!({}))?;
            editor.reopen(method)?;
        }
        editor.call("session/delete", json!({}))?;
        ensure!(editor.prompt("@SAY").is_err(), "a deleted session answered");
        editor.quit()?;

        let wire = rig.editor_wire()?;
        for method in [
            PERMISSION,
            "fs/write_text_file",
            "terminal/create",
            "terminal/release",
        ] {
            wire.call(method)
                .with_context(|| format!("no {method} in {mode}"))?;
        }
    }
    Ok(())
}

fn acpx(rig: &Rig) -> Result<()> {
    let (program, args) = rig.server("lead", "auto")?;
    let words = [program].into_iter().chain(args);
    let line: Vec<_> = words.map(|word| json!(word).to_string()).collect();
    let mut acpx = rig.command(rig.packages.join(".bin/acpx"))?;
    acpx.args([
        "--agent",
        &line.join(" "),
        "--approve-all",
        "--format",
        "json",
    ]);
    let mut acpx = Client::start(acpx.args(["exec", "@TASK:helper/RUN"]), PATIENCE)?;
    let stop_reason = loop {
        let message = acpx.receive().context("acpx printed no end of the turn")?;
        if let Some(reason) = message["result"].get("stopReason") {
            break reason.clone();
        }
    };
    ensure!(
        stop_reason == "end_turn",
        "the turn ended with {stop_reason}"
    );
    ensure!(acpx.finish()?.success(), "acpx failed");

    check_ran(rig, Api::Chat)?;
    let card = card(&rig.editor_wire()?, "🚀 `helper`")?;
    holds("the card", &card.text, PROOF)?;
    holds(
        "the lead's result",
        &rig.script.results_for("TASK:helper/RUN"),
        PROOF,
    )
}

/// The peer runs a command, after its request has gone to the editor and back.
fn subagent(rig: &Rig, peer: Peer) -> Result<()> {
    let order = format!("TASK:{}/RUN", peer.name());
    let (_, wire) = one_turn(rig, "lead", "native", &order)?;
    let [child] = exactly("children", shown::children(&wire))?;
    holds("the child's stop reason", &child.stop_reason, "end_turn")?;
    holds("the child's text", &child.said, &report(peer.api(), "RUN"))?;
    holds("the lead's result", &rig.script.results_for(&order), PROOF)?;
    check_ran(rig, peer.api())?;

    let file = proof_file(peer.api());
    let command = card(&wire, &file)?;
    ensure!(
        command.session == child.session,
        "the command is not in the child's session"
    );
    holds("the command's output", &command.text, PROOF)?;
    let requests = wire
        .calls(PERMISSION)
        .filter(|it| it.session() == child.session);
    let [_start, asked] = exactly("permission requests", requests.collect())?;
    holds("the permission request", &asked.message.to_string(), &file)?;

    let theirs = rig.peer_wire(peer)?;
    let answer = theirs
        .response_to(PERMISSION)
        .context("the agent got no permission")?;
    let chosen = &answer["result"]["outcome"]["optionId"];
    let mut offered = theirs
        .calls(PERMISSION)
        .flat_map(|it| items(&it.message["params"]["options"]));
    ensure!(
        offered.any(|it| it["optionId"] == *chosen && it["kind"] == "allow_once"),
        "the agent got {answer}, and not its option to allow once"
    );
    Ok(())
}

/// The peer delegates through our MCP server, and only the card shows that.
fn lead(rig: &Rig, peer: Peer) -> Result<()> {
    let (order, answer) = ("TASK:helper/SAY", report(Api::Chat, "SAY"));
    let (root, wire) = one_turn(rig, peer.name(), "tool_box", order)?;
    let mut rows = shown::calls(&wire);
    // Codex remarks that it does not know the model.
    rows.retain(|it| !it.title.starts_with('⚠'));
    exactly::<_, 1>("tool calls", rows)?;
    holds("the card", &card(&wire, "🚀 `helper`")?.text, &answer)?;
    exactly::<_, 0>("permission requests", wire.calls(PERMISSION).collect())?;
    holds("the lead's result", &rig.script.results_for(order), &answer)?;
    holds(
        "the lead's text",
        &shown::said(&wire, &root),
        &report(peer.api(), order),
    )
}

/// Claude leads the other two at once. A new server shows the same, and Claude remembers.
fn parallel_and_replay(rig: &Rig) -> Result<()> {
    let (lead, peers) = (Peer::Claude, [Peer::Codex, Peer::OpenCode]);
    let order = format!("TASK:{}/MEET,{}/MEET", peers[0].name(), peers[1].name());
    let (root, live) = one_turn(rig, lead.name(), "native", &order)?;
    ensure!(rig.script.have_met(), "the two were never at work together");
    let children: [_; 2] = exactly("children", shown::children(&live))?;
    for peer in peers {
        let child = children
            .iter()
            .find(|it| it.title == peer.name() && it.parent == root);
        let child = child.with_context(|| format!("{} is no child of the lead", peer.name()))?;
        let answer = report(peer.api(), "MEET");
        holds("the child's stop reason", &child.stop_reason, "end_turn")?;
        holds("the child's text", &child.said, &answer)?;
        holds(
            "the lead's results",
            &rig.script.results_for(&order),
            &answer,
        )?;
        check_ran(rig, peer.api())?;
    }

    let mut editor = Editor::start(rig, lead.name(), "native")?;
    editor.session.clone_from(&root);
    editor.reopen("session/load")?;
    let replay = rig.editor_wire()?;
    let replayed = shown::children(&replay);
    ensure!(
        replayed == children,
        "{children:?} were replayed as {replayed:?}"
    );
    holds(
        "the replay",
        &shown::said(&replay, &root),
        &shown::said(&live, &root),
    )?;
    for peer in peers {
        card(&replay, &proof_file(peer.api()))?;
    }

    editor.prompt("@SAY")?;
    editor.quit()?;
    let prompts = [format!("@{order}"), "@SAY".to_owned()];
    let remembers = rig.script.requests().iter().any(|request| {
        let inputs = request.inputs();
        prompts.iter().all(|prompt| {
            inputs
                .iter()
                .any(|it| matches!(it, Input::Prompt(text) if text.contains(prompt)))
        })
    });
    ensure!(
        remembers,
        "after the restart, the lead had lost its first turn"
    );
    Ok(())
}

fn nested_in_tool_box(rig: &Rig) -> Result<()> {
    let (_, wire) = claude_spawns(rig, "tool_box")?;
    let outer = card(&wire, "`claude-agent-acp`: SPAWN")?;
    holds("the outer card", &outer.text, "`general-purpose`: Say it")?;
    let inner = card(&wire, "`claude-agent-acp` › `general-purpose`")?;
    check_nested_text(&inner.text)
}

fn nested_in_zed(rig: &Rig) -> Result<()> {
    let (root, wire) = claude_spawns(rig, "zed")?;
    let mut cards = shown::calls(&wire);
    cards.retain(|it| it.child.is_some());
    let [outer, inner] = exactly("cards", cards)?;
    ensure!(
        outer.session == root && outer.child.as_ref() == Some(&inner.session),
        "{inner:?} is not nested in {outer:?}"
    );
    holds("the inner card's status", &inner.status, "completed")?;
    check_nested_text(&shown::said(&wire, &inner.child.unwrap_or_default()))
}

fn nested_in_native(rig: &Rig) -> Result<()> {
    let (root, wire) = claude_spawns(rig, "native")?;
    let [outer, inner] = exactly("children", shown::children(&wire))?;
    ensure!(
        outer.parent == root && inner.parent == outer.session,
        "{inner:?} is not nested in {outer:?}"
    );
    holds(
        "the inner child's stop reason",
        &inner.stop_reason,
        "end_turn",
    )?;
    check_nested_text(&inner.said)
}

/// Our lead delegates to Claude, which starts a subagent of its own.
fn claude_spawns(rig: &Rig, mode: &str) -> Result<(String, Wire)> {
    let order = format!("TASK:{}/SPAWN", Peer::Claude.name());
    let turn = one_turn(rig, "lead", mode, &order)?;
    holds(
        "the lead's result",
        &rig.script.results_for(&order),
        &report(Api::Anthropic, "SAY"),
    )?;
    Ok(turn)
}

fn check_nested_text(text: &str) -> Result<()> {
    let expected = report(Api::Anthropic, "SAY") + ".";
    ensure!(text.trim() == expected, "the inner subagent shows {text:?}");
    Ok(())
}

/// Gives the session's id and the editor's wire.
fn one_turn(rig: &Rig, lead: &str, mode: &str, order: &str) -> Result<(String, Wire)> {
    let mut editor = Editor::open(rig, lead, mode)?;
    editor.prompt(&format!("@{order}"))?;
    Ok((editor.quit()?, rig.editor_wire()?))
}
