//! Brings a copy's files to a tree, and leaves the unchanged ones as they are.

use std::collections::HashSet;
use std::fs;

use super::{LAST_USED, LEFTOVERS, WRITTEN, WorkingCopy};
use crate::changes::error::{At, Result};
use crate::changes::files::{self, Name, path_of};
use crate::changes::folder::{FROM_SETUP, Folder};
use crate::changes::git::{both, items, list};
use crate::changes::objects::Tree;
use crate::changes::repository::{GitFolder, Repository};
use crate::changes::snapshot::is_among;
use crate::changes::write;
use crate::os::repository::is_repository;

/// Names the ignored files that each task gets too, in the syntax of `.gitignore`.
const INCLUDE_FILE: &str = ".worktreeinclude";
/// Libraries often ignore these, and a build without one needs the network.
const LOCKFILES: &str = "Cargo.lock package-lock.json yarn.lock pnpm-lock.yaml uv.lock poetry.lock Gemfile.lock composer.lock";
const SNAPSHOT_TITLE: &str = "The workspace's uncommitted changes";

impl WorkingCopy {
    /// Gets ready for a new task that starts from `source`, and gives the files that it now has.
    /// Of the task before, only ignored folders and the output of `setup` stay.
    pub(crate) fn reset(&self, source: &Folder) -> Result<Tree> {
        let fill = |tree: Tree| {
            if !self.folder.index().exists() {
                self.remove()?;
                files::write(&self.state(LAST_USED), "")?;
            }
            let _lock = self.folder.lock()?;
            self.remove_all(self.folder.names(LEFTOVERS)?)?;
            files::remove(&self.state(WRITTEN))?;
            fs::create_dir_all(&self.folder.root).at(&self.folder.root)?;
            both(|| self.check_out(&tree), || self.make_git_folder(&tree))?;
            both(|| self.remove_untracked(), || self.share_index())?;
            self.include_ignored(source).map(|()| tree)
        };
        fill(source.snapshot()?).or_else(|error| {
            // The copy is damaged, or the user's `git gc` has dropped an object that the index names.
            tracing::warn!("a copy is made anew: {error}");
            files::remove(&self.folder.index())?;
            if !source.is_copy() {
                source
                    .lock()
                    .and_then(|_lock| files::remove(&source.index()))?;
            }
            fill(source.snapshot()?)
        })
    }

    /// Makes the files those of `tree` during a task. Ignored files stay.
    pub(crate) fn switch(&self, tree: &Tree) -> Result<()> {
        let _lock = self.folder.lock()?;
        self.check_out(tree)?;
        let args = ["ls-files", "-z", "--others", "--exclude-standard"];
        let mut kept = self.folder.names(FROM_SETUP)?;
        kept.extend(self.folder.names(LEFTOVERS)?);
        let untracked = self.folder.git().run(&args)?;
        self.remove_all(items(&untracked).filter(|name| !is_among(name, &kept)))
    }

    /// Makes `base` the last commit of the copy's own repository.
    pub(crate) fn set_head(&self, base: &Tree) -> Result<()> {
        self.make_git_folder(base).and_then(|()| self.share_index())
    }

    fn check_out(&self, tree: &Tree) -> Result<()> {
        let args = ["read-tree", "--reset", "-u", &tree.0];
        self.folder.git().run(&args).map(drop)
    }

    /// The outermost untracked paths: the ignored folders, and the rest, without a final `/`.
    pub(super) fn untracked(&self) -> Result<(Vec<Name>, Vec<Name>)> {
        let git = self.folder.git();
        let untracked = git.run(&["ls-files", "-z", "--others", "--directory"])?;
        // With `./`, a name that starts with a colon is no pathspec magic.
        let folders = items(&untracked).filter(|name| name.ends_with(b"/"));
        let folders = list(folders.map(|name| [b"./", name].concat()));
        let args = ["check-ignore", "-z", "--stdin", "--no-index"];
        let ignored = (!folders.is_empty()).then(|| git.query(&args, &folders));
        let ignored = ignored.transpose()?.map(|it| it.stdout).unwrap_or_default();
        let ignored: HashSet<_> = items(&ignored).map(|it| &it[2..]).collect();
        let (ignored, rest): (Vec<_>, _) = items(&untracked).partition(|it| ignored.contains(it));
        let plain = |names: Vec<&[u8]>| {
            let names = names
                .into_iter()
                .map(|it| it.strip_suffix(b"/").unwrap_or(it));
            names.map(Name::from).collect()
        };
        Ok((plain(ignored), plain(rest)))
    }

