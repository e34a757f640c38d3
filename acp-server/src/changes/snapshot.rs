//! Turns the files on the disk into a tree.
//!
//! `git add` would enter nested repositories and run their filters, and would leave out their
//! files and the tracked files that are ignored. So the paths are listed here.

use std::collections::HashSet;
use std::path::Path;

use bstr::ByteSlice;

use super::error::{ChangeError, Result};
use super::files::{self, Name, path_of};
use super::git::{Git, both, items, list};
use super::objects::{Entries, Entry, Objects, Tree};
use crate::os::repository::is_repository;
use crate::text::display::visible_path;

const MAX_FILES: usize = 200_000;
/// Of the files that one snapshot has to read.
const MAX_BYTES: u64 = 2 << 30;

const UNTRACKED: [&str; 4] = ["ls-files", "-z", "--others", "--exclude-standard"];

/// The files of one folder, with an index that is kept so that the next snapshot is fast.
pub(super) struct Snapshot<'a> {
    pub(super) objects: &'a Objects,
    pub(super) root: &'a Path,
    pub(super) index: &'a Path,
    /// The paths that no agent may read, which a copy's git would show.
    pub(super) withheld: HashSet<Name>,
    /// For a copy: the untracked paths that are no part of any change. Nothing in a copy's own
    /// `.git` is read, and a file stays in its snapshots even if it becomes ignored.
    pub(super) left_out: Option<HashSet<Name>>,
}

impl Snapshot<'_> {
    /// The tracked files, the others that are not ignored, and `also`.
    pub(super) fn take(&self, also: &[Name]) -> Result<Tree> {
        if !self.index.exists() {
            check_size(self.root)?;
        }
        let git = self.objects.0.on(self.root, self.index);
        let (listed, (known, changed)) = both(
            || match self.left_out {
                Some(_) => git.run(&UNTRACKED),
                None => self.list(self.root),
            },
            || {
                let known = git.run(&["ls-files", "-z"])?;
                Ok((known, git.run(&["diff-files", "-z", "--name-only"])?))
            },
        )?;
        let mut unlisted: HashSet<_> = items(&known).collect();
        let mut pending: Vec<Name> = Vec::new();
        let mut count = self.left_out.as_ref().map_or(0, |_| unlisted.len());
        let is_open = |name: &[u8]| self.withheld.is_empty() || !is_among(name, &self.withheld);
        for name in items(&listed)
            .filter(|it| is_open(it))
            // Most of `also` is listed too, so it is not counted.
            .inspect(|_| count += 1)
            .chain(also.iter().map(|it| &it[..]))
        {
            if !unlisted.remove(name) && !self.is_left_out(name) {
                pending.push(name.into());
            }
        }
        let is_wanted = |name: &&[u8]| self.left_out.is_some() || !unlisted.contains(name);
        pending.extend(items(&changed).filter(is_wanted).map(Name::from));

        let mut update = Update::new(self.root);
        while let Some(name) = pending.pop() {
            if count > MAX_FILES {
                return Err(too_many(self.root));
            }
            let name = name.strip_suffix(b"/").unwrap_or(&name);
            if update.add(name)? && is_repository(&path_of(self.root, name)) {
                for inner in items(&self.list(&path_of(self.root, name))?) {
                    let inner = Name::from([name, b"/", inner].concat());
                    if is_open(&inner) {
                        count += 1;
                        unlisted.remove(&inner[..]);
                        pending.push(inner);
                    }
                }
            }
        }
        let changed: HashSet<_> = items(&changed).collect();
        update.absent.retain(|name| changed.contains(&name[..]));
        if self.left_out.is_none() {
            update.absent.extend(unlisted.into_iter().map(Name::from));
        }
        update.apply(&git)?;
        git.line(&["write-tree"]).map(Tree)
    }

    /// The paths in `folder` that count, without those inside nested repositories.
    fn list(&self, folder: &Path) -> Result<Vec<u8>> {
        match self.left_out.is_none() && is_repository(folder) {
            true => Git::users(folder).run(&[&UNTRACKED[..], &["--cached"]].concat()),
            false => self.objects.with_index(folder, |git| git.run(&UNTRACKED)),
        }
    }

    fn is_left_out(&self, name: &[u8]) -> bool {
        (self.left_out.as_ref()).is_some_and(|names| is_among(name, names))
    }
}

