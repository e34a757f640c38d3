//! The picker `subagents`, with which any editor can stop one child.

use std::convert::Infallible;
use std::time::Duration;

use acp_schema::{SessionConfigOption, SessionConfigSelectOption as Entry};
use event_converter::one_line;
use futures::future::{BoxFuture, OptionFuture};

use super::{RequestError, Session};
use crate::agents::labels;

pub(super) const SUBAGENTS: &str = "subagents";
const RUNNING: &str = "running";
const STOP: &str = "stop:";

/// Each update holds every picker, so its size and its rate are both limited.
const MAX_ENTRIES: usize = 32;
const INTERVAL: Duration = Duration::from_millis(500);

impl Session {
    /// `None` while no child runs.
    pub(super) fn subagent_picker(&self) -> Option<SessionConfigOption> {
        let children = self.listed_children.lock();
        children.first()?;
        let mut entries = vec![Entry::new(RUNNING, format!("{} running", children.len()))];
        entries.extend(children.iter().take(MAX_ENTRIES).map(|child| {
            let name = format!("Stop {}", one_line(&child.label));
            Entry::new(format!("{STOP}{}", child.label), name)
                .description(one_line(&child.description))
        }));
        Some(SessionConfigOption::select(
            SUBAGENTS,
            "Subagents",
            RUNNING,
            entries,
        ))
    }

    /// Keeps the editor's picker current.
    pub(super) async fn follow_children(&self) -> Infallible {
        loop {
            self.tree.children_changed().await;
            // The other children of the same reply start first.
            tokio::task::yield_now().await;
            OptionFuture::from(self.editor.backlog()).await;
            self.presenter.wait_for_load().await;
            if self.update_subagent_picker() {
                tokio::time::sleep(INTERVAL).await;
            }
        }
    }

    /// Returns whether the editor had to be told.
    pub(super) fn update_subagent_picker(&self) -> bool {
        let children = self.tree.live_children();
        let has_changed =
            std::mem::replace(&mut *self.listed_children.lock(), children.clone()) != children;
        if has_changed {
            self.send_options();
        }
        has_changed
    }

    /// Stops the chosen child at once. The future, if there is one, gives the refusal.
    pub(super) fn choose_subagent(
        &self,
        value: &str,
    ) -> Option<BoxFuture<'static, Result<(), RequestError>>> {
        let name = value.strip_prefix(STOP).unwrap_or(value).to_owned();
        let child = self.live_child(&name).filter(|_| value.starts_with(STOP));
        if child.is_some_and(|id| self.tree.stop(&id).is_ok()) || value == RUNNING {
            // The response has the picker.
            *self.listed_children.lock() = self.tree.live_children();
            return None;
        }
        let tree = self.tree.clone();
        Some(Box::pin(async move {
            let family = tree.family().await?;
            let refusal = labels::find(&family, &name).map_or_else(
                |unknown| unknown,
                |_| {
                    format!(
                        "choose `{STOP}` and the label of a running subagent. {}",
                        labels::list(&family)
                    )
                },
            );
            Err(RequestError::InvalidParams(refusal))
        }))
    }
}
