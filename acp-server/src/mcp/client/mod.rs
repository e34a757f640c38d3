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
use self::stdio::Program;
use super::secrets::Secrets;
use super::watched::Watched;
use crate::config::{Config, McpServerConfig, McpTransport};
use crate::workspace::Workspace;

/// For the handshake and the list of tools together, unless `tool_timeout` is shorter.
const START_LIMIT: Duration = Duration::from_secs(30);
/// For closing a server's input, or ending its HTTP session.
const FAREWELL: Duration = Duration::from_secs(1);
const MAX_PAGES: usize = 100;

/// A server that has listed its tools.
pub(super) struct Client {
    pub(super) tools: Vec<Tool>,
    pub(super) remote: Remote,
    service: RunningService<RoleClient, ClientConfig>,
}

/// What is known of the other end, to explain its failures with.
#[derive(Default)]
pub(super) struct Remote {
    pub(super) secrets: Secrets,
    /// `None` for an HTTP server.
    program: Option<Program>,
    gone: CancellationToken,
}

/// Starts a server, counts its tools and ends it. The error is one line, with the fix.
pub(crate) async fn check(server: &McpServerConfig, config: &Config) -> Result<usize, String> {
    let workspace = Workspace::new(".".into(), Vec::new()).withholding(config.key_variables());
    let client = Client::connect(server, &workspace, config.limits.tool_timeout).await?;
    let count = client.tools.len();
    client.close().await;
    Ok(count)
}

impl Client {
    /// The error gives the cause and the fix.
    pub(super) async fn connect(
        config: &McpServerConfig,
        workspace: &Workspace,
        tool_timeout: Duration,
    ) -> Result<Self, String> {
        let mut remote = Remote::default();
        let limit = tool_timeout.min(START_LIMIT);
        match &config.transport {
            McpTransport::Stdio { command, args, env } => {
                let env = env.expand()?;
                env.iter()
                    .for_each(|(name, value)| remote.secrets.add(name, value));
                let (program, pipes) = Program::start(command, args, env, workspace)?;
                remote.program = Some(program);
                Self::start(pipes, remote, limit).await
            }
            McpTransport::Http { url, headers } => {
                let transport = http::open(url, headers.expand()?, &mut remote.secrets).await?;
                Self::start(transport, remote, limit).await
            }
        }
    }

    async fn start(
        transport: impl Transport<RoleClient> + 'static,
        remote: Remote,
        limit: Duration,
    ) -> Result<Self, String> {
        let gone = remote.gone.clone();
        let mut awaited = "initialize";
        let handshake = async {
            let service = introduction().serve(Watched { transport, gone }).await;
            let service = service.map_err(|error| match error {
                ClientInitializeError::TransportError { error, .. } => {
                    Problem::Transport(error.error)
                }
                ClientInitializeError::ConnectionClosed(_) => Problem::Closed,
                other => Problem::Answer(other.to_string()),
            })?;
            awaited = "tools/list";
            let tools = match service
                .peer_info()
                .is_some_and(|it| it.capabilities.tools.is_some())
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
            () = remote.exited() => Ok(Err(Problem::Closed)),
        };
        match result.unwrap_or(Err(Problem::Silent { awaited, limit })) {
            Ok((service, tools)) => Ok(Self {
                tools,
                remote,
                service,
            }),
            Err(problem) => Err(remote.explain(problem).await),
        }
    }

    pub(super) fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    /// Resolves when the server is gone, with the cause and the fix.
    pub(super) async fn lost(&self) -> String {
        self.remote
            .gone
            .run_until_cancelled(self.remote.exited())
            .await;
        self.remote.explain(Problem::Closed).await
    }

    pub(super) async fn close(self) {
        let _ = timeout(FAREWELL, self.service.cancel()).await;
    }
}

fn introduction() -> ClientConfig {
    let us = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    ClientConfig::new(ClientCapabilities::default(), us)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

/// Why a request has no result.
pub(super) enum Problem {
    Closed,
    Silent {
        awaited: &'static str,
        limit: Duration,
    },
    Transport(Box<dyn std::error::Error + Send + Sync>),
    /// An error that the server sent, or an answer that makes no sense.
    Answer(String),
}

impl From<ServiceError> for Problem {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::TransportSend(error) => Self::Transport(error.error),
            ServiceError::McpError(error) => Self::Answer(error.message.into_owned()),
            other => Self::Answer(other.to_string()),
        }
    }
}

impl Remote {
    async fn exited(&self) {
        match &self.program {
            Some(program) => program.exited().await,
            None => std::future::pending().await,
        }
    }

    async fn explain(&self, problem: Problem) -> String {
        let Self {
            secrets, program, ..
        } = self;
        let cause = match (problem, program) {
            (Problem::Silent { awaited, limit }, _) => {
                let limit = humantime::format_duration(limit);
                format!("it did not answer `{awaited}` within {limit}")
            }
            (Problem::Answer(error), _) => {
                format!("it failed to start ({})", secrets.quote(&error))
            }
            (Problem::Closed | Problem::Transport(_), Some(program)) => program.why_gone().await,
            (Problem::Transport(error), None) => return http::explain(&*error, secrets),
            (Problem::Closed, None) => "it closed the connection".to_owned(),
        };
        match program {
            Some(program) => format!("{cause}{}; {}", program.last_words(secrets), stdio::FIX),
            None => format!("{cause}; {}", http::FIX),
        }
    }
}
