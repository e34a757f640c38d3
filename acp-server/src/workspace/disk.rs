//! Blocking reads and atomic writes of text files.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::Path;

use tempfile::TempPath;

use super::{FileError, Target};
use crate::text::encoding::{self, Encoding};

/// The largest file that is held in memory.
pub(crate) const MAX_FILE_BYTES: u64 = 8 * 1024 * 1024;

/// What [`load`] found at a path.
pub(crate) enum OnDisk {
    Missing,
    Text(String, Encoding),
    /// Over [`MAX_FILE_BYTES`], and not yet known to be text.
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
    let length = File::open(&target.real)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| target.io_error(error))?;
    if length as u64 > MAX_FILE_BYTES {
        return Ok(OnDisk::TooLarge);
    }
    let (text, encoding) = encoding::decode(&bytes).ok_or_else(|| binary(target))?;
    Ok(OnDisk::Text(text, encoding))
}

pub(crate) fn binary(target: &Target) -> FileError {
    target.error("is a binary file, and this tool handles only text.")
}

pub(crate) fn missing(target: &Target) -> FileError {
    target.error("does not exist. Use glob to find the right path.")
}

/// Creates the folder that `path` goes in.
pub(crate) fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(parent)?;
    Ok(parent)
}

/// Writes `bytes` to a file beside `path`, ready to be renamed over it.
pub(crate) fn stage(path: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let existing = fs::metadata(path).ok();
    let mut builder = tempfile::Builder::new();
    builder.prefix(".acp-server-");
    match &existing {
        // A rename would bypass the file's permissions.
        Some(metadata) if metadata.permissions().readonly() => {
            let kind = io::ErrorKind::PermissionDenied;
            return Err(io::Error::new(kind, "the file is read-only"));
        }
        Some(_) => drop(File::options().write(true).open(path)?),
        // Temporary files are private, but a new file's mode is up to the umask.
        #[cfg(unix)]
        None => _ = builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666)),
        #[cfg(not(unix))]
        None => {}
    }

    let mut staged = builder.tempfile_in(create_parent(path)?)?;
    staged.write_all(bytes)?;
    if let Some(metadata) = existing {
        copy_owner(&metadata, staged.as_file());
        staged.as_file().set_permissions(metadata.permissions())?;
    }
    staged.as_file().sync_all()?;
    Ok(staged.into_temp_path())
}

#[cfg(unix)]
fn copy_owner(from: &Metadata, to: &File) {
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
