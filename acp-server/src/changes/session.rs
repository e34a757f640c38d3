//! The changes of one session, and what the user can do with them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use acp_schema::SessionId;
use serde::{Deserialize, Serialize};
use session_manager::StoredSession;

use super::copy::WorkingCopy;
use super::data::ChangeData;
use super::edits::{self, StoredEdit};
use super::error::Result;
use super::files;
use super::folder::Folder;
use super::landing::{Merge, Refusal};
use super::objects::{Entries, Step};
use super::project::Project;
use super::record::{Record, State, Verdict, name_list};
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
    data: ChangeData,
    root: SessionId,
    cwd: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Apply,
    Undo,
}

impl Direction {
    /// Why the files cannot be written, and what the user can do about it.
    pub(crate) fn explain(self, refusal: &Refusal) -> String {
        let advice = match (self, refusal) {
            (Self::Apply, Refusal::Conflict(_)) => "tell the agent to resolve that",
            (Self::Undo, Refusal::Conflict(_)) => "take out the later changes first",
            (_, Refusal::InTheWay(_)) => "move that away first",
            (_, Refusal::Edited(_) | Refusal::Overtaken) => "try again",
            (_, Refusal::Superseded) => return refusal.to_string(),
        };
        format!("{refusal}; {advice}")
    }

    /// The message for an apply or an undo that has failed.
    pub(crate) fn refusal(self, why: &impl std::fmt::Display) -> String {
        match self {
            Self::Apply => format!("nothing was applied: {why}"),
            Self::Undo => format!("nothing was undone: {why}"),
        }
    }
}

/// An apply or an undo that is merged, and not yet written.
pub(crate) struct Proposal {
    pub(crate) merge: Merge,
    records: Vec<(Record, Record)>,
    report: String,
    news: PathBuf,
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

    /// Merges those of these changes that can be applied, or undone, with the workspace's files.
    /// `turn` is when the turn began that does this.
    pub(crate) fn propose(&self, direction: Direction, turn: u64) -> Result<Proposal> {
        let chosen = self.that_can(direction)?;
        let project = Project::open(&self.data, &self.cwd)?;
        let (mut steps, outside) = steps_of(&project, &chosen, direction)?;
        if direction == Direction::Undo {
            steps.reverse();
            steps
                .iter_mut()
                .for_each(|(_, step)| *step = step.reversed());
        }
        let is_partial = chosen.iter().all(|it| it.record.isolated.is_none());
        let (owners, steps): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
        let merge = Folder::workspace(&project).merge(&steps, is_partial)?;
        let merge = merge.map_err(|refusal| direction.explain(&refusal))?;
        let is_nested = chosen.iter().any(|it| it.record.is_nested());
        if direction == Direction::Undo && is_nested && merge.paths().next().is_none() {
            let why = "it is in its parent's change and not in your files; apply that first";
            return Err(why.to_owned().into());
        }

        let records = chosen.iter().map(|AgentChange { record, .. }| {
            let part = owners.iter().position(|id| id.as_ref() == Some(&record.id));
            let part = part.map_or(&merge.whole, |index| &merge.parts[index]);
            let mut new = match direction {
                Direction::Apply => record.after_landing(part, turn),
                Direction::Undo => Record {
                    state: State::Undone,
                    reason: String::new(),
                    ..record.clone()
                },
            };
            (new.isolated.iter_mut()).for_each(|it| it.is_nested = false);
            (record.clone(), new)
        });
        Ok(Proposal {
            report: report(&chosen, direction, &outside, &merge),
            records: records.collect(),
            news: self.data.news(&self.root),
            merge,
        })
    }

    fn that_can(&self, direction: Direction) -> Result<Vec<&AgentChange>> {
        let can = |it: &&AgentChange| match (direction, it.record.state) {
            (Direction::Apply, State::Kept | State::Conflict | State::Undone) => {
                !it.record.is_empty()
            }
            (direction, state) => direction == Direction::Undo && state == State::Landed,
        };
        let chosen: Vec<_> = self.all.iter().filter(can).collect();
        let mut isolated = chosen.iter().filter_map(|it| it.record.isolated.as_ref());
        let why = match self.all.last().map(|it| &it.record) {
            None => "no change is on record".to_owned(),
            Some(record) if record.state == State::Working => {
                "it is still at work; wait for it, or stop it first".to_owned()
            }
            _ if let Some(marked) = isolated.find(|it| !it.unresolved.is_empty()) => format!(
                "it has conflict markers in {}; tell the subagent to resolve them",
                name_list(&marked.unresolved)
            ),
            _ if !chosen.is_empty() => return Ok(chosen),
            Some(record) if record.is_empty() => {
                "it has only ignored files; `acp-server sessions diff --ignored` prints them"
                    .to_owned()
            }
            Some(record) if record.state == State::Landed => "it has landed already".to_owned(),
            Some(record) if record.state == State::Undone => "it is undone already".to_owned(),
            Some(_) => "it has not landed".to_owned(),
        };
        Err(why.into())
    }
}