/// Whether `names` has this name or a folder above it.
pub(super) fn is_among(name: &[u8], names: &HashSet<Name>) -> bool {
    let mut candidates = files::parents(name).chain([name]);
    candidates.any(|it| names.contains(it.as_bstr()))
}

/// Those of `names` that are files or links now, with their contents stored.
pub(super) fn entries<'a>(
    objects: &Objects,
    root: &Path,
    names: impl IntoIterator<Item = &'a Name>,
) -> Result<Entries> {
    let mut update = Update::new(root);
    for name in names {
        update.add(name)?;
    }
    update.absent.clear();
    let listed = objects.with_index(root, |git| {
        update.apply(git)?;
        git.run(&["ls-files", "-z", "--stage"])
    })?;
    let entries = items(&listed).filter_map(|item| {
        // `MODE BLOB STAGE\tPATH`
        let (fields, name) = item.split_once_str("\t")?;
        let mut fields = fields.to_str().ok()?.split(' ').map(str::to_owned);
        let (mode, blob) = fields.next().zip(fields.next())?;
        Some((name.into(), Entry { mode, blob }))
    });
    Ok(entries.collect())
}

/// What an index must learn from the disk.
struct Update<'a> {
    root: &'a Path,
    present: Vec<Name>,
    absent: Vec<Name>,
    bytes: u64,
    /// The folder of the last name, if no link leads to it. Most names share it.
    real_folder: Name,
}

impl<'a> Update<'a> {
    fn new(root: &'a Path) -> Self {
        Self {
            root,
            present: Vec::new(),
            absent: Vec::new(),
            bytes: 0,
            real_folder: Name::default(),
        }
    }

    /// Looks at one path, and says whether it is a folder.
    fn add(&mut self, name: &[u8]) -> Result<bool> {
        let folder = files::parents(name).last().unwrap_or_default();
        let found = match files::is_safe(name) {
            false => None,
            true if folder == self.real_folder => path_of(self.root, name).symlink_metadata().ok(),
            true => files::inspect(self.root, name)?,
        };
        match &found {
            Some(file) if file.is_file() || file.is_symlink() => {
                self.bytes += file.len();
                self.real_folder = folder.into();
                self.present.push(name.into());
            }
            _ => self.absent.push(name.into()),
        }
        Ok(found.is_some_and(|it| it.is_dir()))
    }

    fn apply(mut self, git: &Git) -> Result<()> {
        if self.bytes > MAX_BYTES {
            let size = |name: &&Name| {
                path_of(self.root, name)
                    .symlink_metadata()
                    .map_or(0, |it| it.len())
            };
            let largest = self
                .present
                .iter()
                .max_by_key(size)
                .map(|it| files::shown(it));
            let excess = format!(
                "{} GiB (the largest file is `{}`)",
                MAX_BYTES >> 30,
                largest.unwrap_or_default()
            );
            return Err(too_large(self.root, &excess));
        }
        // Git inserts each path into a sorted array.
        self.present.sort_unstable();
        for (names, options) in [
            (self.absent, &["--force-remove"][..]),
            (self.present, &["--add", "--remove", "--replace"]),
        ] {
            if !names.is_empty() {
                let args = [&["update-index", "-z"], options, &["--stdin"]].concat();
                git.feed(&args, &list(names))?;
            }
        }
        Ok(())
    }
}

/// Refuses a huge folder after a walk of bounded length. Git would list all of it first.
fn check_size(root: &Path) -> Result<()> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).ignore(false).parents(false);
    walk.require_git(false);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    let entries = walk.build().flatten();
    let mut files = entries.filter(|it| it.file_type().is_some_and(|kind| !kind.is_dir()));
    files.nth(MAX_FILES).map_or(Ok(()), |_| Err(too_many(root)))
}

fn too_many(root: &Path) -> ChangeError {
    too_large(root, &format!("{MAX_FILES} files"))
}

fn too_large(root: &Path, excess: &str) -> ChangeError {
    ChangeError(format!(
        "{} has over {excess} that git does not ignore; add what is generated \
         to .gitignore, or work without isolation",
        visible_path(root)
    ))
}
