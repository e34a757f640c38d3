//! Knows whether a project's `setup` has to run in a copy.

use bstr::ByteSlice;

use super::{LEFTOVERS, WorkingCopy};
use crate::changes::error::Result;
use crate::changes::files;
use crate::changes::folder::FROM_SETUP;
use crate::changes::git::{items, list};
use crate::changes::objects::Tree;

/// Holds the command and the lockfiles of the last `setup` that succeeded.
const SETUP: &str = "setup";

const LOCKFILE_ENDINGS: [&str; 9] = [
    ".lock",
    ".lockb",
    ".lockfile",
    "-lock.json",
    ".lock.json",
    "-lock.yaml",
    "npm-shrinkwrap.json",
    "go.sum",
    "Package.resolved",
];

pub(super) fn is_lockfile(name: &[u8]) -> bool {
    let file = name.rsplit_str("/").next().unwrap_or(name);
    LOCKFILE_ENDINGS
        .iter()
        .any(|ending| file.ends_with_str(ending))
        || file.contains_str("requirements") && file.ends_with(b".txt")
}

impl WorkingCopy {
    /// Whether `command` has yet to run with the lockfiles that the copy has now.
    /// For a copy on a host, `command` also says in which folder there it runs.
    pub(crate) fn needs_setup(&self, command: &str) -> Result<bool> {
        let is_needed = files::read(&self.state(SETUP))? != self.setup_inputs(command)?;
        if is_needed {
            self.forget_setup()?;
        }
        Ok(is_needed)
    }

    /// Notes what `command` has made, and takes back what it did to the files of `tree`.
    pub(crate) fn finish_setup(&self, command: &str, tree: &Tree) -> Result<()> {
        let ((ignored, rest), included) = (self.untracked()?, self.folder.names(LEFTOVERS)?);
        // What an agent adds to a folder that is not ignored is part of its change.
        let made = (rest.iter().flat_map(|name| self.contents(name))).chain(ignored);
        let made = made.filter(|name| !included.contains(name));
        files::write(&self.state(FROM_SETUP), list(made))?;
        self.switch(tree)?;
        files::write(&self.state(SETUP), self.setup_inputs(command)?)
    }

    pub(super) fn forget_setup(&self) -> Result<()> {
        files::remove(&self.state(SETUP))
    }

    fn setup_inputs(&self, command: &str) -> Result<Vec<u8>> {
        let entries = self.folder.git().run(&["ls-files", "-z", "--stage"])?;
        let lockfiles = items(&entries).filter(|entry| is_lockfile(entry));
        Ok(list([command.as_bytes()].into_iter().chain(lockfiles)))
    }
}
