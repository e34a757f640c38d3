//! Trees in a project's store: building, comparing, merging and keeping them.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::error::{At, Result};
use super::files::{self, Name, shown};
use super::git::{Git, items, list};
use super::lock::Lock;

pub(super) const PLAIN: &str = "100644";
pub(super) const EXECUTABLE: &str = "100755";
pub(super) const LINK: &str = "120000";

/// The last tree that was kept. All its objects are in our own packs.
const LAST_KEPT: &str = "refs/last-kept";

/// The name of a git tree: the files of a folder at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tree(pub(super) String);

impl Tree {
    /// `None` unless `text` has the form of an object's name.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let is_name =
            matches!(text.len(), 40 | 64) && text.bytes().all(|it| it.is_ascii_hexdigit());
        is_name.then(|| Self(text.to_owned()))
    }

    pub(crate) fn name(&self) -> &str {
        &self.0
    }
}

/// A change of files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) before: Tree,
    pub(crate) after: Tree,
}

impl Step {
    pub(super) fn reversed(&self) -> Self {
        Self {
            before: self.after.clone(),
            after: self.before.clone(),
        }
    }
}

/// A file in a tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) mode: String,
    pub(super) blob: String,
}

pub(super) type Entries = BTreeMap<Name, Entry>;

/// What a step does to one path. A rename is two of these.
#[derive(Debug, Clone)]
pub(super) struct FileChange {
    pub(super) name: Name,
    pub(super) before: Option<Entry>,
    pub(super) after: Option<Entry>,
}

/// A changed file, for people and models.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileSummary {
    pub(crate) path: String,
    pub(crate) renamed_from: Option<String>,
    /// The lines added and removed. `None` for a binary file.
    pub(crate) lines: Option<(usize, usize)>,
}

/// A git folder that holds snapshots and saved changes.
#[derive(Debug, Clone)]
pub(super) struct Objects(pub(super) Git);

impl Objects {
    /// Runs `work` with a new, empty index.
    pub(super) fn with_index<T>(
        &self,
        root: &Path,
        work: impl FnOnce(&Git) -> Result<T>,
    ) -> Result<T> {
        let folder = tempfile::tempdir_in(&self.0.dir).at(&self.0.dir)?;
        work(&self.0.on(root, &folder.path().join("index")))
    }

    pub(super) fn tree_of(&self, entries: &Entries) -> Result<Tree> {
        let lines = entries.iter().map(|(name, Entry { mode, blob })| {
            [format!("{mode} {blob}\t").as_bytes(), name].concat()
        });
        self.with_index(&self.0.dir, |git| {
            git.feed(&["update-index", "-z", "--index-info"], &list(lines))?;
            git.line(&["write-tree"]).map(Tree)
        })
    }

    /// Stores files of our own, and gives the name of each one's content.
    pub(super) fn store(&self, folder: &Path, names: &[String]) -> Result<Vec<String>> {
        let git = self.0.on(folder, &folder.join("index"));
        let args = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
        let blobs = git.feed(&args, names.join("\n").as_bytes())?;
        Ok(blobs.to_str_lossy().lines().map(str::to_owned).collect())
    }

    fn diff(&self, step: &Step, format: &[&str]) -> Result<Vec<u8>> {
        let trees = [&*step.before.0, &*step.after.0];
        self.0.run(&[&["diff-tree", "-r"], format, &trees].concat())
    }

    pub(super) fn changes(&self, step: &Step) -> Result<Vec<FileChange>> {
        let output = self.diff(step, &["-z", "--raw"])?;
        let items: Vec<_> = items(&output).collect();
        let changes = items.chunks_exact(2).map(|pair| {
            // `:MODE MODE BLOB BLOB STATUS`
            let fields = pair[0][1..].to_str_lossy();
            let fields: Vec<_> = fields.split(' ').collect();
            let entry = |side: usize| {
                let mode = *fields.get(side).filter(|mode| **mode != "000000")?;
                let (mode, blob) = (mode.to_owned(), (*fields.get(side + 2)?).to_owned());
                Some(Entry { mode, blob })
            };
            FileChange {
                name: pair[1].into(),
                before: entry(0),
                after: entry(1),
            }
        });
        Ok(changes.collect())
    }

    pub(super) fn summary(&self, step: &Step) -> Result<Vec<FileSummary>> {
        let output = self.diff(step, &["-z", "--numstat", "-M"])?;
        let (mut items, mut files) = (items(&output), Vec::new());
        while let Some(item) = items.next() {
            // `ADDED\tREMOVED\tPATH`. For a rename, two more items stand in for the path.
            let mut fields = item.splitn_str(3, "\t");
            let mut count = || fields.next()?.to_str().ok()?.parse().ok();
            let lines = count().zip(count());
            let path = fields.next().filter(|path| !path.is_empty());
            let renamed_from = path.is_none().then(|| items.next()).flatten();
            files.push(FileSummary {
                path: shown(path.or_else(|| items.next()).unwrap_or_default()),
                renamed_from: renamed_from.map(shown),
                lines,
            });
        }
        Ok(files)
    }

