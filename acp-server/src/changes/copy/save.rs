//! Starts a change in a copy, and saves it.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::setup::is_lockfile;
use super::{LEFTOVERS, UNSAVED, WRITTEN, WorkingCopy};
use crate::changes::error::Result;
use crate::changes::files::{self, Name, path_of, shown};
use crate::changes::folder::Folder;
use crate::changes::git::{items, list};
use crate::changes::landing::Refusal;
use crate::changes::lock::Lock;
use crate::changes::objects::{Entries, Step, Tree};
use crate::changes::record::{Isolated, Record, State, Verdict};
use crate::changes::{snapshot, write};
use crate::text::display::name_list;

impl WorkingCopy {
    /// The record of a change that starts from `base`, which the copy has now. The copy gets the
    /// work of `earlier` too, with markers where that conflicts.
    pub(crate) fn begin(&self, base: Tree, earlier: Option<&Record>, turn: u64) -> Result<Record> {
        let project = &self.folder.project;
        let (mut start, mut unresolved, mut unmerged) = (base.clone(), Vec::new(), Vec::new());
        if let Some((record, earlier)) = earlier.and_then(|it| Some((it, it.isolated.as_ref()?))) {
            record.check_project(project)?;
            let conflicts;
            (start, conflicts) = project.objects.merge(&base, &earlier.step)?;
            self.switch(&start)?;
            for name in conflicts.iter().flatten() {
                match self.has_markers(name) {
                    true => unresolved.push(shown(name)),
                    false => unmerged.push(shown(name)),
                }
            }
            unresolved.extend(earlier.unresolved.iter().cloned());
            unresolved.sort();
            unresolved.dedup();
            unmerged.dedup();
            if let Some((after, _)) = earlier.ignored.clone() {
                let before = project.objects.tree_of(&Entries::new())?;
                let changes = project.objects.changes(&Step { before, after })?;
                let names = list(changes.iter().map(|it| &it.name));
                files::append(&self.state(LEFTOVERS), &names)?;
                files::append(&self.state(WRITTEN), &names)?;
                write::write(project, &self.folder.root, &changes)?;
            }
        }
        let mut record = Record::new(State::Kept, turn);
        record.isolated = Some(Isolated {
            project: project.key.clone(),
            root: project.root.clone(),
            copy: self.number,
            is_nested: false,
            race: None,
            step: Step {
                before: base,
                after: start,
            },
            continues: earlier.map(|it| it.id.clone()),
            unresolved,
            unmerged,
            ignored: None,
        });
        Ok(record)
    }

    /// Call this before the agent works. If [`Self::save`] does not follow, whoever takes the
    /// copy next saves the work.
    pub(crate) fn expect_work(&self, record: &mut Record) -> Result<()> {
        let _no_landing = self.check_not_applied(record)?;
        (record.state, record.reason) = (State::Working, String::new());
        (record.check.iter_mut()).for_each(|it| it.verdict = Verdict::NotRun);
        record.save(&self.folder.project.data)?;
        files::write(&self.state(UNSAVED), &record.id)
    }

