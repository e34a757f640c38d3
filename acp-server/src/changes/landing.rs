//! Merges changes with a folder's files, and writes the result.

use std::path::PathBuf;

use super::error::Result;
use super::files::{self, Name, path_of, shown};
use super::folder::Folder;
use super::journal::{self, Journal};
use super::objects::{FileChange, PLAIN, Step};
use super::record::Record;
use super::{snapshot, write};
use crate::text::display::name_list;

/// A change of more files, or of a larger one, is shown as a patch.
const MAX_TEXTS: usize = 20;
const MAX_TEXT_BYTES: usize = 64 * 1024;

/// What a landing would do. Making this has changed no file.
#[derive(Debug, Clone)]
pub(crate) struct Merge {
    folder: Folder,
    /// From the folder's files to the result.
    pub(crate) whole: Step,
    /// What each of the merged steps did.
    pub(super) parts: Vec<Step>,
    changes: Vec<FileChange>,
    /// The folder's last landing when its files were read.
    last_landing: Vec<u8>,
}

/// Why nothing has changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("it conflicts with other changes in {}", conflicting(.0))]
    Conflict(Vec<String>),
    #[error("it would overwrite what git ignores or cannot store: {}", name_list(.0))]
    InTheWay(Vec<String>),
    /// These files have changed since the merge. Merge again.
    #[error("{} kept changing meanwhile", name_list(.0))]
    Edited(Vec<String>),
    /// Another change has landed since the merge. Merge again.
    #[error("other changes kept landing meanwhile")]
    Overtaken,
    #[error("it has been applied or undone meanwhile")]
    Superseded,
}

impl Refusal {
    /// Whether trying again with the same files would not help.
    pub(crate) fn is_conflict(&self) -> bool {
        matches!(self, Self::Conflict(_) | Self::InTheWay(_))
    }
}

/// A file's text before and after. A new file has none before.
pub(crate) type TextChange = (Option<String>, String);

impl Folder {
    /// Merges the steps in order. With `is_partial`, only the files that they touch are read.
    pub(crate) fn merge(&self, steps: &[Step], is_partial: bool) -> Result<Result<Merge, Refusal>> {
        let objects = &self.project.objects;
        let mut touched = Vec::new();
        for step in steps {
            touched.extend(objects.changes(step)?);
        }
        // An ignored file takes part only if a step changes it. One in a new file's place is in the way.
        touched.retain(|it| is_partial || it.before.is_some());
        let touched: Vec<_> = touched.into_iter().map(|it| it.name).collect();
        let lock = self.lock()?;
        let before = match is_partial {
            true => objects.tree_of(&snapshot::entries(objects, &self.root, &touched)?)?,
            false => self.snapshot_with(&touched, &lock)?,
        };
        let last_landing = files::read(&self.last_landing())?;
        drop(lock);

        let (mut after, mut parts) = (before.clone(), Vec::new());
        for step in steps {
            let (merged, conflicts) = objects.merge(&after, step)?;
            if let Some(names) = conflicts {
                return Ok(Err(Refusal::Conflict(all_shown(&names))));
            }
            parts.push(Step {
                before: std::mem::replace(&mut after, merged.clone()),
                after: merged,
            });
        }
        let whole = Step { before, after };
        Ok(Ok(Merge {
            changes: objects.changes(&whole)?,
            folder: self.clone(),
            whole,
            parts,
            last_landing,
        }))
    }

    fn last_landing(&self) -> PathBuf {
        self.state.join("last-landing")
    }
}

impl Merge {
    /// The paths that change, and whether each exists now.
    pub(crate) fn paths(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        (self.changes.iter()).map(|it| (path_of(&self.folder.root, &it.name), it.before.is_some()))
    }

    /// The start of the patch, for people.
    pub(crate) fn patch(&self, limit: usize) -> Result<Vec<u8>> {
        self.folder.project.objects.patch_start(&self.whole, limit)
    }

