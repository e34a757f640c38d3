//! `acp-server sessions`: what is stored, for people and for scripts.

mod changes;
pub(super) mod control;
mod export;
mod list;
pub(super) mod lookup;
mod markdown;
mod show;
pub(super) mod status;
pub(super) mod transcript;

use std::io::Write;

use session_manager::{Store, StoreError};

use super::args::{ExportFormat, SessionsCommand};
use super::data_dir::DataDir;
use super::output::{Result, Stdout};
use super::terminal::text::one_line;
use crate::changes::{Direction, delete_session};
use crate::text::display::counted;

pub(super) async fn sessions(
    command: SessionsCommand,
    data_dir: &DataDir,
    out: &mut Stdout,
) -> Result {
    let store = data_dir.store()?;
    match command {
        SessionsCommand::List { here, json } => list::list(&store, here, json, out).await,
        SessionsCommand::Show { id, json } => show::show(&store, &id.id, json, out).await,
        SessionsCommand::Export { id, format, json } => {
            let is_json = json || matches!(format, ExportFormat::Json);
            export::export(&store, &id.id, is_json, out).await
        }
        SessionsCommand::Cancel { id } => control::control(&store, &id.id, None, out).await,
        SessionsCommand::Tell { id, text } => {
            let text = super::text_or_stdin(text.join(" "))?;
            control::control(&store, &id.id, Some(&text), out).await
        }
        SessionsCommand::Diff { id, ignored } => changes::diff(&store, &id.id, ignored, out).await,
        SessionsCommand::Apply { id } => {
            changes::carry_out(&store, &id.id, Direction::Apply, out).await
        }
        SessionsCommand::Undo { id } => {
            changes::carry_out(&store, &id.id, Direction::Undo, out).await
        }
        SessionsCommand::Delete { id } => delete(&store, &id.id, out).await,
    }
}

async fn delete(store: &Store, id: &str, out: &mut Stdout) -> Result {
    let session = lookup::find(store, id).await?;
    let children = store.family(&session.id).await?.len().saturating_sub(1);
    let unlanded = delete_session(store, &session.id)
        .await
        .map_err(|error| match error {
            StoreError::NotARoot { root, .. } => format!(
                "`{id}` is a subagent's session, which is deleted only with its root, `{root}`"
            ),
            error => error.to_string(),
        })?;
    let title = one_line(status::title(&session));
    write!(out, "Deleted {} ({title})", session.id)?;
    if children > 0 {
        write!(out, " and its {}", counted(children, "subagent"))?;
    }
    writeln!(out, ".")?;
    for change in unlanded {
        let (label, size) = (one_line(&change.label), change.record.size());
        writeln!(
            out,
            "The change of {label} ({size}) had not landed, and went with it."
        )?;
    }
    Ok(())
}
