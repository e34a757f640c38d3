//! The wire form of `_session/steering`, which is that of claude-agent-acp and codex-acp.

use acp_schema::{ContentBlock, Meta, SessionId};
use futures::{FutureExt, TryFutureExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, Response};
use crate::session::{RequestError, Sessions, Steered};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SteeringRequest {
    session_id: SessionId,
    prompt: Vec<ContentBlock>,
    #[serde(default, rename = "_meta")]
    meta: Value,
}

/// For the response to `initialize`.
pub(super) fn capability() -> Meta {
    Meta::from_iter([("steering".to_owned(), json!({"supported": true}))])
}

pub(super) fn answer(request: SteeringRequest, sessions: &Sessions) -> Result<Reply, RequestError> {
    let may_start = match &request.meta["steering"]["idleBehavior"] {
        Value::Null => true,
        behavior if behavior == "promptRequired" => false,
        _ => {
            let problem = "`idleBehavior` must be `promptRequired`, or left out";
            return Err(RequestError::InvalidParams(problem.to_owned()));
        }
    };
    let id = request.session_id;
    let Some(session) = sessions.containing(&id) else {
        return Err(RequestError::UnknownSession(id));
    };
    let steered = session
        .steer(id, request.prompt, may_start)
        .map_ok(|steered| {
            Response::new(match steered {
                Steered::Injected => json!({"outcome": "injected"}),
                Steered::PromptRequired => {
                    json!({"outcome": "promptRequired", "reason": "noRunningTurn"})
                }
                Steered::StartedNewTurn => json!({"outcome": "startedNewTurn"}),
            })
        });
    // Done at once where it can be, so that a cancel right behind it comes second.
    let mut steered = steered.boxed();
    match (&mut steered).now_or_never() {
        Some(response) => response.map(Reply::Now),
        None => Ok(Reply::Later(steered)),
    }
}
