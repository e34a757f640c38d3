//! Paths as git spells them, and the small files that hold our own state.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use bstr::{BString, ByteSlice, ByteVec};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{At, Result};
use crate::text::display::visible_path;
use crate::workspace::passes_git;

/// A path below a folder's root, with `/` between its parts. It need not be UTF-8.
pub(super) type Name = BString;

pub(super) fn path_of(root: &Path, name: &[u8]) -> PathBuf {
    root.join(name.to_path_lossy())
}

/// `None` unless `path` lies below `root`.
pub(super) fn name_of(root: &Path, path: &Path) -> Option<Name> {
    let parts = path.strip_prefix(root).ok()?.iter();
    let parts = parts.map(Vec::from_os_str_lossy);
    Some(bstr::join("/", parts).into()).filter(|name: &Name| is_safe(name))
}

/// Whether the name stays below the root and outside git's own files.
pub(super) fn is_safe(name: &[u8]) -> bool {
    let path = name.to_path_lossy();
    let is_plain = |part| matches!(part, Component::Normal(_));
    !name.is_empty() && path.components().all(is_plain) && !passes_git(&path)
}

pub(super) fn shown(name: &[u8]) -> String {
    visible_path(&name.to_path_lossy())
}

/// The folders above a name, the outermost first.
pub(super) fn parents(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.find_iter("/").map(|end| &name[..end])
}

/// The first of a name's parents that is a link or a file.
pub(super) fn false_parent<'a>(root: &Path, name: &'a [u8]) -> Option<&'a [u8]> {
    let metadata = |parent| path_of(root, parent).symlink_metadata();
    parents(name).find(|parent| metadata(parent).is_ok_and(|it| !it.is_dir()))
}

/// What is at a name, without following any link. `None` if nothing is.
pub(super) fn inspect(root: &Path, name: &[u8]) -> Result<Option<Metadata>> {
    if false_parent(root, name).is_some() {
        return Ok(None);
    }
    let path = path_of(root, name);
    if_present(path.symlink_metadata()).at(&path)
}

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Removes a file, a link or a whole folder, if there is one.
pub(super) fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    };
    if_present(removed).map(drop).at(path)
}

/// The file's bytes, or none if it does not exist.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    Ok(if_present(fs::read(path)).at(path)?.unwrap_or_default())
}

/// Replaces the file in one step, and makes its folder if need be.
pub(super) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).at(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder).at(folder)?;
    file.write_all(bytes.as_ref()).at(path)?;
    file.persist(path).map(drop).map_err(Into::into).at(path)
}

/// The index keeps its time, by which git knows whether it can trust a file's time.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let time = from.metadata().and_then(|it| it.modified()).at(from)?;
    fs::copy(from, to).at(to)?;
    let file = File::options().write(true).open(to);
    file.and_then(|it| it.set_modified(time)).at(to)
}

pub(super) fn append(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
    let file = File::options().append(true).create(true).open(path);
    file.and_then(|mut it| it.write_all(bytes.as_ref()))
        .at(path)
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = if_present(fs::read(path)).at(path)?;
    let value = bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(Into::into));
    value.transpose().at(path)
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(
        path,
        serde_json::to_vec(value).map_err(Into::into).at(path)?,
    )
}

/// The paths in a folder that may not exist.
pub(super) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The entry of `folder` for a stored id, which cannot lead anywhere else.
pub(super) fn named(folder: &Path, id: &str) -> PathBuf {
    let name = id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    folder.join(if name.is_empty() { "-" } else { &name })
}
