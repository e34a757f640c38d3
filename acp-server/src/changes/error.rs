//! Why a copy, a merge or a landing failed.

use std::io;
use std::path::Path;

use crate::text::display::visible_path;

pub(crate) type Result<T, E = ChangeError> = std::result::Result<T, E>;

/// A clause with the cause, and the fix where there is one.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub(crate) struct ChangeError(pub(crate) String);

impl From<String> for ChangeError {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<session_manager::StoreError> for ChangeError {
    fn from(error: session_manager::StoreError) -> Self {
        Self(error.to_string())
    }
}

/// Names the file in an I/O error.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| ChangeError(format!("{}: {error}", visible_path(path))))
    }
}

/// Runs `work` on a blocking thread. It goes on to its end if the future is dropped.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.unwrap_or_else(|error| Err(ChangeError(error.to_string())))
}