    /// The texts of [`Self::paths`], if they are few and small, and say all that changes.
    pub(crate) fn texts(&self) -> Option<Vec<TextChange>> {
        let text = |entry| {
            let objects = &self.folder.project.objects;
            let bytes = objects.content_start(entry, MAX_TEXT_BYTES).ok()?;
            let text = String::from_utf8(bytes).ok()?;
            (text.len() < MAX_TEXT_BYTES && !text.contains('\0')).then_some(text)
        };
        let texts = self.changes.iter().map(|it| {
            let mode = it.before.as_ref().map_or(PLAIN, |it| &it.mode);
            let after =
                (it.after.as_ref()).filter(|it| it.mode == mode && mode != super::objects::LINK);
            let before = (it.before.as_ref()).map_or(Some(None), |it| text(it).map(Some));
            Some((before?, text(after?)?))
        });
        (self.changes.len() <= MAX_TEXTS).then(|| texts.collect())?
    }

    /// Why the result cannot be written as the files are now.
    pub(crate) fn refusal(&self) -> Result<Option<Refusal>> {
        let (objects, root) = (&self.folder.project.objects, &self.folder.root);
        if files::read(&self.folder.last_landing())? != self.last_landing {
            return Ok(Some(Refusal::Overtaken));
        }
        let found = snapshot::entries(objects, root, self.changes.iter().map(|it| &it.name))?;
        let differing =
            (self.changes.iter()).filter(|it| found.get(&it.name) != it.before.as_ref());
        let (edited, unknown): (Vec<_>, Vec<_>) = differing.partition(|it| it.before.is_some());
        let mut obstacles = write::obstacles(root, &self.changes)?;
        obstacles.extend(unknown.into_iter().map(|it| it.name.clone()));
        Ok(match (&edited[..], &obstacles[..]) {
            ([], []) => None,
            ([], names) => Some(Refusal::InTheWay(all_shown(names))),
            _ => Some(Refusal::Edited(all_shown(edited.iter().map(|it| &it.name)))),
        })
    }

    /// Writes the files and replaces each record with its successor, all or nothing.
    pub(crate) fn land(&self, records: &[(Record, Record)]) -> Result<Result<(), Refusal>> {
        let (folder, project) = (&self.folder, &self.folder.project);
        for (_, new) in records {
            let steps = new.landed.iter().chain([&self.whole]);
            let trees: Vec<_> = steps.flat_map(|it| [&it.after, &it.before]).collect();
            project.objects.keep(&new.id, &trees)?;
        }
        let _lock = folder.lock()?;
        for (old, _) in records {
            if Record::load(&project.data, &old.id)?.is_none_or(|it| it.state != old.state) {
                return Ok(Err(Refusal::Superseded));
            }
        }
        if let Some(refusal) = self.refusal()? {
            return Ok(Err(refusal));
        }

        let _delays_exit = crate::workspace::disk::writing();
        let journal = Journal {
            root: folder.root.clone(),
            step: self.whole.clone(),
            records: records.iter().map(|(old, _)| old.clone()).collect(),
        };
        files::write(&folder.last_landing(), super::data::new_id())?;
        files::write_json(&folder.journal(), &journal)?;
        let written = write::write(project, &folder.root, &self.changes)
            .and_then(|()| (records.iter()).try_for_each(|(_, new)| new.save(&project.data)))
            .and_then(|()| files::remove(&folder.journal()));
        if written.is_err() {
            journal::recover(project, &folder.journal())?;
        }
        written.map(Ok)
    }
}

/// Git names no file for a conflict over a folder.
fn conflicting(names: &[String]) -> String {
    match names {
        [] => "a renamed folder".to_owned(),
        names => name_list(names),
    }
}

fn all_shown<'a>(names: impl IntoIterator<Item = &'a Name>) -> Vec<String> {
    let mut names: Vec<_> = names.into_iter().map(|name| shown(name)).collect();
    names.dedup();
    names
}
