//! An ACP client of a server in this process, so that `run` takes an editor's code path.

use std::io;

use acp_schema::{
    CancelNotification, ClientCapabilities, ClientSessionCapabilities, CloseSessionRequest,
    InitializeRequest, Meta, NewSessionRequest, NoticeCapabilities, PromptRequest, PromptResponse,
    ProtocolVersion, RequestPermissionRequest, RequestPermissionResponse, ResumeSessionRequest,
    SessionConfigValueId, SessionId, SessionNotification, SetSessionConfigOptionRequest,
    SetSessionModeRequest, SubagentCapabilities,
};
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::{Agent, Client, ConnectTo, Error, Lines};
use event_converter::DisplayMode;
use session_manager::StoredSession;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::PromptJob;
use crate::protocol::Server;

const PIPE_BYTES: usize = 64 * 1024;

pub(super) type PermissionResponder =
    agent_client_protocol::v1::Responder<RequestPermissionResponse>;

/// A message from the server during a turn.
pub(super) enum ServerEvent {
    Opened(SessionId),
    Update(Box<SessionNotification>),
    Permission(Box<RequestPermissionRequest>, Box<PermissionResponder>),
}

/// Runs the job's turn. All its events are sent, and all its work has ended, on return.
pub(super) async fn run(
    job: PromptJob,
    events: mpsc::Sender<ServerEvent>,
    cancel: CancellationToken,
) -> Result<PromptResponse, String> {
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
                let session = match job.resumed {
                    Some(stored) => resume(&server, stored, lead).await?,
                    None => {
                        let opened = server.send_request(NewSessionRequest::new(cwd));
                        opened.block_task().await?.session_id
                    }
                };
                let mode = SetSessionModeRequest::new(session.clone(), job.permission_mode.id());
                let turn = async {
                    server.send_request(mode).block_task().await?;
                    forward(&events, ServerEvent::Opened(session.clone())).await?;
                    prompt(&server, session.clone(), job.prompt, &cancel).await
                };
                match turn.await {
                    Ok(response) => Ok(response),
                    Err(error) => Err(close_after(error, &server, session).await),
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
        .meta(Meta::from_iter([(
            "cost_without_context".into(),
            true.into(),
        )]))
        .subagents(SubagentCapabilities::new())
        .session(ClientSessionCapabilities::new().notices(NoticeCapabilities::new()));
    let initialize = InitializeRequest::new(ProtocolVersion::V1).client_capabilities(capabilities);
    server.send_request(initialize).block_task().await.map(drop)
}

async fn resume(
    server: &ConnectionTo<Agent>,
    StoredSession { id, setup, .. }: StoredSession,
    lead: String,
) -> Result<SessionId, Error> {
    let resume = ResumeSessionRequest::new(id.clone(), setup.cwd)
        .additional_directories(setup.additional_directories);
    server.send_request(resume).block_task().await?;
    if lead != setup.agent {
        let lead = SessionConfigValueId::new(lead);
        let choose = SetSessionConfigOptionRequest::new(id.clone(), "agent", lead);
        server.send_request(choose).block_task().await?;
    }
    Ok(id)
}

async fn prompt(
    server: &ConnectionTo<Agent>,
    session: SessionId,
    text: String,
    cancel: &CancellationToken,
) -> Result<PromptResponse, Error> {
    let request = PromptRequest::new(session.clone(), vec![text.into()]);
    let mut response = std::pin::pin!(server.send_request(request).block_task());
    match cancel.run_until_cancelled(&mut response).await {
        Some(response) => response,
        None => {
            server.send_notification(CancelNotification::new(session))?;
            response.await
        }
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
