//! An ACP client of a server in this process, so that `run` and `chat` take an editor's code path.

use std::io;

use acp_schema::{
    CancelNotification, ClientCapabilities, ClientSessionCapabilities, CloseSessionRequest,
    ContentBlock, InitializeRequest, Meta, NewSessionRequest, NoticeCapabilities, PromptRequest,
    PromptResponse, ProtocolVersion, RequestPermissionRequest, RequestPermissionResponse,
    ResumeSessionRequest, SessionConfigOption, SessionConfigValueId, SessionId,
    SessionNotification, SetSessionConfigOptionRequest, SubagentCapabilities,
};
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::{Agent, Client, ConnectTo, Error, Lines, UntypedMessage};
use event_converter::DisplayMode;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use session_manager::StoredSession;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc;

use crate::acp_client::{STEERING, steering_params};
use crate::cli::session_options::SessionOptions;
use crate::protocol::Server;

const PIPE_BYTES: usize = 64 * 1024;

pub(in crate::cli) type PermissionResponder =
    agent_client_protocol::v1::Responder<RequestPermissionResponse>;

pub(in crate::cli) type Answer<T> = BoxFuture<'static, Result<T, Error>>;

/// The open session. Each request is sent when its method is called.
#[derive(Clone)]
pub(in crate::cli) struct SessionClient {
    server: ConnectionTo<Agent>,
    pub(in crate::cli) id: SessionId,
}

/// A message from the server.
pub(in crate::cli) enum ServerEvent {
    Opened(SessionClient, Vec<SessionConfigOption>),
    Update(Box<SessionNotification>),
    Permission(Box<RequestPermissionRequest>, Box<PermissionResponder>),
}

/// Opens a session and runs `work` in it. All events are sent, and all work has ended, on return.
pub(in crate::cli) async fn with_session<T>(
    job: SessionOptions,
    events: mpsc::Sender<ServerEvent>,
    work: impl AsyncFnOnce(SessionClient) -> Result<T, Error>,
) -> Result<T, String> {
    let cwd = crate::cli::current_folder()?;
    let (to_server, server_input) = tokio::io::duplex(PIPE_BYTES);
    let (server_output, from_server) = tokio::io::duplex(PIPE_BYTES);

    // The server stops when the client is done and drops its end of the pipe.
    let lead = job.config.lead.name.clone();
    let config = job.config.with_display_mode(DisplayMode::Native);
    let server = Server::new(Ok(config), job.store).serve(
        server_input,
        server_output,
        std::future::pending(),
    );

    let (updates, requests) = (events.clone(), events.clone());
    let client = Client
        .v1()
        .on_receive_notification(
            async move |update: SessionNotification, _| {
                forward(&updates, ServerEvent::Update(Box::new(update))).await
            },
            agent_client_protocol::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                forward(
                    &requests,
                    ServerEvent::Permission(Box::new(request), Box::new(responder)),
                )
                .await
            },
            agent_client_protocol::on_receive_request!(),
        )
        .connect_with(
            transport(to_server, from_server),
            async |server: ConnectionTo<Agent>| {
                initialize(&server).await?;
                let mut choices =
                    Vec::from_iter(job.permission_mode.map(|it| ("mode", it.id().to_owned())));
                let (id, options) = match job.resumed {
                    Some(StoredSession { id, setup, .. }) => {
                        choices.extend((lead != setup.agent).then_some(("agent", lead)));
                        let resume = ResumeSessionRequest::new(id.clone(), setup.cwd)
                            .additional_directories(setup.additional_directories);
                        (
                            id,
                            server
                                .send_request(resume)
                                .block_task()
                                .await?
                                .config_options,
                        )
                    }
                    None => {
                        let opened = server.send_request(NewSessionRequest::new(cwd));
                        let opened = opened.block_task().await?;
                        (opened.session_id, opened.config_options)
                    }
                };
                choices.extend(job.model.map(|model| ("model", model)));
                let session = SessionClient { server, id };
                let result = async {
                    let mut options = options.unwrap_or_default();
                    for (option, value) in choices {
                        options = session.set_option(option, &value).await?;
                    }
                    forward(&events, ServerEvent::Opened(session.clone(), options)).await?;
                    work(session.clone()).await
                };
                match result.await {
                    Ok(done) => Ok(done),
                    Err(error) => Err(close_after(error, &session.server, session.id).await),
                }
            },
        );

    let (served, ended) = tokio::join!(server, client);
    ended.map_err(|error| match served {
        Err(cause) if agent_client_protocol::is_incoming_transport_closed(&error) => {
            format!("the server stopped: {cause}")
        }
        _ => error.message,
    })
}

