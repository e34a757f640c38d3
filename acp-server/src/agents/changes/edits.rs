//! Records each edit of a file tool.

use std::sync::Arc;

use event_converter::AgentEvent;

use super::project::Settings;
use crate::agents::Context;
use crate::changes::{ChangeError, ChangeNote, Check, Record, Result, State, TOPIC, blocking};
use crate::workspace::{FileEdit, Side, Target};

impl Context {
    pub(in crate::agents) async fn record_edit(&self, target: &Target, edit: FileEdit) {
        if target.side == Side::OwnCopy {
            return self.note_written(target).await;
        }
        if target.is_ordinary() {
            let (log, turn) = (Arc::clone(&self.edits), self.turn_began);
            let data = self.services.changes.data.clone();
            match blocking(move || log.lock().add(&data, turn, &edit)).await {
                Ok(Some(id)) => self.scope.remember(TOPIC, &ChangeNote { id }),
                Ok(None) => {}
                Err(error) => self.warn_unrecorded(target, &error).await,
            }
        }
    }

    /// Has a file of the agent's copy saved with its change, even if git ignores it.
    pub(in crate::agents) async fn note_written(&self, target: &Target) {
        let (copy, path) = (self.copy.clone(), target.real.clone());
        let noted = blocking(move || copy.map_or(Ok(()), |it| it.note_written(&path)));
        if let Err(error) = noted.await {
            self.warn_unrecorded(target, &error).await;
        }
    }

    async fn warn_unrecorded(&self, target: &Target, error: &ChangeError) {
        let notice = format!("The edit of `{}` cannot be undone: {error}", target.name);
        self.scope.emit(AgentEvent::Notice(notice)).await;
    }
}

/// The record of what the agent has edited in the workspace itself, with the verdict of `check`.
pub(super) async fn finish(check: Option<Check>, cx: &Context) -> Result<Option<Record>> {
    let Some(id) = cx.edits.lock().id.clone() else {
        return Ok(None);
    };
    let (data, settings) = (cx.services.changes.data.clone(), Settings::find(cx).await?);
    blocking(move || {
        let Some(mut record) = Record::load(&data, &id)? else {
            return Ok(None);
        };
        let altered = record.count_edits(&data, &settings.cwd)?;
        if check.is_some() {
            (record.check, record.protected) = (check, settings.protected(&altered));
            record.update(&data, State::Landed)?;
        }
        Ok(Some(record))
    })
    .await
}
