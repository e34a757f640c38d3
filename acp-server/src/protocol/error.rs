//! Why a request is refused, and the JSON-RPC error for each cause.

use std::path::PathBuf;

use acp_schema::SessionId;
use agent_client_protocol::{Error, ErrorCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use session_manager::{StoreError, TurnError};

use crate::acp_client::AgentError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("send `initialize` first")]
    NotInitialized,
    #[error("this server has no method `{0}`")]
    UnknownMethod(String),
    #[error("{0}")]
    InvalidParams(String),
    #[error("`{}` is relative; give an absolute path", .0.display())]
    RelativePath(PathBuf),
    #[error("`{}` is not a folder; open the session in one that exists", .0.display())]
    NoFolder(PathBuf),
    #[error("there is no open session `{0}`; load it, or start one with `session/new`")]
    UnknownSession(SessionId),
    #[error("`{0}` is a subagent's session, which only its parent directs; use the root session")]
    ChildSession(SessionId),
    #[error(transparent)]
    Turn(#[from] TurnError),
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The lead is another program, whose user has to log in.
    #[error("{0}")]
    LoginNeeded(String),
    /// The request was sound, but the work failed.
    #[error("{0}")]
    Failed(String),
}

impl From<AgentError> for Refusal {
    fn from(failure: AgentError) -> Self {
        match failure.needs_login {
            true => Self::LoginNeeded(failure.to_string()),
            false => Self::Failed(failure.to_string()),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::NotInitialized
            | Refusal::Turn(_)
            | Refusal::Store(StoreError::RunningElsewhere) => ErrorCode::INVALID_REQUEST,
            Refusal::UnknownMethod(_) => ErrorCode::METHOD_NOT_FOUND,
            Refusal::InvalidParams(_)
            | Refusal::RelativePath(_)
            | Refusal::NoFolder(_)
            | Refusal::ChildSession(_)
            | Refusal::Store(StoreError::NotARoot { .. } | StoreError::InvalidCursor) => {
                ErrorCode::INVALID_PARAMS
            }
            Refusal::UnknownSession(_) | Refusal::Store(StoreError::NotFound(_)) => {
                ErrorCode::RESOURCE_NOT_FOUND
            }
            Refusal::LoginNeeded(_) => ErrorCode::AUTH_REQUIRED,
            Refusal::Failed(_) | Refusal::Store(_) => ErrorCode::INTERNAL_ERROR,
        };
        let error = Self::new(code, refusal.to_string().replace(char::is_control, " "));
        match refusal {
            Refusal::UnknownSession(id) | Refusal::Store(StoreError::NotFound(id)) => {
                error.data(json!({"sessionId": id}))
            }
            _ => error,
        }
    }
}

/// Reads a message's params. Unlike the SDK's, the error quotes no value, since one may be a secret.
pub(super) fn parse_params<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    let params = if params.is_null() { json!({}) } else { params };
    serde_path_to_error::deserialize(params).map_err(|error| {
        let detail = error.inner().to_string();
        let problem = match detail.rsplit_once(", expected ") {
            Some((_, expected)) => format!("expected {expected}"),
            None if detail.starts_with("missing field") => detail,
            None => "this does not fit the protocol's schema".to_owned(),
        };
        Refusal::InvalidParams(match error.path().to_string().as_str() {
            "." => format!("invalid params: {problem}"),
            path => format!("invalid params at `{path}`: {problem}"),
        })
    })
}

#[cfg(test)]
mod tests {
    use acp_schema::PromptRequest;

    use super::*;

    #[test]
    fn bad_params_are_located_but_not_quoted() {
        let message = |params| {
            parse_params::<PromptRequest>(params)
                .unwrap_err()
                .to_string()
        };
        assert_eq!(
            message(json!(null)),
            "invalid params: missing field `sessionId`"
        );
        assert_eq!(
            message(json!({"sessionId": "s", "prompt": "secret, expected x"})),
            "invalid params at `prompt`: expected a sequence"
        );
    }
}
