//! One connection to a server, from its handshake to its end.

mod http;
mod stdio;

use std::time::Duration;

use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::Transport;
use rmcp::{Peer, RoleClient, ServiceError, ServiceExt};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub(super) use self::http::explain as explain_http;
use self::stdio::ServerProcess;
use super::secrets::Secrets;
use super::watched::CloseWatcher;
use crate::config::{McpServerConfig, McpTransport};
use crate::workspace::Workspace;

/// For the handshake and the list of tools together, unless `tool_timeout` is shorter.
const START_TIMEOUT: Duration = Duration::from_secs(30);
/// For closing a server's input, or ending its HTTP session.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_PAGES: usize = 100;

/// A connection to a server that has listed its tools.
pub(super) struct McpClient {
    pub(super) tools: Vec<Tool>,
    pub(super) diagnostics: Diagnostics,
    service: RunningService<RoleClient, ClientConfig>,
}

/// What is needed to explain a server's failures.
#[derive(Default)]
pub(super) struct Diagnostics {
    pub(super) secrets: Secrets,
    /// `None` for an HTTP server.
    process: Option<ServerProcess>,
    /// Fires when the server's output ends.
    closed: CancellationToken,
}

impl McpClient {
    /// The error gives the cause and the fix.
    pub(super) async fn connect(
        config: &McpServerConfig,
        workspace: &Workspace,
        tool_timeout: Duration,
    ) -> Result<Self, String> {
        let mut diagnostics = Diagnostics::default();
        let limit = tool_timeout.min(START_TIMEOUT);
        match &config.transport {
            McpTransport::Stdio { command, args, env } => {
                let env = env.expand()?;
                env.iter()
                    .for_each(|(name, value)| diagnostics.secrets.add(name, value));
                let (process, transport) = ServerProcess::start(command, args, env, workspace)?;
                diagnostics.process = Some(process);
                Self::start(transport, diagnostics, limit).await
            }
            McpTransport::Http { url, headers } => {
                let transport =
                    http::open(url, headers.expand()?, &mut diagnostics.secrets).await?;
                Self::start(transport, diagnostics, limit).await
            }
        }
    }

    async fn start(
        transport: impl Transport<RoleClient> + 'static,
        diagnostics: Diagnostics,
        limit: Duration,
    ) -> Result<Self, String> {
        let closed = diagnostics.closed.clone();
        let mut method = "initialize";
        let handshake = async {
            let service = client_config()
                .serve(CloseWatcher { transport, closed })
                .await;
            let service = service.map_err(|error| match error {
                ClientInitializeError::TransportError { error, .. } => {
                    McpFailure::Transport(error.error)
                }
                ClientInitializeError::ConnectionClosed(_) => McpFailure::Closed,
                other => McpFailure::Response(other.to_string()),
            })?;
            method = "tools/list";
            let tools = match service
                .peer_info()
                .is_some_and(|info| info.capabilities.tools.is_some())
            {
                true => {
                    service
                        .list_all_tools_with_max_pages(MAX_PAGES)
                        .await?
                        .items
                }
                false => Vec::new(),
            };
            Ok((service, tools))
        };
        let result = tokio::select! {
            result = timeout(limit, handshake) => result,
            () = diagnostics.exited() => Ok(Err(McpFailure::Closed)),
        };
        match result.unwrap_or(Err(McpFailure::TimedOut { method, limit })) {
            Ok((service, tools)) => Ok(Self {
                tools,
                diagnostics,
                service,
            }),
            Err(failure) => Err(diagnostics.explain(failure).await),
        }
    }

    pub(super) fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    /// Resolves when the server has exited or closed the connection, with the cause and the fix.
    pub(super) async fn disconnected(&self) -> String {
        self.diagnostics
            .closed
            .run_until_cancelled(self.diagnostics.exited())
            .await;
        self.diagnostics.explain(McpFailure::Closed).await
    }

    pub(super) async fn close(self) {
        let _ = timeout(CLOSE_TIMEOUT, self.service.cancel()).await;
    }
}

fn client_config() -> ClientConfig {
    let implementation = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    ClientConfig::new(ClientCapabilities::default(), implementation)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

/// Why a request has no result.
pub(super) enum McpFailure {
    Closed,
    TimedOut {
        method: &'static str,
        limit: Duration,
    },
    Transport(Box<dyn std::error::Error + Send + Sync>),
    /// An error that the server sent, or a response that cannot be understood.
    Response(String),
}

impl From<ServiceError> for McpFailure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::TransportSend(error) => Self::Transport(error.error),
            ServiceError::McpError(error) => Self::Response(error.message.into_owned()),
            other => Self::Response(other.to_string()),
        }
    }
}

impl Diagnostics {
    async fn exited(&self) {
        match &self.process {
            Some(process) => process.exited().await,
            None => std::future::pending().await,
        }
    }

    async fn explain(&self, failure: McpFailure) -> String {
        let Self {
            secrets, process, ..
        } = self;
        let cause = match (failure, process) {
            (McpFailure::TimedOut { method, limit }, _) => {
                let limit = humantime::format_duration(limit);
                format!("it did not answer `{method}` within {limit}")
            }
            (McpFailure::Response(error), _) => {
                format!("it failed to start ({})", secrets.quote(&error))
            }
            (McpFailure::Closed | McpFailure::Transport(_), Some(process)) => {
                process.disconnect_cause().await
            }
            (McpFailure::Transport(error), None) => return http::explain(&*error, secrets),
            (McpFailure::Closed, None) => "it closed the connection".to_owned(),
        };
        match process {
            Some(process) => format!("{cause}{}; {}", process.other_output(secrets), stdio::FIX),
            None => format!("{cause}; {}", http::FIX),
        }
    }
}
