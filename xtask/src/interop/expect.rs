//! Checks that say, when they fail, what was there in its place.

use std::fmt::Debug;
use std::fs;

use anyhow::{Context, Result, bail, ensure};

use super::rig::Rig;
use super::script::{PROOF, proof_file};
use super::shown::{self, Call};
use crate::model::Api;
use crate::wire::Wire;

/// The agent that speaks `api` ran its command, in the workspace.
pub(super) fn check_ran(rig: &Rig, api: Api) -> Result<()> {
    let proof = fs::read_to_string(rig.scratch.project().join(proof_file(api)));
    holds(
        "the file",
        &proof.context("the command wrote no file in the workspace")?,
        PROOF,
    )
}

/// The one tool call with this in its title, which must have succeeded.
pub(super) fn card(wire: &Wire, title: &str) -> Result<Call> {
    let mut calls = shown::calls(wire);
    calls.retain(|it| it.title.contains(title));
    let [call] = exactly(&format!("tool calls titled {title:?}"), calls)?;
    ensure!(call.status == "completed", "a tool call failed: {call:?}");
    Ok(call)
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
