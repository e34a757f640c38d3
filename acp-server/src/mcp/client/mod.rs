//! One connection to a server, from its handshake to its end.

mod http;
mod stdio;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RunningService,
};
use rmcp::transport::Transport;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use session_manager::Countdown;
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
    service: RunningService<RoleClient, Handler>,
    /// Whether the server may have changed its tools since they were listed.
    pub(super) is_stale: Arc<AtomicBool>,
    /// Whether it can change them without a notification, as from revision 2026-07-28 on.
    changes_silently: bool,
    list_timeout: Duration,
}

struct Handler {
    is_stale: Arc<AtomicBool>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.is_stale.store(true, Ordering::Relaxed);
    }
}

/// Why a server did not start.
struct StartFailure {
    /// The cause and the fix.
    reason: String,
    /// Whether the server answered `initialize` with an error.
    is_refusal: bool,
}

impl From<String> for StartFailure {
    fn from(reason: String) -> Self {
        let is_refusal = false;
        Self { reason, is_refusal }
    }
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
        let limit = tool_timeout.min(START_TIMEOUT);
        // Some older servers exit or hang on any first message but `initialize`, so that goes first.
        match Self::connect_by(ClientLifecycleMode::Initialize, config, workspace, limit).await {
            Err(failure) if failure.is_refusal => {
                let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
                let discover = ClientLifecycleMode::Discover { preferred_versions };
                let client = Self::connect_by(discover, config, workspace, limit).await;
                client.map_err(|_| failure.reason)
            }
            client => client.map_err(|failure| failure.reason),
        }
    }

    async fn connect_by(
        lifecycle: ClientLifecycleMode,
        config: &McpServerConfig,
        workspace: &Workspace,
        limit: Duration,
    ) -> Result<Self, StartFailure> {
        let mut diagnostics = Diagnostics::default();
        match &config.transport {
            McpTransport::Stdio { command, args, env } => {
                let env = env.expand()?;
                env.iter()
                    .for_each(|(name, value)| diagnostics.secrets.add(name, value));
                let (process, transport) = ServerProcess::start(command, args, env, workspace)?;
                diagnostics.process = Some(process);
                Self::start(transport, lifecycle, diagnostics, limit).await
            }
            McpTransport::Http { url, headers } => {
                let transport =
                    http::open(url, headers.expand()?, &mut diagnostics.secrets).await?;
                Self::start(transport, lifecycle, diagnostics, limit).await
            }
        }
    }

    async fn start(
        transport: impl Transport<RoleClient> + 'static,
        lifecycle: ClientLifecycleMode,
        diagnostics: Diagnostics,
        limit: Duration,
    ) -> Result<Self, StartFailure> {
        let (closed, is_stale) = (diagnostics.closed.clone(), Arc::<AtomicBool>::default());
        let is_stateless = !matches!(lifecycle, ClientLifecycleMode::Initialize);
        let mut method = "initialize";
        let handshake = async {
            let handler = Handler {
                is_stale: Arc::clone(&is_stale),
            };
            let service =
                handler.serve_with_lifecycle(CloseWatcher { transport, closed }, lifecycle);
            let service = service.await.map_err(|error| match error {
                ClientInitializeError::TransportError { error, .. } => {
                    McpFailure::Transport(error.error)
                }
                ClientInitializeError::ConnectionClosed(_) => McpFailure::Closed,
                other => McpFailure::Response(other.to_string()),
            })?;
            method = "tools/list";
            let offer = service
                .peer_info()
                .and_then(|it| it.capabilities.tools.clone());
            let tools = match &offer {
                Some(_) => {
                    service
                        .list_all_tools_with_max_pages(MAX_PAGES)
                        .await?
                        .items
                }
                None => Vec::new(),
            };
            Ok((
                service,
                tools,
                offer.is_some_and(|it| it.list_changed == Some(true)),
            ))
        };
        let clock = Countdown::new(limit);
        let result = tokio::select! {
            result = clock.run(handshake) => result,
            () = diagnostics.exited() => Some(Err(McpFailure::Closed)),
        };
        match result.unwrap_or(Err(McpFailure::TimedOut { method, limit })) {
            Ok((service, tools, may_change)) => {
                let changes_silently = is_stateless && may_change;
                is_stale.fetch_or(changes_silently, Ordering::Relaxed);
                Ok(Self {
                    tools,
                    diagnostics,
                    service,
                    is_stale,
                    changes_silently,
                    list_timeout: limit,
                })
            }
            Err(failure) => Err(StartFailure {
                is_refusal: method == "initialize"
                    && match &failure {
                        McpFailure::Response(_) => true,
                        McpFailure::Transport(error) => http::is_bad_request(&**error),
                        McpFailure::Closed | McpFailure::TimedOut { .. } => false,
                    },
                reason: diagnostics.explain(failure).await,
            }),
        }
    }

    /// The tools as they are now. `None` if the server does not list them in time.
    pub(super) async fn list_again(&self) -> Option<Vec<Tool>> {
        self.is_stale.store(false, Ordering::Relaxed);
        let listing = self.service.list_all_tools_with_max_pages(MAX_PAGES);
        let tools = Countdown::new(self.list_timeout).run(listing).await?.ok()?;
        (self.is_stale).fetch_or(self.changes_silently, Ordering::Relaxed);
        Some(tools.items)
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
