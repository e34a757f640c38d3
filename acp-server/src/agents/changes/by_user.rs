//! An apply or an undo that the user has typed, and so has allowed.

use super::land::{MAX_MERGES, unsaved_files};
use crate::agents::Context;
use crate::changes::{Direction, Refusal, Result, SessionChanges, blocking};

/// Says what was done. After an error, no file has changed.
pub(crate) async fn carry_out(
    changes: SessionChanges,
    direction: Direction,
    cx: &Context,
) -> Result<String> {
    let mut merges = 0;
    loop {
        let (changes, turn) = (changes.clone(), cx.turn);
        let proposal = blocking(move || changes.propose(direction, turn)).await?;
        unsaved_files(&proposal.merge, cx).await?;
        merges += 1;
        match blocking(move || proposal.carry_out()).await? {
            Ok(report) => return Ok(report),
            Err(Refusal::Overtaken | Refusal::Edited(_)) if merges < MAX_MERGES => {}
            Err(refusal) => return Err(direction.explain(&refusal).into()),
        }
    }
}
