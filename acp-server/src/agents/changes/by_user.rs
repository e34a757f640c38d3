//! An apply or an undo that the user has typed, and so has allowed.

use std::sync::Arc;

use super::land::{MAX_MERGES, check_rules_for, unsaved_files};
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
        let services = Arc::clone(&cx.services);
        let proposal = blocking(move || {
            let proposal = changes.propose(direction, turn)?;
            if direction == Direction::Apply {
                check_rules_for(&proposal.merge, &services.workspace, &services.permissions)?;
            }
            Ok(proposal)
        });
        let proposal = proposal.await?;
        unsaved_files(&proposal.merge, cx).await?;
        merges += 1;
        match blocking(move || proposal.carry_out()).await? {
            Ok(report) => return Ok(report),
            Err(Refusal::Overtaken | Refusal::Edited(_)) if merges < MAX_MERGES => {}
            Err(refusal) => return Err(direction.explain(&refusal).into()),
        }
    }
}
