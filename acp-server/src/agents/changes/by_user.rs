//! An apply or an undo that the user has typed, and so has allowed.

use std::sync::Arc;

use super::land::{MAX_MERGES, check_no_unsaved_files, check_rules};
use crate::agents::Context;
use crate::changes::{Direction, Refusal, Result, SessionChanges, blocking, now};
use crate::permissions::Permissions;
use crate::workspace::Workspace;

/// Says what was done. After an error, no file has changed. `cx` is that of the turn, if an
/// editor has asked for this.
pub(crate) async fn carry_out(
    changes: SessionChanges,
    direction: Direction,
    (workspace, permissions): (&Workspace, &Arc<Permissions>),
    cx: Option<&Context>,
) -> Result<String> {
    let mut merges = 0;
    loop {
        let (changes, turn) = (changes.clone(), cx.map_or_else(now, |it| it.turn_began));
        let (workspace, permissions) = (workspace.clone(), Arc::clone(permissions));
        let proposal = blocking(move || {
            let proposal = changes.propose(direction, turn)?;
            if direction == Direction::Apply {
                let paths = proposal.merge.paths();
                let targets = paths.filter_map(|(path, _)| workspace.resolve_as_given(&path).ok());
                check_rules(&Vec::from_iter(targets), &permissions)?;
            }
            Ok(proposal)
        });
        let proposal = proposal.await?;
        if let Some(cx) = cx {
            check_no_unsaved_files(&proposal.merge, cx).await?;
        }
        merges += 1;
        match blocking(move || proposal.carry_out()).await? {
            Ok(report) => return Ok(report),
            Err(Refusal::Overtaken | Refusal::Edited(_)) if merges < MAX_MERGES => {}
            Err(refusal) => return Err(direction.explain(&refusal).into()),
        }
    }
}
