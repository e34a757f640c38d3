//! Isolated tasks and a race, with Claude Code and Codex editing through their own tools.

use anyhow::{Result, ensure};

use super::expect::{card, holds, quit};
use super::fixture::Fixture;
use super::script::NOTES;

const GIT_STATE: &str = "git hash-object .git/index .git/HEAD; git for-each-ref; git stash list";

/// A repository with a staged, a changed and an untracked file.
pub(super) fn prepare(fixture: &Fixture, check: &str) -> Result<()> {
    let scratch = &fixture.scratch;
    let notes = ["OpenAiChat", "Anthropic", "OpenAiResponses"].join("\n.\n.\n.\n");
    scratch.write(scratch.workspace().join(NOTES), &format!("{notes}\n.\n.\n"))?;
    scratch.commit_all()?;
    scratch.write("workspace/check.sh", &format!("test -e staged && {check}"))?;
    scratch
        .sh(&format!(
            "touch staged; git add staged; echo mine >> {NOTES}"
        ))
        .map(drop)
}

pub(super) fn check_notes(fixture: &Fixture, expected: &str) -> Result<()> {
    let notes = fixture
        .scratch
        .sh(&format!("grep -v '^\\.' {NOTES} | xargs"))?;
    ensure!(
        notes.trim() == expected,
        "{NOTES} has `{}`, not `{expected}`",
        notes.trim()
    );
    Ok(())
}

pub(super) fn three_in_one_file(fixture: &Fixture) -> Result<()> {
    prepare(fixture, &format!("grep -q mine {NOTES}"))?;
    let before = fixture.scratch.sh(GIT_STATE)?;
    let editor = fixture.plain_editor()?;
    let session = editor.new_session(&fixture.scratch.workspace());

    session.prompt("@ISOLATE").finish();

    check_notes(fixture, "OPENAICHAT ANTHROPIC OPENAIRESPONSES mine")?;
    let asked = editor.received_params("session/request_permission");
    let titles: Vec<_> = asked
        .iter()
        .map(|it| it["toolCall"]["title"].to_string())
        .collect();
    let count = |part: &str| titles.iter().filter(|it| it.contains(part)).count();
    let counts = [
        count("# as the check"),
        count("Start "),
        count("Land "),
        titles.len(),
    ];
    ensure!(counts == [1, 2, 3, 6], "the questions are {titles:?}");
    session.prompt("/undo claude-agent-acp#1").finish();
    check_notes(fixture, "OPENAICHAT Anthropic OPENAIRESPONSES mine")?;
    ensure!(
        fixture.scratch.sh(GIT_STATE)? == before,
        "the repository has changed"
    );

    // Without isolation, the diffs that they report are undone.
    session.prompt("/undo").finish();
    for agent in ["claude-agent-acp", "codex-acp"] {
        session.prompt(&format!("/{agent} @SHOUT")).finish();
    }
    check_notes(fixture, "OpenAiChat ANTHROPIC OPENAIRESPONSES mine")?;
    for agent in ["claude-agent-acp", "codex-acp"] {
        session.prompt(&format!("/undo {agent}#2")).finish();
    }
    check_notes(fixture, "OpenAiChat Anthropic OpenAiResponses mine")?;
    quit(&editor)
}

/// Only Claude Code's change passes. It finishes last, so the others are not stopped.
pub(super) fn race(fixture: &Fixture) -> Result<()> {
    prepare(fixture, &format!("grep -q ANTHROPIC {NOTES}"))?;
    let editor = fixture.plain_editor()?;
    let session = editor.new_session(&fixture.scratch.workspace());

    let turn = session.prompt("/best @RACE");
    session.wait_until("two failed checks", |shown| {
        let failed = shown
            .rows
            .iter()
            .filter(|it| it.title.ends_with("1 file, check failed)"));
        failed.count() == 2
    });
    fixture.script.gate.open();
    turn.finish();

    check_notes(fixture, "OpenAiChat ANTHROPIC OpenAiResponses mine")?;
    session.prompt("/diff codex-acp#1").finish();
    holds(
        "the loser's diff",
        &session.transcript().text,
        "+OPENAIRESPONSES",
    )?;
    quit(&editor)?;
    let (_, winner) = card(&fixture.editor_wire()?, "🚀 `claude-agent-acp#1`")?;
    holds("the winner's title", &winner.title, "1 file, landed)")
}
