//! Finds the other names of a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A file that has several names: its device and inode, and one name.
pub(crate) type LinkedFile = ((u64, u64), PathBuf);

#[cfg(unix)]
pub(super) fn linked_id(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;

    let file = path
        .symlink_metadata()
        .ok()
        .filter(|it| it.is_file() && it.nlink() > 1)?;
    Some((file.dev(), file.ino()))
}

#[cfg(not(unix))]
pub(super) fn linked_id(_: &Path) -> Option<(u64, u64)> {
    None
}

/// Those at or below `paths`.
pub(super) fn linked_files(paths: &[PathBuf]) -> Vec<LinkedFile> {
    let entries = paths.iter().flat_map(walkdir::WalkDir::new).flatten();
    entries
        .filter_map(|it| Some((linked_id(it.path())?, it.into_path())))
        .collect()
}

/// The other names, in `folders`, of the files at or below `paths`.
pub(super) fn hard_links(paths: &[PathBuf], folders: &[PathBuf]) -> Vec<PathBuf> {
    let ids: BTreeSet<_> = linked_files(paths).into_iter().map(|it| it.0).collect();
    if ids.is_empty() {
        return Vec::new();
    }
    linked_files(folders)
        .into_iter()
        .filter(|it| ids.contains(&it.0))
        .map(|it| it.1)
        .collect()
}