    /// Saves the copy's files as the change's result, and marks the change as kept.
    pub(crate) fn save(&self, record: &mut Record) -> Result<()> {
        let (project, root) = (&self.folder.project, &self.folder.root);
        let Some(mut isolated) = record.isolated.clone() else {
            return Ok(());
        };
        let lock = self.folder.lock()?;
        // Until the index is written again, git rereads each file of the second of the checkout.
        (self.folder.git()).query(&["update-index", "-q", "--refresh"], b"")?;
        isolated.step.after = self.folder.snapshot_with(&[], &lock)?;

        let mut ignored = self.folder.names(WRITTEN)?;
        if !ignored.is_empty() {
            for name in items(&self.folder.git().run(&["ls-files", "-z"])?) {
                ignored.remove(name.as_bstr());
            }
        }
        isolated.ignored = None;
        if !ignored.is_empty() {
            // `setup` runs unasked, so it must never find what a file tool has put here.
            files::append(&self.state(LEFTOVERS), list(&ignored))?;
            let entries = snapshot::entries(&project.objects, root, &ignored)?;
            if !entries.is_empty() {
                self.forget_setup()?;
                let names = entries.keys().map(|name| shown(name)).collect();
                isolated.ignored = Some((project.objects.tree_of(&entries)?, names));
            }
        }
        let changes = project.objects.changes(&isolated.step)?;
        if changes.iter().any(|it| is_lockfile(&it.name)) {
            self.forget_setup()?;
        }
        let marked = changes
            .iter()
            .filter(|it| isolated.unresolved.contains(&shown(&it.name)));
        let marked = marked.filter(|it| self.has_markers(&it.name));
        isolated.unresolved = marked.map(|it| shown(&it.name)).collect();

        let (continued, unmerged) = (isolated.continues.take(), isolated.unmerged.clone());
        record.isolated = Some(isolated);
        record.state = State::Kept;
        self.store(record)?;
        if let Some(id) = continued
            && let Some(mut earlier) = Record::load(&project.data, &id)?.filter(Record::is_pending)
        {
            earlier.state = State::Continued;
            earlier.reason = match &unmerged[..] {
                [] => String::new(),
                names => format!("The follow-up may lack its change to {}.", name_list(names)),
            };
            earlier.save(&project.data)?;
        }
        files::remove(&self.state(UNSAVED))
    }

    /// Makes `step` the change, and its result the copy's files.
    pub(crate) fn rebase(&self, record: &mut Record, step: &Step) -> Result<()> {
        let no_landing = self.check_not_applied(record)?;
        (record.isolated.iter_mut()).for_each(|it| it.step = step.clone());
        self.store(record)?;
        drop(no_landing);
        self.switch(&step.after)?;
        self.set_head(&step.before)
    }

    /// Fails if the user has applied the change during its check. The lock keeps that so.
    fn check_not_applied(&self, record: &Record) -> Result<Lock> {
        let project = &self.folder.project;
        let lock = Folder::workspace(project).lock()?;
        match Record::load(&project.data, &record.id)?.is_some_and(|it| it.has_landed()) {
            true => Err(Refusal::Superseded.to_string().into()),
            false => Ok(lock),
        }
    }

    fn has_markers(&self, name: &Name) -> bool {
        let path = path_of(&self.folder.root, name);
        let bytes = path.is_file().then(|| files::read(&path).ok()).flatten();
        bytes.is_some_and(|it| it.lines().any(|line| line.starts_with(b"<<<<<<< ")))
    }

    fn store(&self, record: &mut Record) -> Result<()> {
        let project = &self.folder.project;
        if let Some(Isolated { step, ignored, .. }) = &record.isolated {
            let mut trees = vec![&step.after, &step.before];
            trees.extend(ignored.iter().map(|(tree, _)| tree));
            project.objects.keep(&record.id, &trees)?;
            record.files = project.objects.summary(step)?;
        }
        record.save(&project.data)
    }

    /// The paths in the workspace of the existing files that `step` alters or deletes.
    pub(crate) fn altered(&self, step: &Step) -> Result<Vec<PathBuf>> {
        let project = &self.folder.project;
        let changes = project.objects.changes(step)?.into_iter();
        let altered = changes.filter(|it| it.before.is_some());
        Ok(altered.map(|it| path_of(&project.root, &it.name)).collect())
    }

    /// Saves the work of a task that ended without that, as when its process was killed.
    pub(super) fn rescue(&self) -> Result<()> {
        let id = files::read(&self.state(UNSAVED))?;
        if id.is_empty() {
            return Ok(());
        }
        let record = Record::load(&self.folder.project.data, &id.to_str_lossy())?;
        if let Some(mut record) = record.filter(|it| it.state == State::Working) {
            record.reason = "Its task was cut short.".to_owned();
            self.save(&mut record)?;
        }
        // A file tool's last write may not be on the list.
        self.remove()
    }
}
