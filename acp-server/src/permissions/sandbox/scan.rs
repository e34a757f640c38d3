//! Finds the files to hide and to protect. A folder is read again only once it has changed.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::permissions::Rules;
use crate::text::display::visible_path;
use crate::workspace::{Workspace, is_protected, is_secret};

const MAX_FOLDERS: usize = 200_000;
/// A folder that changed this recently may change again without getting another time.
const CLOCK_STEP: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    /// A `deny` or `ask` rule for reads covers it.
    Ruled,
    Secret,
    /// Its name is protected.
    Protected,
    /// A rule for edits covers it, or it is a repository under another name.
    ProtectedHere,
    /// It cannot be listed now, but a command could change that.
    Unlisted,
}

/// What earlier scans have seen, and the patterns that they looked for.
#[derive(Debug, Default)]
pub(in crate::permissions) struct Scanner {
    patterns: Vec<(bool, Vec<(PathBuf, String)>)>,
    folders: HashMap<PathBuf, Listing>,
}

#[derive(Debug, Default)]
struct Listing {
    /// `None` if it may be out of date already.
    stamp: Option<(SystemTime, u64)>,
    findings: Vec<(Finding, PathBuf)>,
    subfolders: Vec<PathBuf>,
}

impl Scanner {
    /// Looks through each root to its depth. Links are reported, and not followed.
    pub(super) fn scan(
        &mut self,
        roots: Vec<(PathBuf, usize)>,
        rules: &Rules,
        workspace: &Workspace,
    ) -> Result<Vec<(Finding, PathBuf)>, String> {
        let patterns = [true, false].map(|of_reads| {
            rules
                .restrictions(of_reads)
                .map(move |it| (of_reads, it.places.clone()))
        });
        let patterns: Vec<_> = patterns.into_iter().flatten().collect();
        if patterns != self.patterns || self.folders.len() > 2 * MAX_FOLDERS {
            (self.patterns, self.folders) = (patterns, HashMap::new());
        }
        let mut found = Vec::new();
        for (root, depth) in roots {
            let (mut pending, mut count) = (vec![(root.clone(), depth)], 0);
            while let Some((folder, depth)) = pending.pop() {
                count += 1;
                if count > MAX_FOLDERS {
                    return Err(format!(
                        "{} has over {MAX_FOLDERS} folders to search for files to hide; open a smaller \
                         folder, or narrow the rule that names it",
                        visible_path(&root)
                    ));
                }
                let stamp = folder.symlink_metadata().ok().and_then(|it| stamp_of(&it));
                if stamp.is_none() || self.folders.get(&folder).is_none_or(|it| it.stamp != stamp) {
                    let listing = Listing {
                        stamp,
                        ..list(&folder, rules, workspace)
                    };
                    self.folders.insert(folder.clone(), listing);
                }
                let listing = &self.folders[&folder];
                found.extend(listing.findings.iter().cloned());
                let below = listing.subfolders.iter().filter(|_| depth > 1);
                pending.extend(below.map(|it| (it.clone(), depth - 1)));
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }
}

/// Unlike the time of the last write, no program can set this.
#[cfg(unix)]
fn stamp_of(metadata: &Metadata) -> Option<(SystemTime, u64)> {
    use std::os::unix::fs::MetadataExt;

    let since = Duration::new(
        metadata.ctime().try_into().ok()?,
        metadata.ctime_nsec().try_into().ok()?,
    );
    let changed = SystemTime::UNIX_EPOCH + since;
    // Some file systems count only seconds.
    let step = if since.subsec_nanos() == 0 {
        Duration::from_secs(2)
    } else {
        CLOCK_STEP
    };
    (changed.elapsed().ok()? > step).then_some((changed, metadata.ino()))
}

#[cfg(not(unix))]
fn stamp_of(_: &Metadata) -> Option<(SystemTime, u64)> {
    None
}

fn list(folder: &Path, rules: &Rules, workspace: &Workspace) -> Listing {
    let mut listing = Listing::default();
    // Without the right to enter it, the entries could be named but not examined.
    let Ok(entries) = fs::read_dir(folder.join(".")) else {
        listing
            .findings
            .push((Finding::Unlisted, folder.to_owned()));
        return listing;
    };
    let original = workspace
        .original_of(folder)
        .unwrap_or_else(|| folder.to_owned());
    let (mut has_head, mut has_objects) = (false, false);
    for entry in entries.flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let is_ruled = |of_reads| {
            rules
                .restrictions(of_reads)
                .any(|it| it.matches(&original.join(&name)))
        };
        let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
        has_head |= name == "HEAD";
        has_objects |= name == "objects" || name == "commondir";
        let finding = match () {
            () if is_ruled(true) => Some(Finding::Ruled),
            () if !is_folder && is_secret(&path) => Some(Finding::Secret),
            () if is_protected(name.as_ref()) => Some(Finding::Protected),
            () => None,
        };
        let is_kept = is_ruled(false) && !rules.restrictions(false).any(|it| it.matches(&original));
        listing
            .findings
            .extend(is_kept.then(|| (Finding::ProtectedHere, path.clone())));
        listing
            .findings
            .extend(finding.map(|it| (it, path.clone())));
        if is_folder && finding != Some(Finding::Ruled) && name != ".git" {
            listing.subfolders.push(path);
        }
    }
    if has_head && has_objects {
        listing
            .findings
            .push((Finding::ProtectedHere, folder.to_owned()));
    }
    listing
}
