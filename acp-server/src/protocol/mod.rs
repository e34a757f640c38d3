//! The server side of ACP: one connection to an editor, with any number of sessions.
//!
//! This layer only translates between JSON-RPC and calls of the session layer.

mod connection;
mod editor_link;
mod error;
mod reply;
mod session_methods;
mod steering;
mod transport;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::{Agent, Builder, ConnectionTo, Dispatch, on_receive_dispatch};
use session_manager::Store;
use tokio::io::{AsyncRead, AsyncWrite};

use self::connection::EditorConnection;
use crate::config::{Config, ConfigError};
use crate::session::{ConfigSource, Sessions};

/// How long an editor that is leaving gets to read our last messages.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Serves a pool of agents to one editor.
#[derive(Debug)]
pub struct Server {
    config: ConfigSource,
    store: Store,
}

impl Server {
    /// With an error in place of a configuration, sessions still open and each
    /// prompt reports it. That is where the user of an editor will see it.
    pub fn new(config: Result<Config, ConfigError>, store: Store) -> Self {
        let config = ConfigSource {
            initial: config,
            reload: None,
        };
        Self { config, store }
    }

    /// Has each session that is opened take its configuration from `load`.
    pub(crate) fn reloading(
        mut self,
        load: impl Fn() -> Result<Config, ConfigError> + Send + Sync + 'static,
    ) -> Self {
        self.config.reload = Some(Arc::new(load));
        self
    }

    /// Speaks ACP until `input` ends, `output` is closed or `shutdown` resolves.
    /// All work has been cancelled and has ended by the time this returns.
    ///
    /// # Errors
    ///
    /// If the connection fails. Bad input does not fail it.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        shutdown: impl Future<Output = ()> + Send,
    ) -> io::Result<()> {
        let (lines, outbox, writer) = transport::open(input, output);
        let sessions = Sessions::new(self.config, self.store);
        let connection = Arc::new(EditorConnection::new(sessions, Arc::clone(&outbox)));
        let handler = Arc::clone(&connection);
        let result = Builder::new(Agent)
            .on_receive_dispatch(
                async move |message: Dispatch, client| handler.dispatch(message, client),
                on_receive_dispatch!(),
            )
            .connect_with(lines, async |client: ConnectionTo<_>| {
                tokio::select! {
                    () = client.incoming_closed() => {}
                    () = outbox.closed() => {}
                    () = shutdown => {}
                }
                // Still connected, so that each open prompt gets its response.
                connection.close().await;
                Ok(())
            })
            .await;
        connection.close().await;
        outbox.finish();
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, writer).await;
        crate::os::process::teardowns_finished().await;
        result.map_err(io::Error::other)
    }
}
