//! Blocking reads and atomic writes of text files.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use parking_lot::RwLock;

use super::pinned::{self, PinnedPath};
use super::{FileError, Target};
use crate::text::display::visible_path;

/// Follows the name in the error for a path that leads nowhere.
pub(crate) const MISSING: &str = "does not exist";
/// The largest file that is held in memory.
pub(crate) const MAX_FILE_BYTES: u64 = 8 * 1024 * 1024;
/// How many entries of a folder are compared with a name that does not exist.
const MAX_SIMILAR_NAMES: usize = 10_000;
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

/// Read-locked while a temporary file exists.
static WRITING: RwLock<()> = RwLock::new(());

/// What [`load`] found at a path.
#[derive(PartialEq, Eq)]
pub(crate) enum OnDisk {
    Missing,
    Bytes(Vec<u8>),
    /// Over [`MAX_FILE_BYTES`].
    TooLarge,
}

pub(crate) fn load(target: &Target) -> Result<OnDisk, FileError> {
    let metadata = match fs::metadata(&target.real) {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(OnDisk::Missing),
        Err(error) => return Err(target.io_error(error)),
    };
    if metadata.is_dir() {
        return Err(target.error("is a folder. Use glob to list its files."));
    }
    // Opening a FIFO or reading a device can block for ever.
    if !metadata.is_file() {
        return Err(target.error("is not a regular file."));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Ok(OnDisk::TooLarge);
    }

    let mut bytes = Vec::new();
    let length = pinned::open(&target.real)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| target.io_error(error))?;
    if length as u64 > MAX_FILE_BYTES {
        return Ok(OnDisk::TooLarge);
    }
    Ok(OnDisk::Bytes(bytes))
}

pub(crate) fn binary(target: &Target) -> FileError {
    target.error("is a binary file, and this tool handles only text.")
}

/// The error for a path that does not exist, with the name that was probably meant.
pub(crate) fn missing(target: &Target) -> FileError {
    let similar = || {
        let absent = target
            .real
            .ancestors()
            .take_while(|it| !it.exists())
            .last()?;
        let wanted = absent.file_name()?.to_string_lossy().to_lowercase();
        let entries = absent.parent()?.read_dir().ok()?.flatten();
        let scored = entries.take(MAX_SIMILAR_NAMES).map(|entry| {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            (strsim::osa_distance(&name, &wanted), entry.file_name())
        });
        let (distance, name) = scored.min()?;
        let name = visible_path(name.as_ref());
        (distance <= wanted.len() / 3).then(|| format!(" A similar name is `{name}`."))
    };
    let hint = target.in_workspace.then(similar).flatten();
    let hint = hint.unwrap_or_default();
    target.error(format!("{MISSING}.{hint} Use glob to find the right path."))
}

/// Checks that the real path `path` may be written, and creates the folder that it goes in.
pub(crate) fn prepare_write(path: &Path) -> io::Result<PinnedPath> {
    // A rename or an editor would bypass the file's permissions.
    if let Ok(metadata) = fs::metadata(path) {
        if metadata.permissions().readonly() {
            let kind = io::ErrorKind::PermissionDenied;
            return Err(io::Error::new(kind, "the file is read-only"));
        }
        File::options().write(true).open(path)?;
    }
    PinnedPath::new(path, true)
}

/// Replaces the file with `bytes` in one step, unless it differs from `expected`.
pub(crate) fn replace(target: &Target, expected: &OnDisk, bytes: &[u8]) -> Result<(), FileError> {
    let _writing = writing();
    let place = prepare_write(&target.real).map_err(|error| target.io_error(error))?;
    let staged = stage(&place.path, bytes).map_err(|error| target.io_error(error))?;
    let changed =
        || target.error("was changed by another program, so nothing was written. Read it again.");
    let renamed = match load(target)? {
        found if found != *expected => return Err(changed()),
        OnDisk::Missing => staged.persist_noclobber(&place.path),
        _ => staged.persist(&place.path),
    };
    renamed.map_err(|failed| match failed.error.kind() {
        io::ErrorKind::AlreadyExists => changed(),
        _ => target.io_error(failed.error),
    })
}

/// An exit waits a while for this to be dropped.
pub(crate) fn writing() -> impl Drop {
    WRITING.read()
}

/// Waits for the writes under way and blocks new ones, so that an exit leaves no temporary file.
pub(crate) fn stop_writing() {
    std::mem::forget(WRITING.try_write_for(EXIT_TIMEOUT));
}

/// Writes `bytes` to a file beside `path`, ready to be renamed over it.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<tempfile::TempPath> {
    let existing = fs::symlink_metadata(path).ok();
    let mut builder = tempfile::Builder::new();
    builder.prefix(".acp-server-");
    // Temporary files are private, but a new file's mode is up to the umask.
    #[cfg(unix)]
    if existing.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }

    let mut staged = builder.tempfile_in(path.with_file_name(""))?;
    staged.write_all(bytes)?;
    if let Some(metadata) = existing {
        copy_owner(&metadata, staged.as_file());
        staged.as_file().set_permissions(metadata.permissions())?;
    }
    staged.as_file().sync_all()?;
    Ok(staged.into_temp_path())
}

#[cfg(unix)]
pub(crate) fn copy_owner(from: &Metadata, to: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};

    // Only root may set the owner, but any member of the group may set the group.
    let copied = fchown(to, Some(from.uid()), Some(from.gid()))
        .or_else(|_| fchown(to, None, Some(from.gid())));
    if let Err(error) = copied {
        tracing::debug!(%error, "the file changes owner");
    }
}

#[cfg(not(unix))]
fn copy_owner(_from: &Metadata, _to: &File) {}
