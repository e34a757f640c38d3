//! Copies of git's index in which the files that a sandbox hides count as unchanged.
//!
//! With the real index, `git diff` would fail on such a file, or print it as deleted.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use parking_lot::Mutex;
use tempfile::TempPath;

use super::git::Git;

/// By the top folder of each repository.
#[derive(Debug, Default)]
pub(crate) struct MaskedIndexes(Mutex<HashMap<PathBuf, Masked>>);

#[derive(Debug)]
struct Masked {
    index: PathBuf,
    modified: Option<SystemTime>,
    hidden: Vec<String>,
    /// `None` if git tracks none of them.
    copy: Option<TempPath>,
}

impl MaskedIndexes {
    /// Each index that tracks one of the real paths `hidden`, with its copy in `scratch`.
    /// Blocks on the disk.
    pub(crate) fn for_hidden<'a>(
        &self,
        hidden: impl Iterator<Item = &'a PathBuf>,
        scratch: &Path,
    ) -> Vec<(PathBuf, PathBuf)> {
        let mut by_top = BTreeMap::<_, Vec<_>>::new();
        for path in hidden {
            if let Some(top) = path.ancestors().skip(1).find(|it| it.join(".git").exists()) {
                let name = path.strip_prefix(top).unwrap_or(path).to_string_lossy();
                by_top
                    .entry(top)
                    .or_default()
                    .push(format!(":(literal){name}"));
            }
        }
        let mut known = self.0.lock();
        let stand_ins = by_top.into_iter().filter_map(|(top, hidden)| {
            let is_current =
                |it: &Masked| it.hidden == hidden && it.modified == modified(&it.index);
            if !known.get(top).is_some_and(is_current) {
                known.insert(top.to_owned(), Masked::new(top, hidden, scratch)?);
            }
            let masked = known.get(top)?;
            Some((masked.index.clone(), masked.copy.as_ref()?.to_path_buf()))
        });
        stand_ins.collect()
    }
}

impl Masked {
    fn new(top: &Path, hidden: Vec<String>, scratch: &Path) -> Option<Self> {
        let git = Git::users(top);
        let index = git.run(&["rev-parse", "--git-path", "index"]).ok()?;
        let index = top
            .join(index.trim_end().to_path().ok()?)
            .canonicalize()
            .ok()?;
        let modified = modified(&index);
        let args = ["ls-files", "-z", "--"].into_iter();
        let tracked = git
            .run(&Vec::from_iter(args.chain(hidden.iter().map(|it| &**it))))
            .ok()?;
        let mask = || {
            let copy = tempfile::NamedTempFile::new_in(scratch)
                .ok()?
                .into_temp_path();
            fs::copy(&index, &copy).ok()?;
            // Git takes a file for changed if it is as new as the index, and must still do so.
            let keep_time = || {
                fs::File::options()
                    .write(true)
                    .open(&copy)
                    .ok()?
                    .set_modified(modified?)
                    .ok()
            };
            // A hook would run outside the sandbox, and a split index would write to the repository.
            let args = "-c core.hooksPath=/dev/null update-index --no-split-index --skip-worktree -z --stdin";
            // With no files to compare, writing the index runs no filter.
            let git = git.on(scratch, &copy);
            git.feed(&Vec::from_iter(args.split(' ')), &tracked).ok()?;
            keep_time()?;
            Some(copy)
        };
        let copy = (!tracked.is_empty()).then(mask).flatten();
        Some(Self {
            index,
            modified,
            hidden,
            copy,
        })
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
