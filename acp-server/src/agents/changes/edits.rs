//! Records each edit of a file tool.

use std::sync::Arc;

use event_converter::AgentEvent;

use super::project::Settings;
use crate::agents::Context;
use crate::changes::{ChangeNote, Check, Record, Result, State, TOPIC, blocking};
use crate::workspace::{FileEdit, Side, Target};

impl Context {
    pub(in crate::agents) async fn record_edit(&self, target: &Target, edit: FileEdit) {
        let (copy, log) = (self.copy.clone(), Arc::clone(&self.edits));
        let (data, turn) = (self.services.changes.data.clone(), self.turn);
        let recorded = match copy.filter(|_| target.side == Side::OwnCopy) {
            Some(copy) => blocking(move || copy.note_written(&edit.path).map(|()| None)).await,
            None if !target.is_ordinary() => return,
            None => blocking(move || log.lock().add(&data, turn, &edit)).await,
        };
        match recorded {
            Ok(begun) => {
                (begun.into_iter()).for_each(|id| self.scope.remember(TOPIC, &ChangeNote { id }))
            }
            Err(error) => {
                let notice = format!("The edit of `{}` cannot be undone: {error}", target.name);
                self.scope.emit(AgentEvent::Notice(notice)).await;
            }
        }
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