/// A step, and the id of its record if that was isolated.
type OwnedStep = (Option<String>, Step);

/// The steps of the changes in the order in which they were made, and the edited files
/// that lie outside the project.
fn steps_of(
    project: &Project,
    changes: &[&AgentChange],
    direction: Direction,
) -> Result<(Vec<OwnedStep>, Vec<PathBuf>)> {
    let (mut whole, mut edits, mut outside) = (Vec::new(), Vec::<StoredEdit>::new(), Vec::new());
    for AgentChange { record, .. } in changes {
        record.check_project(project)?;
        match (&record.isolated, &record.landed) {
            (_, Some(landed)) if direction == Direction::Undo => whole.push((record, landed)),
            (Some(isolated), _) => whole.push((record, &isolated.step)),
            (None, _) => {
                let (inside, elsewhere) = edits::store(project, &record.id)?;
                edits.extend(inside);
                outside.extend(elsewhere);
            }
        }
    }
    if direction == Direction::Undo {
        whole.sort_by_key(|(record, _)| record.landed_at);
    }
    edits.sort_by_key(|edit| edit.at);
    let mut steps = Vec::new();
    for next in whole.into_iter().map(Some).chain([None]) {
        let earlier =
            edits.partition_point(|it| next.is_none_or(|(next, _)| it.at < next.landed_at));
        let earlier = edits::steps(project, edits.drain(..earlier).collect())?;
        steps.extend(earlier.into_iter().map(|step| (None, step)));
        steps.extend(next.map(|(record, step)| (Some(record.id.clone()), step.clone())));
    }
    if steps.is_empty() {
        return Err(format!("its edits are all outside {}", visible_path(&project.root)).into());
    }
    Ok((steps, outside))
}

fn report(
    changes: &[&AgentChange],
    direction: Direction,
    outside: &[PathBuf],
    merge: &Merge,
) -> String {
    let verb = match direction {
        Direction::Apply => "Applied",
        Direction::Undo => "Undid",
    };
    let lines = changes.iter().map(|AgentChange { label, record, .. }| {
        let names = name_list(record.files.iter().map(|it| &it.path));
        let mut line = format!(
            "{verb} the change of {} ({}): {names}.",
            code_span(label),
            record.size()
        );
        if let Some(check) = (record.check.as_ref()).filter(|_| direction == Direction::Apply) {
            line += &format!(" {}", check.sentence());
            if check.verdict != Verdict::NotRun {
                line += " It was not run again.";
            }
        }
        line
    });
    let mut lines: Vec<_> = lines.collect();
    if merge.paths().next().is_none() {
        lines.push("The files were that way already.".to_owned());
    }
    if !outside.is_empty() {
        let names = name_list(outside.iter().map(|it| visible_path(Path::new(it))));
        lines.push(format!(
            "These lie outside the project, and are left as they are: {names}."
        ));
    }
    if direction == Direction::Undo && changes.iter().any(|it| it.record.isolated.is_none()) {
        let unknown = "Without isolation, only edits are on record: what commands changed is \
            unknown, and stays.";
        lines.push(unknown.to_owned());
    }
    lines.join("\n\n")
}

impl Proposal {
    /// Writes the files, leaves word for the lead, and says what was done.
    pub(crate) fn carry_out(self) -> Result<Result<String, Refusal>> {
        if let Err(refusal) = self.merge.land(&self.records)? {
            return Ok(Err(refusal));
        }
        if let Err(error) = files::append(&self.news, format!("{}\n\n", self.report)) {
            tracing::warn!("the lead will not be told of an apply or an undo: {error}");
        }
        Ok(Ok(self.report))
    }
}
