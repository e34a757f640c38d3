//! `acp-server sessions diff`, `apply` and `undo`.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use serde_json::{Value, json};
use session_manager::{Store, StoredSession};

use super::lookup;
use crate::changes::{ChangeData, Direction, Record, SessionChanges, TOPIC, recover_all};
use crate::cli::output::{Result, Stdout, print_note};
use crate::cli::terminal::text::printable;
use crate::config::{Config, PermissionConfig};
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
    let settings = match (Config::load(None), direction) {
        (Ok(config), _) => config.permissions,
        (Err(_), Direction::Undo) => PermissionConfig::default(),
        (Err(error), _) => {
            let why = format!("your `deny` rules cannot be read: {error}");
            return Err(direction.refusal(&why).into());
        }
    };
    let permissions = Arc::new(Permissions::new(settings, &cwd, ProjectRules::default()));
    permissions.load_rules();
    let rules = (&Workspace::new(cwd, Vec::new()), &permissions);
    let done = crate::agents::changes::carry_out(changes, direction, rules, None).await;
    let report = done.map_err(|error| direction.refusal(&error))?;
    Ok(writeln!(out, "{}", printable(&report))?)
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
