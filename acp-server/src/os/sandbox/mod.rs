//! Runs a command inside the operating system's sandbox: bubblewrap on Linux, and
//! `sandbox-exec` on macOS.

#[cfg(target_os = "linux")]
mod bubblewrap;
pub(crate) mod probe;
#[cfg(not(target_os = "linux"))]
mod seatbelt;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
use self::bubblewrap as platform;
pub(crate) use self::platform::Confinement;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as platform;

/// What a command may do with a path and all below it. For one path, the last of these wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// Read it, even inside a hidden folder.
    Read,
    Write,
    /// Not rename it, so that the paths below it keep their meaning.
    Pin,
    /// Not write it.
    Protect,
    /// Find it empty, which a program takes for "not set up".
    Empty,
    /// Not open it.
    Hide,
}

/// What differs from a file system that can only be read. All paths are real ones.
#[derive(Debug, Clone, Default)]
pub(crate) struct PathRules {
    paths: Vec<(PathBuf, Access)>,
    pub(crate) has_network: bool,
    /// Files, each with another that is read in its place. Only Linux can do that.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub(crate) stand_ins: Vec<(PathBuf, PathBuf)>,
}

impl PathRules {
    pub(crate) fn add(&mut self, access: Access, paths: impl IntoIterator<Item = PathBuf>) {
        self.paths
            .extend(paths.into_iter().map(|path| (path, access)));
    }

    /// The entries that change anything, each folder before what is in it. `hidden` are the
    /// folders that the platform hides by itself.
    fn effective(&self, hidden: &[&Path]) -> Vec<(&Path, Access)> {
        let mut entries: Vec<_> = self.paths.iter().map(|(path, it)| (&**path, *it)).collect();
        entries.sort();
        entries.dedup();
        let mut states: BTreeMap<_, _> = hidden.iter().map(|it| (*it, Access::Hide)).collect();
        entries.retain(|&(path, access)| {
            let outer = path.ancestors().find_map(|it| states.get(it).copied());
            let outer = outer.unwrap_or(Access::Read);
            let is_new = match access {
                Access::Read => outer >= Access::Empty,
                Access::Write => true,
                Access::Pin => outer == Access::Write && !states.contains_key(path),
                Access::Protect => outer == Access::Write,
                Access::Empty | Access::Hide => outer < Access::Empty,
            };
            let is_kept = is_new && path.symlink_metadata().is_ok_and(|it| !it.is_symlink());
            if is_kept {
                states.insert(
                    path,
                    if access == Access::Pin {
                        Access::Write
                    } else {
                        access
                    },
                );
            }
            is_kept
        });
        entries
    }
}

/// What one agent's commands share: a temporary folder, and on Linux a loopback network.
#[derive(Debug)]
pub(crate) struct Space {
    folder: tempfile::TempDir,
    network: platform::Network,
}

impl Space {
    /// For files that commands must not write.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The real path of the file that commands know as `path`, if it is in their temporary folder.
    /// Blocks on the disk.
    pub(crate) fn temporary_file(&self, path: &Path) -> Option<PathBuf> {
        let own = self.folder().join("tmp").canonicalize().ok()?;
        let real = own
            .join(path.strip_prefix("/tmp").unwrap_or(path))
            .canonicalize()
            .ok()?;
        (real.starts_with(own) && real.is_file()).then_some(real)
    }

    /// The error has the cause and the fix.
    pub(crate) async fn new() -> Result<Self, String> {
        let make = || {
            let folder = tempfile::TempDir::with_prefix("acp-server-sandbox-")?;
            std::fs::create_dir(folder.path().join("tmp"))?;
            std::fs::write(folder.path().join("empty"), "")?;
            io::Result::Ok(folder)
        };
        Ok(Self {
            network: platform::Network::new().await?,
            folder: make().map_err(|error| format!("no temporary folder can be made: {error}"))?,
        })
    }
}
