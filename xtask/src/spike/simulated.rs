//! Simulated editors, which differ only in which sessions they know.
//!
//! The test editor talks to the server. Its wire then decides which updates
//! each kind of editor would have dropped, and how it would answer the probes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::evidence::{Dropped, Evidence};
use super::probe::Probe;
use super::scenario::{self, FILE, PROMPT, SECOND_PROMPT};
use crate::editor::{Capability, Editor};
use crate::monitor::Deadline;
use crate::scratch::Scratch;
use crate::wire::{Line, Sender, Wire};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Takes every session id, as RFC-0027 hoped that Zed would.
    Accepting,
    /// Knows only the sessions that it opened, as Zed 0.226 does.
    ZedLike,
    /// Also knows the sessions that a `subagent_update` announces.
    Native,
}

impl Kind {
    pub(super) const ALL: [Self; 3] = [Self::Accepting, Self::ZedLike, Self::Native];

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Accepting => "a client that accepts unknown sessions",
            Self::ZedLike => "a client that behaves as Zed 0.226 does",
            Self::Native => "a client with the protocol's native subagents",
        }
    }

    /// The session that this client loads for a tool call of a reopened thread.
    fn child_named_in(self, update: &Value) -> Option<&str> {
        let meta = &update["_meta"];
        match self {
            Self::Accepting => meta["subagent_session_info"]["session_id"].as_str(),
            Self::ZedLike => meta["subagent_session_id"].as_str(),
            Self::Native => None,
        }
    }
}

/// Plays the scenario: a turn, then the same thread and another turn in a new process.
pub(super) fn play(kind: Kind, server: &Path) -> Result<Evidence> {
    let (scratch, _deadline) = (Scratch::new()?, Deadline::long());
    let (args, project) = (scenario::install(&scratch)?, scratch.workspace());
    let text = fs::read_to_string(project.join(FILE))?;
    let start = || {
        let mut offer = vec![Capability::Fs];
        offer.extend((kind == Kind::Native).then_some(Capability::Subagents));
        let editor = Editor::start(scratch.command(server).args(&args), &offer);
        editor.set_buffer(project.join(FILE), &text);
        editor
    };

    // An error response to a prompt or a load is evidence, and not a reason to stop.
    let first = start();
    let root = first.new_session(&project);
    root.prompt(PROMPT).response();
    first.quit();

    let second = start();
    let root = second.session(&root.id);
    root.load(&project).response();
    let replay = second.wire();
    let children = replay
        .updates()
        .filter_map(|(_, it)| kind.child_named_in(it));
    for child in children.collect::<BTreeSet<_>>() {
        second.session(child).load(&project).response();
    }
    root.prompt(SECOND_PROMPT).response();
    second.quit();

    let simulate = |wire| simulate(kind, wire, &project, &text);
    let (live, dropped_live) = simulate(first.wire());
    Ok(Evidence {
        live,
        reopened: simulate(second.wire()).0,
        dropped: Dropped {
            live: dropped_live,
            reopening: simulate(second.wire().before_prompt()).1,
        },
    })
}

/// Adds the probes and this kind of editor's answers to a wire, and counts the updates it drops.
fn simulate(kind: Kind, wire: Wire, project: &Path, file_text: &str) -> (Wire, usize) {
    let mut probe = Probe::new(project.to_owned());
    let (mut lines, mut known, mut dropped) = (Vec::new(), BTreeSet::new(), 0);
    for line in wire.0 {
        let is_known = kind == Kind::Accepting || known.contains(line.session());
        let opened = match line.update() {
            Some(_) if !is_known => {
                dropped += 1;
                None
            }
            Some(update)
                if kind == Kind::Native && update["sessionUpdate"] == "subagent_update" =>
            {
                update["sessionId"].as_str()
            }
            _ if line.calls("session/load") => Some(line.session()),
            _ => line.message["result"]["sessionId"].as_str(),
        };
        known.extend(opened.map(str::to_owned));
        let requests = probe.after(&line);
        lines.push(line);
        for request in requests {
            let mut message = answer(&request, is_known, file_text);
            message["id"] = request.message["id"].clone();
            lines.extend([
                request,
                Line {
                    from: Sender::Client,
                    message,
                },
            ]);
        }
    }
    (Wire(lines), dropped)
}

fn answer(probe: &Line, is_known: bool, file_text: &str) -> Value {
    // ACP gives a client no `session/new` to serve.
    if !probe.calls("fs/read_text_file") {
        json!({"error": {"code": -32601, "message": "Method not found"}})
    } else if is_known {
        json!({"result": {"content": file_text}})
    } else {
        json!({"error": {"code": -32603, "message": "Unknown session"}})
    }
}
