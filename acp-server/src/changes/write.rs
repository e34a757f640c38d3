//! Writes stored files to the disk, never through a link and never over a file that is not known.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;

use bstr::ByteSlice;

use super::error::{At, Result};
use super::files::{self, Name, path_of, shown};
use super::git;
use super::objects::{Entry, FileChange, LINK, Objects};
use super::project::Project;
use crate::workspace::pinned::PinnedPath;

/// Has one name in every folder, so that one left by a kill can be found.
const STAGED: &str = ".acp-server-landing";

/// What lies where `changes` have to put a file or a folder, and is not removed by them.
pub(super) fn obstacles(root: &Path, changes: &[FileChange]) -> Result<Vec<Name>> {
    let removed = changes.iter().filter(|it| it.after.is_none());
    let removed: HashSet<_> = removed.map(|it| &it.name[..]).collect();
    let mut found = Vec::new();
    for FileChange { name, .. } in changes.iter().filter(|it| it.after.is_some()) {
        found.extend(files::false_parent(root, name).map(Name::from));
        if files::inspect(root, name)?.is_some_and(|it| !it.is_file() && !it.is_symlink()) {
            let walk = walkdir::WalkDir::new(path_of(root, name)).into_iter();
            let mut inside = walk.filter_map(|entry| match entry {
                Ok(entry) if entry.file_type().is_dir() => None,
                Ok(entry) => files::name_of(root, entry.path()).or(Some(name.clone())),
                Err(_) => Some(name.clone()),
            });
            found.extend(inside.find(|it| !removed.contains(&it[..])));
        }
    }
    found.retain(|name| !removed.contains(&name[..]));
    found.dedup();
    Ok(found)
}

/// Makes each path what it is after its change. Each file is replaced in one step.
pub(super) fn write(project: &Project, root: &Path, changes: &[FileChange]) -> Result<()> {
    if let Some(change) = changes.iter().find(|it| !files::is_safe(&it.name)) {
        return Err(format!("`{}` is not a path that may change", shown(&change.name)).into());
    }
    let mut removed = Vec::new();
    for FileChange { name, .. } in changes.iter().filter(|it| it.after.is_none()) {
        if files::inspect(root, name)?.is_some() {
            let path = path_of(root, name);
            PinnedPath::new(&path, false)
                .and_then(|it| fs::remove_file(&it.path))
                .at(&path)?;
            removed.push(name);
        }
    }
    for change in changes {
        if let Some(entry) = &change.after {
            write_file(&project.objects, root, &change.name, entry)?;
        }
    }
    (removed.into_iter()).for_each(|name| remove_empty_parents(project, root, name));
    Ok(())
}

/// Removes what a write of `name` has left if it was cut short.
pub(super) fn remove_staged(project: &Project, root: &Path, name: &[u8]) -> Result<()> {
    let path = path_of(root, name).with_file_name(STAGED);
    if files::false_parent(root, name).is_none() && path.symlink_metadata().is_ok() {
        files::remove(&path)?;
        remove_empty_parents(project, root, name);
    }
    Ok(())
}

/// The session's own folder stays.
fn remove_empty_parents(project: &Project, root: &Path, name: &[u8]) {
    let parents: Vec<_> = files::parents(name).collect();
    let mut inner_first = parents.into_iter().rev().map(|it| path_of(root, it));
    if files::false_parent(root, name).is_none() {
        inner_first.all(|parent| parent != project.cwd && fs::remove_dir(parent).is_ok());
    }
}

/// Makes the folders above `name`, unless a link or a file is in the place of one.
pub(super) fn make_parents(root: &Path, name: &[u8]) -> Result<()> {
    if let Some(parent) = files::false_parent(root, name) {
        return Err(format!("`{}` is not a folder", shown(parent)).into());
    }
    let path = path_of(root, name);
    path.parent().map_or(Ok(()), fs::create_dir_all).at(&path)
}

fn write_file(objects: &Objects, root: &Path, name: &[u8], entry: &Entry) -> Result<()> {
    make_parents(root, name)?;
    let path = path_of(root, name);
    let place = PinnedPath::new(&path, false).at(&path)?;
    let (staged, existing) = (
        place.path.with_file_name(STAGED),
        files::inspect(root, name)?,
    );
    let args = ["cat-file", "blob", &entry.blob];
    if entry.mode == LINK {
        link(&objects.0.run(&args)?.to_path_lossy(), &staged).at(&path)?;
    } else {
        let file = File::create_new(&staged).at(&path)?;
        #[cfg(unix)]
        set_mode(&file, existing.as_ref().filter(|it| it.is_file()), entry).at(&path)?;
        let mut command = objects.0.command(&args);
        git::finish(command.stdout(file.try_clone().at(&path)?), b"", &[0])?;
        file.sync_all().at(&path)?;
    }
    if existing.is_some_and(|it| it.is_dir()) {
        // `remove_dir` fails if a file has appeared inside since the obstacles were listed.
        for folder in walkdir::WalkDir::new(&path).contents_first(true) {
            let folder = folder.map_err(Into::into).at(&path)?;
            fs::remove_dir(folder.path()).at(folder.path())?;
        }
    }
    fs::rename(&staged, &place.path).at(&path)
}

pub(super) fn link(target: &Path, path: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(not(unix))]
    std::os::windows::fs::symlink_file(target, path)
}

/// A file keeps its owner and its permissions, apart from those to execute it.
#[cfg(unix)]
fn set_mode(file: &File, existing: Option<&fs::Metadata>, entry: &Entry) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    existing.inspect(|it| crate::workspace::disk::copy_owner(it, file));
    let mode = existing.unwrap_or(&file.metadata()?).permissions().mode() & 0o777;
    let mode = match (entry.mode == super::objects::EXECUTABLE, mode & 0o100 != 0) {
        (true, false) => mode | 0o100 | (mode & 0o044) >> 2,
        (false, true) => mode & !0o111,
        _ => mode,
    };
    file.set_permissions(fs::Permissions::from_mode(mode))
}
