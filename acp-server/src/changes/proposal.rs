//! An apply or an undo of saved changes.

use std::path::{Path, PathBuf};

use super::edits::{self, StoredEdit};
use super::error::Result;
use super::files;
use super::folder::Folder;
use super::landing::{Merge, Refusal};
use super::objects::Step;
use super::project::Project;
use super::record::{Record, State, Verdict};
use super::session::{AgentChange, SessionChanges};
use crate::text::display::{code_span, name_list, visible_path};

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

impl SessionChanges {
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
                "it has only ignored files; `acp-server sessions diff --ignored LABEL` prints them"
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
