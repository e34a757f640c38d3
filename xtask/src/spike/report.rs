//! The spike's output, for a reader who has not seen the RFC.

use std::path::Path;

use super::judge::{Answer, Finding, Findings, Verdict};

pub(super) const INTRODUCTION: &str = "\
Can an editor show a subagent's own session?

In ACP the editor opens each session, but a subagent's is started by the server.
Its updates can be shown live only if the editor keeps them (\"Go\" in phase 0 of
RFC-0027). If not (\"No-Go\"), the server must copy them into the lead's tool call.

Each client below runs the real server over pipes, on scripted models. It sends a
prompt that starts two subagents, reopens the thread in a new server process, and
sends another. A SIMULATED client is a stand-in that this command plays: it tests
the server, and proves nothing about any editor.
";

pub(super) fn section(client: &str, findings: &Findings) -> String {
    let transport = rows(&[
        (
            "Does each subagent get a session of its own?",
            &findings.own_sessions,
        ),
        (
            "Does the client keep updates for a session it was never told of?",
            &findings.kept_untold,
        ),
        (
            "Can the server open the session, by sending it session/new?",
            &findings.opened_by_server,
        ),
        (
            "Does it keep them once subagent_update has announced the session?",
            &findings.kept_announced,
        ),
    ]);
    let verdict = match findings.verdict() {
        Verdict::Go => "Go. A subagent's updates can simply be sent.",
        Verdict::GoOnceTold => "Go, if the server first tells the client of the session.",
        Verdict::NoGo => "No-Go. Live, a subagent has to be shown in the lead's tool call.",
        Verdict::Undecided => "none. The answers above do not settle it.",
    };
    let experience = rows(&[
        (
            "Live, does each subagent's answer reach the client?",
            &findings.shown_live,
        ),
        (
            "Reopened, does each subagent's transcript reach it?",
            &findings.shown_reopened,
        ),
        ("Does the conversation then continue?", &findings.continues),
    ]);
    format!("\n{client}\n{transport}  Verdict: {verdict}\n{experience}")
}

fn rows(questions: &[(&str, &Finding)]) -> String {
    let rows = questions
        .iter()
        .map(|(question, Finding { answer, seen })| {
            let answer = match answer {
                Answer::Yes => "yes",
                Answer::No => "no",
                Answer::Untried => "untried",
                Answer::Unclear => "unclear",
            };
            format!("  {answer:<8} {question}\n{:13}{seen}\n", "")
        });
    rows.collect()
}

/// `saved` is where a real Zed's files are, if one ran.
pub(super) fn conclusion(failed: &[String], saved: Option<&Path>) -> String {
    let result = match failed {
        [] => "Passed: the subagents reached every client, live and reopened.\n".to_owned(),
        _ => failed
            .iter()
            .map(|it| format!("FAILED for {it}\n"))
            .collect(),
    };
    let zed = match saved {
        Some(folder) => format!(
            "Zed's screenshots, wire and log are in {}",
            folder.display()
        ),
        None => "No real editor ran. Add --zed PATH to drive Zed.".to_owned(),
    };
    format!("\n{result}{zed}\n")
}
