//! Takes an agent's change through its copy, its check, the user's consent and its landing.

mod apply;
mod by_user;
mod check;
mod copy;
mod edits;
mod host;
mod land;
mod project;
mod pull;
mod race;
mod rows;
mod task;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use event_converter::AgentEvent;
use parking_lot::Mutex;
use session_manager::Store;

pub(super) use self::apply::apply;
pub(crate) use self::by_user::carry_out;
pub(super) use self::race::Race;
pub(crate) use self::rows::{MAX_SHOWN_BYTES, shown_patch};
pub(super) use self::task::{ChangeTask, Judgement, TaskTerms};
use super::Context;
use crate::changes::{self, ChangeData, Result, SessionChanges, TOPIC, blocking};
use crate::config::{Config, ProjectConfig};

/// What an isolated agent is told about its working directory.
pub(super) const IN_A_COPY: &str = "It is your own copy of the project, and your changes are \
    merged into the original when you finish. Change no file outside it, and name files by \
    relative paths in your answer.";

/// What the tasks of one root session share for their changes.
pub(crate) struct ChangeServices {
    pub(crate) data: ChangeData,
    projects: Vec<ProjectConfig>,
    max_check_retries: u32,
    /// Held from a merge to its landing, so that parallel changes do not void each other's checks.
    landing_queue: tokio::sync::Mutex<()>,
    /// Held from a landing's question to its end. Zed shows one question at a time, and the
    /// diffs of the others would push it out of view.
    landing_questions: tokio::sync::Mutex<()>,
    /// Held while the user is asked about a check. It has the turn of each command's last refusal.
    refused_checks: tokio::sync::Mutex<HashMap<String, u64>>,
    races: Mutex<Vec<Weak<Race>>>,
}

impl ChangeServices {
    pub(crate) fn new(store: &Store, config: Option<&Config>) -> Self {
        Self {
            data: ChangeData::of(store),
            projects: config.map(|it| it.projects.clone()).unwrap_or_default(),
            max_check_retries: config.map_or(0, |it| it.work_limits.max_check_retries),
            landing_queue: tokio::sync::Mutex::default(),
            landing_questions: tokio::sync::Mutex::default(),
            refused_checks: tokio::sync::Mutex::default(),
            races: Mutex::default(),
        }
    }

    /// The race with this id, or else a new one.
    pub(super) fn race(&self, id: Option<String>) -> Arc<Race> {
        let mut races = self.races.lock();
        races.retain(|race| race.strong_count() > 0);
        let running =
            (races.iter().filter_map(Weak::upgrade)).find(|it| Some(&it.id) == id.as_ref());
        let race = running.unwrap_or_else(|| Arc::new(Race::new(id)));
        races.push(Arc::downgrade(&race));
        race
    }
}

/// The changes of all agents in the session.
pub(crate) async fn of_session(cx: &Context) -> Result<SessionChanges> {
    let (notes, family) = (
        cx.scope.recall_in_tree(TOPIC).await?,
        cx.scope.family().await?,
    );
    let data = cx.services.changes.data.clone();
    blocking(move || SessionChanges::load(&data, &family, notes)).await
}

/// Rolls back the landings of processes that were killed, and tells the user.
pub(crate) async fn recover(cx: &Context) {
    let data = cx.services.changes.data.clone();
    if data.has_open_landings() {
        let reports = blocking(move || Ok(changes::recover_all(&data))).await;
        for report in reports.unwrap_or_default() {
            cx.scope.emit(AgentEvent::Notice(report)).await;
        }
    }
}
