//! Our side of keeping a copy in step with a folder on another machine: its trees and packs.

use std::collections::HashSet;
use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::{LEFTOVERS, WRITTEN, WorkingCopy};
use crate::changes::data::new_id;
use crate::changes::error::{At, Result};
use crate::changes::files::{self, Name, path_of, shown};
use crate::changes::git::{self, Git, items, list};
use crate::changes::lock::Lock;
use crate::changes::objects::{EXECUTABLE, LINK, Objects, PLAIN, Step, Tree};
use crate::changes::repository::{RAW_BYTES, Repository};
use crate::changes::snapshot::Snapshot;

/// The files that go: the copy's own, and the ignored ones that were put there on purpose.
///
/// It has its own index, so that nothing here alters what the agent's change is.
#[derive(Debug)]
pub(crate) struct Exchange {
    copy: Arc<WorkingCopy>,
    /// The time of the copy's index when ours was made from it.
    made_from: Option<SystemTime>,
    /// The files that neither go nor come back.
    withheld: HashSet<Name>,
}

impl WorkingCopy {
    /// A name that no other copy has, on any machine. It stays the same from task to task.
    pub(crate) fn unique_name(&self) -> Result<String> {
        let path = (self.folder.project.dir).join(format!("names/{}", self.number));
        let mut name = String::from_utf8_lossy(&files::read(&path)?).into_owned();
        name.retain(|c| c.is_ascii_alphanumeric());
        if name.is_empty() {
            name = new_id();
            files::write(&path, &name)?;
        }
        Ok(name)
    }

    /// The `config`, `info/attributes` and `info/exclude` of a git folder that sees files as we do.
    pub(crate) fn git_settings(&self) -> Result<[Vec<u8>; 3]> {
        let project = &self.folder.project;
        let config = match (project.repository.as_ref()).and_then(Repository::object_format) {
            Some("sha256") => {
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
            }
            _ => "",
        };
        let excludes = files::read(&project.objects.0.dir.join("info/exclude"))?;
        Ok([config.into(), RAW_BYTES.into(), excludes])
    }
}

impl Exchange {
    pub(crate) fn new(copy: Arc<WorkingCopy>) -> Self {
        Self {
            copy,
            made_from: None,
            withheld: HashSet::new(),
        }
    }

    /// The files as they are now, but for those that are known to be withheld.
    pub(crate) fn snapshot(&mut self) -> Result<Tree> {
        let lock = self.copy.folder.lock()?;
        self.snapshot_with(&lock)
    }

    fn snapshot_with(&mut self, _: &Lock) -> Result<Tree> {
        let copy = Arc::clone(&self.copy);
        let own = copy.folder.index();
        let time = Some(own.metadata().and_then(|it| it.modified()).at(&own)?);
        if self.made_from != time {
            files::remove(&self.index().with_extension("lock"))?;
            files::copy_index(&own, &self.index())?;
            self.forget_withheld()?;
            self.made_from = time;
        }
        let ignored = [copy.folder.names(LEFTOVERS)?, copy.folder.names(WRITTEN)?];
        let ignored = ignored.into_iter().flatten();
        let snapshot = Snapshot {
            objects: self.objects(),
            root: &copy.folder.root,
            index: &self.index(),
            withheld: self.withheld.clone(),
            left_out: Some(HashSet::new()),
        };
        snapshot.take(&Vec::from_iter(
            ignored.filter(|it| !self.withheld.contains(it)),
        ))
    }

    /// Withholds each file of `tree`, the last snapshot, that differs from `known` and that `stays`.
    /// `stays` gets a path below the copy. Gives the rest, and the names of the files.
    pub(crate) fn withhold(
        &mut self,
        tree: Tree,
        known: Option<&Tree>,
        stays: impl Fn(&Path) -> bool,
    ) -> Result<(Tree, Vec<String>)> {
        let mut names: Vec<Name> = match known.cloned() {
            Some(before) if before == tree => Vec::new(),
            Some(before) => {
                let after = tree.clone();
                let changes = self.objects().changes(&Step { before, after })?;
                let present = changes.into_iter().filter(|it| it.after.is_some());
                present.map(|it| it.name).collect()
            }
            None => items(&self.git().run(&["ls-files", "-z"])?)
                .map(Name::from)
                .collect(),
        };
        names.retain(|name| stays(&path_of(Path::new(""), name)));
        if names.is_empty() {
            return Ok((tree, Vec::new()));
        }
        let listed = names.iter().map(|name| shown(name)).collect();
        self.withheld.extend(names);
        self.forget_withheld()?;
        Ok((Tree(self.git().line(&["write-tree"])?), listed))
    }