    /// The files, links and repositories at or below `name`.
    pub(super) fn contents(&self, name: &Name) -> Vec<Name> {
        let (root, mut found) = (&self.folder.root, Vec::new());
        let walk = walkdir::WalkDir::new(path_of(root, name)).follow_root_links(false);
        let mut walk = walk.into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            if entry.file_type().is_dir() {
                if !is_repository(entry.path()) {
                    continue;
                }
                walk.skip_current_dir();
            }
            found.extend(files::name_of(root, entry.path()));
        }
        found
    }

    fn remove_untracked(&self) -> Result<()> {
        let kept = self.folder.names(FROM_SETUP)?;
        let holders: HashSet<_> = kept.iter().flat_map(|it| files::parents(it)).collect();
        let names =
            (self.untracked()?.1.into_iter()).flat_map(|name| match holders.contains(&name[..]) {
                true => self.contents(&name),
                false => vec![name],
            });
        self.remove_all(names.filter(|name| !is_among(name, &kept)))
    }

    fn remove_all(&self, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
        for name in names {
            let name = name.as_ref();
            let name = name.strip_suffix(b"/").unwrap_or(name);
            if files::inspect(&self.folder.root, name)?.is_some() {
                files::remove(&path_of(&self.folder.root, name))?;
            }
        }
        Ok(())
    }

    /// Gives the copy a new `.git` for the agent's own commands. We never read it.
    fn make_git_folder(&self, base: &Tree) -> Result<()> {
        let (project, dir) = (&self.folder.project, self.folder.root.join(".git"));
        let (repository, store) = (project.repository.as_ref(), &project.objects.0);
        files::remove(&dir)?;
        let folder = GitFolder {
            object_format: repository.and_then(Repository::object_format),
            alternate: Some(store.dir.join("objects")),
            excludes: files::read(&store.dir.join("info/exclude"))?,
            config: "[gc]\nauto = 0\n[maintenance]\nauto = false\n",
        };
        folder.write(&dir)?;
        let head = repository.map(|it| it.share_history(&dir)).transpose()?;
        let commit = match head.flatten() {
            Some(head) if store.line(&["rev-parse", &format!("{head}^{{tree}}")])? == base.0 => {
                head
            }
            head => (project.objects).commit(base, head.as_deref(), SNAPSHOT_TITLE)?,
        };
        files::write(&dir.join("HEAD"), commit + "\n")
    }

    fn share_index(&self) -> Result<()> {
        files::copy_index(&self.folder.index(), &self.folder.root.join(".git/index"))
    }

    fn include_ignored(&self, source: &Folder) -> Result<()> {
        let mut names: Vec<Name> = Vec::new();
        if source.root.join(INCLUDE_FILE).is_file() {
            // Against the copy's index, the files that it lacks are the ignored ones.
            let git = (self.folder.project.objects.0).on(&source.root, &self.folder.index());
            let args = [
                "ls-files",
                "-z",
                "--others",
                "--ignored",
                "-X",
                INCLUDE_FILE,
            ];
            names.extend(items(&git.run(&args)?).map(Name::from));
            names.retain(|name| !name.ends_with(b"/") && files::is_safe(name));
        }
        for lockfile in LOCKFILES.split(' ') {
            let is_lacking =
                source.root.join(lockfile).is_file() && !self.folder.root.join(lockfile).exists();
            let name = Name::from(lockfile.as_bytes());
            names.extend((is_lacking && !names.contains(&name)).then_some(name));
        }
        files::write(&self.state(LEFTOVERS), list(&names))?;
        self.remove_all(&names)?;
        for name in names {
            let (from, to) = (
                path_of(&source.root, &name),
                path_of(&self.folder.root, &name),
            );
            write::make_parents(&self.folder.root, &name)?;
            match fs::read_link(&from) {
                Ok(target) => write::link(&target, &to).at(&to)?,
                Err(_) => fs::copy(&from, &to).map(drop).at(&from)?,
            }
        }
        Ok(())
    }
}
