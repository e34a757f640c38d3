//! `acp-server sessions diff`, `apply` and `undo`.

use std::io::{self, IsTerminal, Write};

use serde_json::{Value, json};
use session_manager::{Store, StoredSession};

use super::lookup;
use crate::agents::changes::{MAX_MERGES, check_rules_for};
use crate::changes::{
    ChangeData, Direction, Record, Refusal, SessionChanges, TOPIC, now, recover_all,
};
use crate::cli::output::{Result, Stdout, print_note};
use crate::cli::terminal::text::printable;
use crate::config::Config;
use crate::permissions::{Permissions, ProjectRules};
use crate::workspace::Workspace;

/// All changes in the session's tree. This blocks, which is harmless while nothing else runs.
pub(super) async fn of_tree(store: &Store, session: &StoredSession) -> Result<SessionChanges> {
    let data = ChangeData::of(store);
    recover_all(&data).iter().for_each(|it| print_note(it));
    let notes = store.notes(Some(&session.root_id), TOPIC).await?;
    let family = store.family(&session.id).await?;
    Ok(SessionChanges::load(&data, &family, notes)?)
}

pub(super) async fn diff(store: &Store, id: &str, of_ignored: bool, out: &mut Stdout) -> Result {
    let session = lookup::find(store, id).await?;
    let changes = of_tree(store, &session).await?;
    let changes = match session.parent_id {
        Some(_) => changes.of_agent(&session.id),
        None if of_ignored => changes,
        None => changes.in_workspace(),
    };
    let patch = changes.patch(None, of_ignored)?;
    if patch.is_empty() {
        print_note("There is no such change; `acp-server sessions show` lists them.");
    }
    match io::stdout().is_terminal() {
        true => Ok(write!(
            out,
            "{}",
            printable(&String::from_utf8_lossy(&patch))
        )?),
        false => Ok(out.write_all(&patch)?),
    }
}

pub(super) async fn carry_out(
    store: &Store,
    id: &str,
    direction: Direction,
    out: &mut Stdout,
) -> Result {
    let session = lookup::find(store, id).await?;
    let changes = of_tree(store, &session).await?;
    let changes = match (&session.parent_id, direction) {
        (None, Direction::Undo) => changes.of_last_turn(),
        _ => changes.of_agent(&session.id),
    };
    let cwd = store.find(&session.root_id).await?.setup.cwd;
    let settings = Config::load(None)
        .map(|it| it.permissions)
        .unwrap_or_default();
    let permissions = Permissions::new(settings, &cwd, ProjectRules::default());
    permissions.load_rules();
    let (workspace, mut merges) = (Workspace::new(cwd, Vec::new()), 0);
    loop {
        merges += 1;
        let done = changes.propose(direction, now()).and_then(|proposal| {
            if direction == Direction::Apply {
                check_rules_for(&proposal.merge, &workspace, &permissions)?;
            }
            proposal.carry_out()
        });
        match done.map_err(|error| direction.refusal(&error))? {
            Ok(report) => return Ok(writeln!(out, "{}", printable(&report))?),
            Err(Refusal::Overtaken | Refusal::Edited(_)) if merges < MAX_MERGES => {}
            Err(refusal) => return Err(direction.refusal(&direction.explain(&refusal)).into()),
        }
    }
}

pub(super) fn to_json(record: &Record) -> Value {
    let files = record.files.iter().map(|file| {
        let (added, removed) = file.lines.unzip();
        json!({"path": file.path, "renamed_from": file.renamed_from, "added": added, "removed": removed})
    });
    let check =
        (record.check.as_ref()).map(|it| json!({"command": it.command, "verdict": it.verdict}));
    json!({
        "state": record.state,
        "isolated": record.isolated.is_some(),
        "files": Vec::from_iter(files),
        "check": check,
        "protected": record.protected,
        "ignored": record.ignored(),
        "reason": Some(&record.reason).filter(|it| !it.is_empty()),
    })
}
