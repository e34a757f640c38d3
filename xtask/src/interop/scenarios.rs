//! The scenarios, and what each must show on the wire and to the model.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::expect::{card, check_child, check_ran, children, exactly, holds, quit, rows};
use super::fixture::Fixture;
use super::script::{PROOF, proof_file, report};
use super::{changes, control, hosts, toad};
use crate::editor::{Transcript, transcripts};
use crate::json::items;
use crate::model::Api;
use crate::peers::Peer;
use crate::process::Process;
use crate::wire::Wire;

type Scenario = fn(&Fixture) -> Result<()>;

pub(super) const ALL: [(&str, Scenario); 24] = [
    ("own-methods", own_methods),
    ("acpx-delegates", acpx),
    (toad::SCENARIO, toad::delegates),
    ("subagent-claude", |fixture| subagent(fixture, Peer::Claude)),
    ("subagent-codex", |fixture| subagent(fixture, Peer::Codex)),
    ("subagent-opencode", |fixture| {
        subagent(fixture, Peer::OpenCode)
    }),
    ("lead-claude", |fixture| lead(fixture, Peer::Claude)),
    ("lead-codex", |fixture| lead(fixture, Peer::Codex)),
    ("lead-opencode", |fixture| lead(fixture, Peer::OpenCode)),
    ("tell-claude", |fixture| {
        control::tell(fixture, Peer::Claude)
    }),
    ("tell-codex", |fixture| control::tell(fixture, Peer::Codex)),
    ("tell-opencode", |fixture| {
        control::tell(fixture, Peer::OpenCode)
    }),
    ("continue-claude", |fixture| {
        control::resume(fixture, Peer::Claude)
    }),
    ("continue-codex", |fixture| {
        control::resume(fixture, Peer::Codex)
    }),
    ("continue-opencode", |fixture| {
        control::resume(fixture, Peer::OpenCode)
    }),
    ("isolated-and-undo", changes::three_in_one_file),
    ("race", changes::race),
    ("ssh", hosts::ssh),
    ("ssh-external", hosts::external_over_ssh),
    (hosts::KUBERNETES, hosts::kubernetes),
    ("parallel-and-replay", parallel_and_replay),
    ("nested-tool_box", nested_in_tool_box),
    ("nested-zed", nested_in_zed),
    ("nested-native", nested_in_native),
];

const PERMISSION: &str = "session/request_permission";

