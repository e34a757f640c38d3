//! The limit on open files, of which each child process takes several.

use std::io;

/// The most that macOS allows, whatever its hard limit says.
#[cfg(unix)]
const WANTED: u64 = 10_240;

/// Raises the soft limit, which on macOS is only 256.
pub(crate) fn raise_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit, setrlimit};
        let mut limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.map_or(WANTED, |hard| hard.min(WANTED));
        limit.current = limit.current.map(|soft| soft.max(wanted));
        // If this fails, `explain` names the limit when it is reached.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

/// Adds the fix to an error that the limit caused.
pub(crate) fn explain(error: io::Error) -> io::Error {
    #[cfg(unix)]
    if rustix::io::Errno::from_io_error(&error) == Some(rustix::io::Errno::MFILE) {
        let problem = "too many files are open; raise `ulimit -n`, or lower `max_concurrent`";
        return io::Error::new(io::ErrorKind::QuotaExceeded, problem);
    }
    error
}
