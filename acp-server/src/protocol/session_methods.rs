//! Translates the `session/*` requests into calls of the session layer, and their results into responses.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use acp_schema::{
    CloseSessionRequest, DeleteSessionRequest, ForkSessionRequest, ListSessionsRequest,
    ListSessionsResponse, LoadSessionRequest, NewSessionRequest, PromptRequest, PromptResponse,
    ResumeSessionRequest, SessionId, SessionInfo, SetSessionConfigOptionRequest,
    SetSessionConfigOptionResponse, SetSessionModeRequest, StopReason,
};
use agent_client_protocol::RequestCancellation;
use event_converter::Outcome;
use futures::TryFutureExt;
use serde_json::{Value, json};

use super::error::parse_params;
use super::reply::{Reply, Response};
use super::steering;
use crate::acp_client::STEERING;
use crate::editor::RawEditorRpc;
use crate::session::{OpenParams, Opened, RequestError, Session, Sessions, TurnEnd};
use crate::workspace::Workspace;

pub(super) fn answer(
    method: &str,
    params: Value,
    sessions: Arc<Sessions>,
    editor: Arc<dyn RawEditorRpc>,
    cancellation: RequestCancellation,
) -> Result<Reply, RequestError> {
    // The four requests that open a session have these fields, but no common type.
    macro_rules! open_params {
        ($request:ident) => {
            OpenParams {
                workspace: workspace($request.cwd, $request.additional_directories)?,
                mcp_servers: $request.mcp_servers,
                editor,
            }
        };
    }
    let empty = |()| Response::new(json!({}));
    Ok(match method {
        "session/new" => {
            let request: NewSessionRequest = parse_params(params)?;
            Reply::later(
                sessions
                    .create(open_params!(request))
                    .map_ok(|it| opened(it, true)),
            )
        }
        "session/load" => {
            let request: LoadSessionRequest = parse_params(params)?;
            let loaded = sessions.load(request.session_id, open_params!(request));
            Reply::later(loaded.map_ok(move |root| root.map_or(empty(()), |it| opened(it, false))))
        }
        "session/resume" => {
            let request: ResumeSessionRequest = parse_params(params)?;
            let resumed = sessions.resume(request.session_id, open_params!(request));
            Reply::later(resumed.map_ok(|it| opened(it, false)))
        }
        "session/fork" => {
            let request: ForkSessionRequest = parse_params(params)?;
            let forked = sessions.fork(request.session_id, open_params!(request));
            Reply::later(forked.map_ok(|it| opened(it, true)))
        }
        "session/list" => Reply::later(list(sessions, parse_params(params)?)),
        "session/close" => {
            let request: CloseSessionRequest = parse_params(params)?;
            Reply::later(sessions.close(request.session_id).map_ok(empty))
        }
        "session/delete" => {
            let request: DeleteSessionRequest = parse_params(params)?;
            Reply::later(sessions.delete(request.session_id).map_ok(empty))
        }
        "session/prompt" => {
            let request: PromptRequest = parse_params(params)?;
            with_session(sessions, request.session_id, |session| {
                let withdrawn = async move { cancellation.cancelled().await };
                let turn = session.prompt(request.prompt, withdrawn)?;
                Ok(Reply::later(async { prompt_response(turn.await?) }))
            })?
        }
        "session/set_mode" => {
            let request: SetSessionModeRequest = parse_params(params)?;
            with_session(sessions, request.session_id, |session| {
                session
                    .set_mode(&request.mode_id.0)
                    .map(empty)
                    .map(Reply::Now)
            })?
        }
        "session/set_config_option" => {
            let request: SetSessionConfigOptionRequest = parse_params(params)?;
            with_session(sessions, request.session_id, |session| {
                let remainder =
                    Arc::clone(&session).set_option(request.config_id.0, request.value)?;
                let respond =
                    move |()| Response::new(SetSessionConfigOptionResponse::new(session.options()));
                Ok(match remainder {
                    Some(remainder) => Reply::later(remainder.map_ok(respond)),
                    None => Reply::Now(respond(())),
                })
            })?
        }
        STEERING => steering::answer(parse_params(params)?, &sessions)?,
        _ => return Err(RequestError::UnknownMethod(method.to_owned())),
    })
}

/// Acts on an open root session.
fn with_session(
    sessions: Arc<Sessions>,
    id: SessionId,
    act: impl FnOnce(Arc<Session>) -> Result<Reply, RequestError>,
) -> Result<Reply, RequestError> {
    match sessions.get(&id) {
        Some(session) => act(session),
        None => Ok(Reply::later(
            async move { Err(sessions.why_not_open(id).await) },
        )),
    }
}

fn opened(opened: Opened, is_new_id: bool) -> Response {
    let session = &opened.session;
    let mut result = json!({"modes": session.modes(), "configOptions": session.options()});
    if is_new_id {
        result["sessionId"] = json!(session.id());
    }
    Response::new(result).then(|| opened.after_response())
}

async fn list(
    sessions: Arc<Sessions>,
    request: ListSessionsRequest,
) -> Result<Response, RequestError> {
    let cwd = request.cwd.as_deref();
    cwd.map(absolute).transpose()?;
    let page = sessions.list(cwd, request.cursor.as_deref()).await?;
    let sessions = page.sessions.into_iter().map(|session| {
        SessionInfo::new(session.id, session.setup.cwd)
            .additional_directories(session.setup.additional_directories)
            .title(session.title)
            .updated_at(humantime::format_rfc3339_millis(session.updated_at).to_string())
    });
    let list = ListSessionsResponse::new(sessions.collect()).next_cursor(page.next_cursor);
    Ok(Response::new(list))
}

fn prompt_response(end: TurnEnd) -> Result<Response, RequestError> {
    let TurnEnd {
        outcome,
        usage,
        turn,
    } = end;
    let reason = match outcome {
        Outcome::Completed => StopReason::EndTurn,
        Outcome::MaxTokens => StopReason::MaxTokens,
        Outcome::MaxSteps | Outcome::OverBudget => StopReason::MaxTurnRequests,
        Outcome::Refusal => StopReason::Refusal,
        Outcome::Cancelled => StopReason::Cancelled,
        Outcome::Failed(reason) => return Err(RequestError::Failed(reason)),
        other => return Err(RequestError::Failed(other.to_string())),
    };
    Ok(Response::new(PromptResponse::new(reason).usage(usage)).then(|| drop(turn)))
}

fn workspace(cwd: PathBuf, additional: Vec<PathBuf>) -> Result<Workspace, RequestError> {
    let mut folders = std::iter::once(&cwd).chain(&additional);
    folders.try_for_each(|folder| absolute(folder))?;
    if !cwd.is_dir() {
        return Err(RequestError::NoFolder(cwd));
    }
    Ok(Workspace::new(cwd, additional))
}

fn absolute(path: &Path) -> Result<(), RequestError> {
    let relative = || RequestError::RelativePath(path.to_owned());
    path.is_absolute().then_some(()).ok_or_else(relative)
}