/// Gives the validator the methods and the display modes that the other scenarios leave out.
fn own_methods(fixture: &Fixture) -> Result<()> {
    for mode in ["legacy", "inline"] {
        let (editor, project) = (fixture.editor("lead", mode)?, fixture.scratch.workspace());
        let session = editor.new_session(&project);
        session.prompt("@TASK:helper/WRITE,helper/RUN").finish();
        session.set_mode("read-only").result();
        let option = json!({"configId": "mode", "value": "ask"});
        session
            .request("session/set_config_option", option)
            .result();
        editor.request("session/list", json!({})).result();
        for method in ["session/fork", "session/load", "session/resume"] {
            session.close().result();
            session.open_by(method, &project).result();
        }
        session.request("session/delete", json!({})).result();
        session.prompt("@SAY").error();
        quit(&editor)?;

        let wire = fixture.editor_wire()?;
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

fn acpx(fixture: &Fixture) -> Result<()> {
    let (program, args) = fixture.server("lead", "auto")?;
    let words = [program].into_iter().chain(args);
    let line: Vec<_> = words.map(|word| json!(word).to_string()).collect();
    let mut acpx = fixture.command(fixture.packages.join(".bin/acpx"));
    acpx.args([
        "--agent",
        &line.join(" "),
        "--approve-all",
        "--format",
        "json",
    ]);
    let exit = Process::spawn(acpx.args(["exec", "@TASK:helper/RUN"])).exit();
    let messages = serde_json::Deserializer::from_str(&exit.stdout).into_iter();
    let messages: Vec<Value> = messages.collect::<Result<_, _>>()?;
    let stop_reason = messages
        .iter()
        .find_map(|it| it["result"].get("stopReason"));
    let stop_reason = stop_reason.context("acpx printed no end of the turn")?;
    ensure!(
        stop_reason == "end_turn",
        "the turn ended with {stop_reason}"
    );
    ensure!(exit.code == Some(0), "acpx failed");

    check_ran(fixture, Api::OpenAiChat)?;
    let (_, card) = card(&fixture.editor_wire()?, "🚀 `helper#1`")?;
    holds("the card", &card.text(), PROOF)?;
    holds(
        "the lead's result",
        &fixture.script.results_for("TASK:helper/RUN"),
        PROOF,
    )
}

/// The peer runs a command, after its request has gone to the editor and back.
fn subagent(fixture: &Fixture, peer: Peer) -> Result<()> {
    let order = format!("TASK:{}/RUN", peer.name());
    let (_, wire) = one_turn(fixture, "lead", "native", &order)?;
    let [(child, shown)] = children(&wire)?;
    check_child(&shown, &report(peer.api(), "RUN"))?;
    holds(
        "the lead's result",
        &fixture.script.results_for(&order),
        PROOF,
    )?;
    check_ran(fixture, peer.api())?;

    let file = proof_file(peer.api());
    let (session, command) = card(&wire, &file)?;
    ensure!(
        session == child,
        "the command is not in the child's session"
    );
    holds("the command's output", &command.text(), PROOF)?;
    let requests = wire.calls(PERMISSION).filter(|it| it.session() == child);
    let [_start, asked] = exactly("permission requests", requests.collect())?;
    holds("the permission request", &asked.message.to_string(), &file)?;

    let theirs = fixture.peer_wire(peer)?;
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
fn lead(fixture: &Fixture, peer: Peer) -> Result<()> {
    let (order, answer) = ("TASK:helper/SAY", report(Api::OpenAiChat, "SAY"));
    let (root, wire) = one_turn(fixture, peer.name(), "tool_box", order)?;
    let mut rows = rows(&wire)?;
    // Codex remarks that it does not know the model.
    rows.retain(|(_, it)| !it.title.starts_with('⚠'));
    exactly::<_, 1>("tool calls", rows)?;
    holds("the card", &card(&wire, "🚀 `helper#1`")?.1.text(), &answer)?;
    exactly::<_, 0>("permission requests", wire.calls(PERMISSION).collect())?;
    holds(
        "the lead's result",
        &fixture.script.results_for(order),
        &answer,
    )?;
    holds(
        "the lead's text",
        &transcripts(&wire)?[&root].text,
        &report(peer.api(), order),
    )
}

/// Claude leads the other two at once. A new server shows the same, and Claude remembers.
fn parallel_and_replay(fixture: &Fixture) -> Result<()> {
    let (lead, peers) = (Peer::Claude, [Peer::Codex, Peer::OpenCode]);
    let order = format!("TASK:{}/MEET,{}/MEET", peers[0].name(), peers[1].name());
    let (root, live) = one_turn(fixture, lead.name(), "native", &order)?;
    ensure!(
        fixture.script.have_met(),
        "the two agents never ran at the same time"
    );
    let live_children = children::<2>(&live)?;
    for peer in peers {
        let title = format!("{}#1: MEET", peer.name());
        let is_it = |it: &Transcript| it.title == title && it.parent.as_ref() == Some(&root);
        let child = live_children.iter().find(|(_, it)| is_it(it));
        let child = child.with_context(|| format!("{} is no child of the lead", peer.name()))?;
        let answer = report(peer.api(), "MEET");
        check_child(&child.1, &answer)?;
        holds(
            "the lead's results",
            &fixture.script.results_for(&order),
            &answer,
        )?;
        check_ran(fixture, peer.api())?;
    }

    let editor = fixture.editor(lead.name(), "native")?;
    let session = editor.session(&root);
    session.load(&fixture.scratch.workspace()).result();
    let replay = fixture.editor_wire()?;
    let outline = |(id, it): (String, Transcript)| {
        (
            id,
            it.parent,
            it.title,
            it.state["stopReason"].clone(),
            it.text,
        )
    };
    let [before, after] = [live_children, children(&replay)?].map(|it| it.map(outline));
    ensure!(before == after, "{before:?} were replayed as {after:?}");
    let [before, after] = [transcripts(&live)?, transcripts(&replay)?];
    holds("the replay", &after[&root].text, &before[&root].text)?;
    for peer in peers {
        card(&replay, &proof_file(peer.api()))?;
    }

    session.prompt("@SAY").finish();
    quit(&editor)?;
    let prompts = [format!("@{order}"), "@SAY".to_owned()];
    let remembers = fixture.script.requests().iter().any(|request| {
        let said = request.user_text();
        prompts.iter().all(|prompt| said.contains(prompt))
    });
    ensure!(
        remembers,
        "after the restart, the lead had lost its first turn"
    );
    Ok(())
}

fn nested_in_tool_box(fixture: &Fixture) -> Result<()> {
    let (_, wire) = claude_spawns(fixture, "tool_box")?;
    let (_, outer) = card(&wire, "`claude-agent-acp#1`: SPAWN")?;
    holds(
        "the outer card",
        &outer.text(),
        "`general-purpose#1`: Say it",
    )?;
    let (_, inner) = card(&wire, "`claude-agent-acp#1` › `general-purpose#1`")?;
    check_nested_text(&inner.text())
}

fn nested_in_zed(fixture: &Fixture) -> Result<()> {
    let (root, wire) = claude_spawns(fixture, "zed")?;
    let mut cards = rows(&wire)?;
    let names_child = |it: &Value| it["_meta"]["subagent_session_info"].is_object();
    cards.retain(|(_, row)| row.history.iter().any(names_child));
    cards.sort_by_key(|(session, _)| *session != root);
    let [_, (_, inner)] = exactly("cards", cards)?;
    holds("the inner card's status", &inner.status, "completed")?;
    check_nested_text(&grandchild(&wire, &root)?.text)
}

fn nested_in_native(fixture: &Fixture) -> Result<()> {
    let (root, wire) = claude_spawns(fixture, "native")?;
    let inner = grandchild(&wire, &root)?;
    check_child(&inner, &report(Api::Anthropic, "SAY"))?;
    check_nested_text(&inner.text)
}

/// The only child of the root's only child.
fn grandchild(wire: &Wire, root: &str) -> Result<Transcript> {
    let mut both = children::<2>(wire)?;
    both.sort_by_key(|(_, it)| it.parent.as_deref() != Some(root));
    let [(outer_id, outer), (_, inner)] = both;
    ensure!(
        outer.parent.as_deref() == Some(root) && inner.parent == Some(outer_id),
        "{inner:?} is not nested in {outer:?}"
    );
    Ok(inner)
}

/// Our lead delegates to Claude, which starts a subagent of its own.
fn claude_spawns(fixture: &Fixture, mode: &str) -> Result<(String, Wire)> {
    let order = format!("TASK:{}/SPAWN", Peer::Claude.name());
    let turn = one_turn(fixture, "lead", mode, &order)?;
    holds(
        "the lead's result",
        &fixture.script.results_for(&order),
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
fn one_turn(fixture: &Fixture, lead: &str, mode: &str, order: &str) -> Result<(String, Wire)> {
    let editor = fixture.editor(lead, mode)?;
    let session = editor.new_session(&fixture.scratch.workspace());
    session.prompt(&format!("@{order}")).finish();
    quit(&editor)?;
    Ok((session.id, fixture.editor_wire()?))
}
