//! Opens a real path without following any link, so that one swapped in since the path was
//! resolved and allowed cannot lead elsewhere. Only Linux has this protection.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// The folder of a file, held open.
pub(crate) struct PinnedPath {
    /// Leads to the file through that folder, wherever the folder is by now.
    pub(crate) path: PathBuf,
    #[cfg(target_os = "linux")]
    _folder: std::os::fd::OwnedFd,
}

impl PinnedPath {
    /// With `creates`, missing folders are made.
    #[cfg(target_os = "linux")]
    pub(crate) fn new(real: &Path, creates: bool) -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{Mode, OFlags, mkdirat, open, openat};
        use rustix::io::Errno;

        let (parent, name) = real
            .parent()
            .zip(real.file_name())
            .ok_or(io::ErrorKind::IsADirectory)?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut folder = open("/", flags, Mode::empty())?;
        for part in parent.iter().skip(1) {
            let enter = || openat(&folder, part, flags, Mode::empty());
            folder = match enter() {
                Err(Errno::NOENT) if creates => match mkdirat(&folder, part, Mode::from(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => enter(),
                    Err(error) => Err(error),
                },
                entered => entered,
            }?;
        }
        Ok(Self {
            path: Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name),
            _folder: folder,
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn new(real: &Path, creates: bool) -> io::Result<Self> {
        real.parent()
            .filter(|_| creates)
            .map_or(Ok(()), std::fs::create_dir_all)?;
        Ok(Self {
            path: real.to_owned(),
        })
    }

    /// Opens the file for reading.
    pub(crate) fn open(&self) -> io::Result<File> {
        let mut options = File::options();
        // A FIFO that was swapped in must not block.
        #[cfg(target_os = "linux")]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            libc::O_NOFOLLOW | libc::O_NONBLOCK,
        );
        options.read(true).open(&self.path)
    }
}

/// Opens the file at a real path for reading.
pub(crate) fn open(real: &Path) -> io::Result<File> {
    PinnedPath::new(real, false)?.open()
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use crate::workspace::Workspace;
    use crate::workspace::disk::{OnDisk, load, replace};

    #[test]
    fn a_link_that_is_swapped_in_after_resolving_is_not_followed() {
        for (swapped, leads_to) in [("work/a", "outside"), ("work/a/file", "outside/file")] {
            let scratch = tempfile::tempdir().unwrap();
            let at = |name| scratch.path().join(name);
            for folder in ["work/a", "outside"] {
                fs::create_dir_all(at(folder)).unwrap();
                fs::write(at(folder).join("file"), "same").unwrap();
            }
            let workspace = Workspace::new(at("work"), Vec::new());
            let [file, new] = ["a/file", "a/b/new"].map(|it| workspace.resolve(it).unwrap());
            fs::rename(at(swapped), at("moved")).unwrap();
            symlink(at(leads_to), at(swapped)).unwrap();

            assert!(load(&file).is_err());
            assert!(replace(&file, &OnDisk::Bytes("same".into()), b"new").is_err());
            let _ = replace(&new, &OnDisk::Missing, b"new");

            assert_eq!(fs::read_dir(at("outside")).unwrap().count(), 1);
            assert_eq!(fs::read_to_string(at("outside/file")).unwrap(), "same");
        }
    }
}
