//! Builds the server, so that no test runs a stale one.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use xtask::server::{self, Profile};

const PROFILE: Profile = if cfg!(debug_assertions) {
    Profile::Debug
} else {
    Profile::Release
};

/// The path of an up-to-date `acp-server`. The first call builds it.
pub(crate) fn path() -> &'static Path {
    static BUILT: LazyLock<Result<PathBuf, String>> =
        LazyLock::new(|| server::build(PROFILE).map_err(|error| format!("{error:#}")));
    match &*BUILT {
        Ok(path) => path,
        Err(reason) => panic!("cannot build acp-server: {reason}"),
    }
}