    pub(crate) fn withheld(&self) -> impl Iterator<Item = &[u8]> {
        self.withheld.iter().map(|it| &it[..])
    }

    fn forget_withheld(&self) -> Result<()> {
        if !self.withheld.is_empty() {
            let args = ["update-index", "-z", "--force-remove", "--stdin"];
            self.git().feed(&args, &list(&self.withheld))?;
        }
        Ok(())
    }

    pub(crate) fn has(&self, tree: &Tree) -> bool {
        self.objects().0.run(&["cat-file", "tree", &tree.0]).is_ok()
    }

    /// A pack of the `wanted` trees, for a receiver that has all of `known`.
    pub(crate) fn pack(&self, wanted: &[&Tree], known: Option<&Tree>) -> Result<File> {
        let store = &self.objects().0;
        // With a `-` line, a changed file goes as its difference from the file of that tree.
        let mut objects = Vec::from_iter(
            known
                .iter()
                .flat_map(|it| format!("-{}\n", it.0).into_bytes()),
        );
        objects.extend(self.objects_of(wanted, known)?);
        let window = if known.is_some() {
            "--window=10"
        } else {
            "--window=0"
        };
        let mut pack = self.empty_pack()?;
        let mut command = store.command(&[
            "pack-objects",
            "-q",
            "--stdout",
            "--delta-base-offset",
            window,
        ]);
        git::finish(
            command.stdout(pack.try_clone().at(&store.dir)?),
            &objects,
            &[0],
        )?;
        pack.rewind().at(&store.dir).map(|()| pack)
    }

    /// Fails if one of them is missing.
    fn objects_of(&self, wanted: &[&Tree], known: Option<&Tree>) -> Result<Vec<u8>> {
        let known = known.map(|it| format!("^{}", it.0));
        let trees = wanted.iter().map(|it| &*it.0).chain(known.as_deref());
        let args = ["rev-list", "--objects"].into_iter().chain(trees);
        self.objects().0.run(&Vec::from_iter(args))
    }

    /// A file that is gone once it is closed.
    pub(crate) fn empty_pack(&self) -> Result<File> {
        let dir = &self.objects().0.dir;
        tempfile::tempfile_in(dir).at(dir)
    }

    /// Stores what `pack` has for `step`. Fails unless every hash is right and nothing is missing.
    pub(crate) fn unpack(&self, mut pack: File, step: &Step) -> Result<()> {
        let store = &self.objects().0;
        pack.rewind().at(&store.dir)?;
        git::finish_with(
            store.command(&["unpack-objects", "-q"]).stdin(pack),
            b"",
            &[0],
        )?;
        self.objects_of(&[&step.after], Some(&step.before))
            .map(drop)
    }

    /// Merges an unpacked step into the copy's files. Gives the names of those that conflict.
    pub(crate) fn apply(&mut self, step: &Step) -> Result<Vec<String>> {
        for change in self.objects().changes(step)? {
            let is_file =
                (change.after).is_none_or(|it| [PLAIN, EXECUTABLE, LINK].contains(&&*it.mode));
            if !is_file || !files::is_safe(&change.name) || self.withheld.contains(&change.name) {
                return Err(
                    format!("`{}` is not a file that may change", shown(&change.name)).into(),
                );
            }
        }
        let lock = self.copy.folder.lock()?;
        let current = self.snapshot_with(&lock)?;
        let (merged, conflicts) = self.objects().merge(&current, step)?;
        // With two trees, git touches only the files that differ between them.
        self.git()
            .run(&["read-tree", "--reset", "-u", &current.0, &merged.0])?;
        Ok(conflicts.iter().flatten().map(|name| shown(name)).collect())
    }

    fn objects(&self) -> &Objects {
        &self.copy.folder.project.objects
    }

    fn index(&self) -> PathBuf {
        self.copy.state("exchange-index")
    }

    fn git(&self) -> Git {
        self.objects().0.on(&self.copy.folder.root, &self.index())
    }
}