/// Closes the session after `error`. An open session that cannot be saved would log
/// the failure, often repeating `error`.
async fn close_after(mut error: Error, server: &ConnectionTo<Agent>, session: SessionId) -> Error {
    let closed = server.send_request(CloseSessionRequest::new(session));
    if let Err(unsaved) = closed.block_task().await
        && !error.message.contains(&unsaved.message)
        && !agent_client_protocol::is_incoming_transport_closed(&unsaved)
    {
        error.message += &format!("; also, {}", unsaved.message);
    }
    error
}

async fn initialize(server: &ConnectionTo<Agent>) -> Result<(), Error> {
    let capabilities = ClientCapabilities::new()
        .meta(Meta::from_iter(
            ["cost_without_context", "unlisted_models"].map(|key| (key.into(), true.into())),
        ))
        .subagents(SubagentCapabilities::new())
        .session(ClientSessionCapabilities::new().notices(NoticeCapabilities::new()));
    let initialize = InitializeRequest::new(ProtocolVersion::V1).client_capabilities(capabilities);
    server.send_request(initialize).block_task().await.map(drop)
}

impl SessionClient {
    pub(in crate::cli) fn prompt(&self, prompt: Vec<ContentBlock>) -> Answer<PromptResponse> {
        let request = PromptRequest::new(self.id.clone(), prompt);
        self.server.send_request(request).block_task().boxed()
    }

    pub(in crate::cli) fn cancel(&self) {
        // If the connection has ended, so has the turn.
        let _ = (self.server).send_notification(CancelNotification::new(self.id.clone()));
    }

    /// Gives a running agent a message. The answer is `false` if the agent is idle.
    pub(in crate::cli) fn steer(
        &self,
        agent: &SessionId,
        prompt: Vec<ContentBlock>,
    ) -> Answer<bool> {
        let answer = self
            .server
            .send_request(steering(agent, prompt))
            .block_task();
        answer.map_ok(|it| it["outcome"] == "injected").boxed()
    }

    /// As [`steer`](Self::steer), without waiting for the answer.
    pub(in crate::cli) fn tell(&self, agent: &SessionId, text: String) {
        (self.server.send_request(steering(agent, vec![text.into()]))).detach();
    }

    /// The answer has all options, as they are afterwards.
    pub(in crate::cli) fn set_option(
        &self,
        id: &str,
        value: &str,
    ) -> Answer<Vec<SessionConfigOption>> {
        let value = SessionConfigValueId::new(value);
        let request = SetSessionConfigOptionRequest::new(self.id.clone(), id.to_owned(), value);
        let answer = self.server.send_request(request).block_task();
        answer.map_ok(|response| response.config_options).boxed()
    }
}

fn steering(agent: &SessionId, prompt: Vec<ContentBlock>) -> UntypedMessage {
    UntypedMessage {
        method: STEERING.to_owned(),
        params: steering_params(agent, prompt),
    }
}

async fn forward(events: &mpsc::Sender<ServerEvent>, event: ServerEvent) -> Result<(), Error> {
    events
        .send(event)
        .await
        .map_err(|_| Error::internal_error())
}

fn transport(output: DuplexStream, input: DuplexStream) -> impl ConnectTo<Client> {
    let outgoing = futures::sink::unfold(output, |mut output, line: String| async move {
        output.write_all((line + "\n").as_bytes()).await?;
        io::Result::Ok(output)
    });
    let incoming = futures::stream::unfold(BufReader::new(input).lines(), |mut lines| async {
        let line = lines.next_line().await.transpose()?;
        Some((line, lines))
    });
    Lines::new(outgoing, incoming)
}
