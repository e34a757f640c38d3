//! Why a request of the editor fails.

use std::path::PathBuf;

use acp_schema::SessionId;
use session_manager::{StoreError, TurnError};

use crate::acp_client::AgentError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RequestError {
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
    /// The user has to log in to the lead.
    #[error("{0}")]
    LoginNeeded(String),
    /// The request was valid, but the work failed.
    #[error("{0}")]
    Failed(String),
}

impl From<AgentError> for RequestError {
    fn from(failure: AgentError) -> Self {
        match failure.needs_login {
            true => Self::LoginNeeded(failure.to_string()),
            false => Self::Failed(failure.to_string()),
        }
    }
}
