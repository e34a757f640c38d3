//! Stands in for `socket` where there are no Unix sockets, and in the build for `cargo demo`.

use std::io;
use std::path::Path;

use super::PoolService;

pub(super) enum Socket {}

impl Socket {
    pub(super) fn listen(_: PoolService) -> io::Result<Self> {
        Err(unsupported())
    }

    pub(super) fn address(&self) -> &str {
        match *self {}
    }
}

pub(crate) async fn relay(_: &Path) -> io::Result<()> {
    Err(unsupported())
}

fn unsupported() -> io::Error {
    let problem = "an external lead can delegate only on Unix; let a model agent lead";
    io::Error::new(io::ErrorKind::Unsupported, problem)
}
