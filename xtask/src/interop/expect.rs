//! Checks whose errors show the value that was found.

use std::fmt::Debug;
use std::fs;

use anyhow::{Context, Result, bail, ensure};

use super::fixture::Fixture;
use super::script::{PROOF, proof_file};
use crate::editor::{Editor, Row, Transcript, transcripts};
use crate::model::Api;
use crate::wire::Wire;

/// The agent that speaks `api` ran its command, in the workspace.
pub(super) fn check_ran(fixture: &Fixture, api: Api) -> Result<()> {
    let proof = fs::read_to_string(fixture.scratch.workspace().join(proof_file(api)));
    holds(
        "the file",
        &proof.context("the command wrote no file in the workspace")?,
        PROOF,
    )
}

/// Every tool call, with its session.
pub(super) fn rows(wire: &Wire) -> Result<Vec<(String, Row)>> {
    let mut rows = Vec::new();
    for (session, shown) in transcripts(wire)? {
        rows.extend(shown.rows.into_iter().map(|row| (session.clone(), row)));
    }
    Ok(rows)
}

/// The one tool call with this in its title, which must have succeeded, and its session.
pub(super) fn card(wire: &Wire, title: &str) -> Result<(String, Row)> {
    let mut rows = rows(wire)?;
    rows.retain(|(_, row)| row.title.contains(title));
    let [(session, row)] = exactly(&format!("tool calls titled {title:?}"), rows)?;
    ensure!(row.status == "completed", "a tool call failed: {row:?}");
    Ok((session, row))
}

/// The `N` sessions below the root, in the order of their ids.
pub(super) fn children<const N: usize>(wire: &Wire) -> Result<[(String, Transcript); N]> {
    let mut children = Vec::from_iter(transcripts(wire)?);
    children.retain(|(_, shown)| shown.parent.is_some());
    children.sort_by(|a, b| a.0.cmp(&b.0));
    exactly("children", children)
}

/// A native child ended its turn, and said `answer`.
pub(super) fn check_child(child: &Transcript, answer: &str) -> Result<()> {
    holds(
        "the child's stop reason",
        &child.state["stopReason"].to_string(),
        "end_turn",
    )?;
    holds("the child's text", &child.text, answer)
}

pub(super) fn quit(editor: &Editor) -> Result<()> {
    ensure!(
        editor.quit().code == Some(0),
        "the server's exit was a failure"
    );
    Ok(())
}

pub(super) fn exactly<T: Debug, const N: usize>(what: &str, found: Vec<T>) -> Result<[T; N]> {
    match found.try_into() {
        Ok(found) => Ok(found),
        Err(found) => bail!(
            "the number of {what} is not {N}: {:.1000}",
            format!("{found:?}")
        ),
    }
}

pub(super) fn holds(what: &str, text: &str, part: &str) -> Result<()> {
    ensure!(
        text.contains(part),
        "{what} lacks {part:?}: {:.1000}",
        format!("{text:?}")
    );
    Ok(())
}
