//! Where each new session gets its configuration.

use std::fmt;
use std::sync::Arc;

use crate::config::{Config, ConfigError};

type Load = dyn Fn() -> Result<Config, ConfigError> + Send + Sync;

pub(crate) struct ConfigSource {
    /// As it was when the server started.
    pub(crate) initial: Result<Config, ConfigError>,
    /// Reads it again. Newer Zeds keep one server for all of a project's threads.
    pub(crate) reload: Option<Arc<Load>>,
}

impl ConfigSource {
    /// The configuration as it is now, passed through `then` on a thread that may block.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        then: impl FnOnce(Config) -> T + Send + 'static,
    ) -> Result<T, String> {
        let (initial, reload) = (self.initial.clone(), self.reload.clone());
        let read = move || reload.map_or(initial, |reload| reload()).map(then);
        let read = tokio::task::spawn_blocking(read).await;
        read.map_err(|it| it.to_string())?
            .map_err(|it| it.to_string())
    }
}

impl fmt::Debug for ConfigSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.initial.fmt(f)
    }
}
