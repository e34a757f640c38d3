//! The changes of one session, as a list and as a patch.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use acp_schema::SessionId;
use serde::{Deserialize, Serialize};
use session_manager::StoredSession;

use super::copy::WorkingCopy;
use super::data::ChangeData;
use super::edits::{self};
use super::error::Result;
use super::objects::{Entries, Step};
use super::project::Project;
use super::record::{Record, State};
use crate::text::display::{code_span, visible_path};

/// The stored topic of the [`ChangeNote`]s.
pub(crate) const TOPIC: &str = "changes";

/// Says that an agent has begun a change. A change lasts as long as a session has its note.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ChangeNote {
    pub(crate) id: String,
}

/// One agent's change.
#[derive(Debug, Clone)]
pub(crate) struct AgentChange {
    pub(crate) session: SessionId,
    /// The child's label, or the lead's name.
    pub(crate) label: String,
    pub(crate) record: Record,
}

/// Some or all changes of a session, oldest first.
#[derive(Debug, Clone)]
pub(crate) struct SessionChanges {
    pub(crate) all: Vec<AgentChange>,
    pub(super) data: ChangeData,
    pub(super) root: SessionId,
    pub(super) cwd: PathBuf,
}

impl Record {
    /// The stored record, with the work saved that a killed process has left in its copy.
    pub(crate) fn load_saved(data: &ChangeData, id: &str) -> Result<Option<Self>> {
        let record = Self::load(data, id)?;
        let working = record.as_ref().filter(|it| it.state == State::Working);
        let Some(isolated) = working.and_then(|it| it.isolated.as_ref()) else {
            return Ok(record);
        };
        let project = Project::stored(data, &isolated.project, &isolated.root)?;
        match WorkingCopy::take(&Arc::new(project), isolated.copy) {
            Ok(_) => Self::load(data, id),
            Err(error) => Ok(record.map(|record| Self {
                reason: format!("Its work is still in its copy, and cannot be saved: {error}."),
                ..record
            })),
        }
    }

    /// Makes the files that the change starts from independent of the user's objects.
    pub(crate) fn keep_start(&self, project: &Project) -> Result<()> {
        let trees = self.isolated.iter().map(|it| &it.step.before);
        project.objects.keep(&self.id, &Vec::from_iter(trees))
    }

    /// Fails if the change was made in another project.
    pub(crate) fn check_project(&self, project: &Project) -> Result<()> {
        match self
            .isolated
            .as_ref()
            .filter(|it| it.project != project.key)
        {
            None => Ok(()),
            Some(isolated) => Err(format!(
                "the change was made in {}, not in this folder; `acp-server sessions diff` prints \
                 it for `git apply`",
                visible_path(&isolated.root)
            )
            .into()),
        }
    }
}

impl SessionChanges {
    /// `family` starts with the root.
    pub(crate) fn load(
        data: &ChangeData,
        family: &[StoredSession],
        notes: Vec<(SessionId, ChangeNote)>,
    ) -> Result<Self> {
        let root = family.first().ok_or("the session is gone".to_owned())?;
        let cwd = (root.setup.cwd.canonicalize()).unwrap_or_else(|_| root.setup.cwd.clone());
        let by_id: HashMap<_, _> = family.iter().map(|it| (&it.id, it)).collect();
        let mut all = Vec::new();
        for (session, note) in notes {
            let agent = by_id.get(&session);
            let Some((agent, mut record)) = agent.zip(Record::load_saved(data, &note.id)?) else {
                continue;
            };
            if record.isolated.is_none() {
                record.count_edits(data, &cwd)?;
            }
            let is_included = record.state == State::Continued && record.reason.is_empty();
            if !is_included && (!record.is_empty() || record.is_pending()) {
                let label = agent.label.as_ref().unwrap_or(&agent.setup.agent).clone();
                all.push(AgentChange {
                    session,
                    label,
                    record,
                });
            }
        }
        all.sort_by(|a, b| a.record.id.cmp(&b.record.id));
        Ok(Self {
            all,
            data: data.clone(),
            root: root.id.clone(),
            cwd,
        })
    }

    pub(crate) fn of_agent(mut self, session: &SessionId) -> Self {
        self.all.retain(|it| it.session == *session);
        self
    }

    /// Each of these changes by itself.
    pub(crate) fn each(mut self) -> impl Iterator<Item = Self> {
        let all = std::mem::take(&mut self.all).into_iter();
        all.map(move |change| Self {
            all: vec![change],
            ..self.clone()
        })
    }

    /// The changes that are in the workspace. A nested one is part of its parent's.
    pub(crate) fn in_workspace(mut self) -> Self {
        (self.all).retain(|it| it.record.state == State::Landed && !it.record.is_nested());
        self
    }

    /// What is in the workspace from the latest turn that has anything there.
    pub(crate) fn of_last_turn(mut self) -> Self {
        self = self.in_workspace();
        let last = self.all.iter().map(|it| it.record.turn).max();
        self.all.retain(|it| Some(it.record.turn) == last);
        self
    }

    /// Markdown with a section for each change.
    pub(crate) fn describe(&self) -> String {
        let section =
            |it: &AgentChange| format!("{}: {}", code_span(&it.label), it.record.describe());
        self.all
            .iter()
            .map(section)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// A patch that `git apply` takes at the top of the repository. With a `limit`, about that
    /// many bytes of a patch for people. With `of_ignored`, it has only the ignored files.
    pub(crate) fn patch(&self, limit: Option<usize>, of_ignored: bool) -> Result<Vec<u8>> {
        super::git::version()?;
        let mut patch = Vec::new();
        for AgentChange { record, .. } in &self.all {
            let project = match &record.isolated {
                Some(it) => Arc::new(Project::stored(&self.data, &it.project, &it.root)?),
                None => Project::open(&self.data, &self.cwd)?,
            };
            let steps = match (&record.isolated, of_ignored) {
                (Some(isolated), false) => vec![isolated.step.clone()],
                (None, false) => edits::steps(&project, edits::store(&project, &record.id)?.0)?,
                (Some(isolated), true) if let Some((after, _)) = isolated.ignored.clone() => {
                    let before = project.objects.tree_of(&Entries::new())?;
                    vec![Step { before, after }]
                }
                _ => Vec::new(),
            };
            for step in steps {
                patch.extend(match limit {
                    Some(limit) if patch.len() >= limit => return Ok(patch),
                    Some(limit) => project.objects.patch_start(&step, limit - patch.len())?,
                    None => project.objects.patch(&step)?,
                });
            }
        }
        Ok(patch)
    }
}