    /// A patch that `git apply` takes.
    pub(super) fn patch(&self, step: &Step) -> Result<Vec<u8>> {
        self.diff(step, &["-p", "-M", "--binary"])
    }

    /// The first `limit` bytes of a patch for people, without the content of binary files.
    pub(super) fn patch_start(&self, step: &Step, limit: usize) -> Result<Vec<u8>> {
        let options = ["-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M"];
        self.start_of(
            &[&options[..], &[&step.before.0, &step.after.0]].concat(),
            limit,
        )
    }

    /// The first `limit` bytes of a file.
    pub(super) fn content_start(&self, entry: &Entry, limit: usize) -> Result<Vec<u8>> {
        self.start_of(&["cat-file", "blob", &entry.blob], limit)
    }

    fn start_of(&self, args: &[&str], limit: usize) -> Result<Vec<u8>> {
        let (dir, mut bytes) = (&self.0.dir, Vec::new());
        let mut command = self.0.command(args);
        command.stdin(std::process::Stdio::null());
        let mut child = command
            .stderr(std::process::Stdio::null())
            .spawn()
            .at(dir)?;
        let output = child.stdout.take().map(|it| it.take(limit as u64));
        let read = output.map_or(Ok(0), |mut it| it.read_to_end(&mut bytes));
        // Git ends when its pipe is closed.
        if !child.wait().at(dir)?.success() && read.at(dir)? < limit {
            return self.0.run(args);
        }
        Ok(bytes)
    }

    pub(super) fn commit(&self, tree: &Tree, parent: Option<&str>, title: &str) -> Result<String> {
        let mut args = vec!["commit-tree", &tree.0, "-m", title];
        args.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        self.0.line(&args)
    }

    /// Merges `step` into `current`. With a conflict, this gives its paths too,
    /// and their files in the tree have markers.
    pub(super) fn merge(&self, current: &Tree, step: &Step) -> Result<(Tree, Option<Vec<Name>>)> {
        if *current == step.before {
            return Ok((step.after.clone(), None));
        }
        // Before git 2.40, `merge-tree` takes only commits, and finds their base itself.
        let base = self.commit(&step.before, None, "base")?;
        let ours = self.commit(current, Some(&base), "current")?;
        let theirs = self.commit(&step.after, Some(&base), "change")?;
        let options = ["--write-tree", "-z", "--name-only", "--no-messages"];
        let args = [&["merge-tree"], &options[..], &[&ours, &theirs]].concat();
        let output = self.0.query(&args, b"")?;
        let mut items = items(&output.stdout);
        let Some(tree) = items.next() else {
            return Err(format!("`git merge-tree` failed ({})", shown(&output.stderr)).into());
        };
        // A file that had to make way for a folder is named `PATH~COMMIT`.
        let names = items.map(|it| it.replace(format!("~{ours}"), ""));
        let names = names.map(|it| it.replace(format!("~{theirs}"), "").into());
        let conflicts = (!output.status.success()).then(|| names.collect());
        Ok((Tree(tree.to_str_lossy().into_owned()), conflicts))
    }

    /// Makes the trees last as long as the change `id`, whatever becomes of the user's objects.
    pub(super) fn keep(&self, id: &str, trees: &[&Tree]) -> Result<()> {
        let _one_writer = Lock::exclusive(&self.0.dir.join("keeping"))?;
        let refs = files::named(&self.0.dir.join("refs/changes"), id);
        let is_new = |tree: &&&Tree| !refs.join(&tree.0).exists();
        let trees: Vec<_> = trees.iter().filter(is_new).map(|it| &*it.0).collect();
        let Some(first) = trees.first() else {
            return Ok(());
        };
        let mut wanted = trees.join("\n") + "\n";
        if self.0.dir.join(LAST_KEPT).exists() {
            wanted += &format!("^{LAST_KEPT}\n");
        }
        let options = ["-q", "--revs", "--non-empty", "--no-sparse", "--window=0"];
        let args = [&["pack-objects"], &options[..], &["objects/pack/pack"]].concat();
        self.0.feed(&args, wanted.as_bytes())?;
        // A kill of `git update-ref` would leave a lock file, which fails every later call.
        for tree in &trees {
            files::write(&refs.join(tree), format!("{tree}\n"))?;
        }
        files::write(&self.0.dir.join(LAST_KEPT), format!("{first}\n"))
    }

    /// Lets go of what [`Self::keep`] has kept for a change, and says whether there was any.
    pub(super) fn release(&self, id: &str) -> Result<bool> {
        let refs = files::named(&self.0.dir.join("refs/changes"), id);
        let was_kept = refs.exists();
        files::remove(&refs).map(|()| was_kept)
    }

    pub(super) fn keeps_any(&self) -> bool {
        let mut changes = files::children(&self.0.dir.join("refs/changes"));
        changes.next().is_some()
    }

    /// Removes every object that no change needs. Nobody else may be using the store.
    pub(super) fn collect_garbage(&self) -> Result<()> {
        files::remove(&self.0.dir.join(LAST_KEPT))?;
        // `git gc` would drop each object that the user's repository has too.
        self.0.run(&["repack", "-a", "-d", "-q", "-n"])?;
        self.0.run(&["prune"]).map(drop)
    }
}
