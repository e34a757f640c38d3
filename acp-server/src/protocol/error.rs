//! The JSON-RPC error for each cause, and the reading of params.

use agent_client_protocol::{Error, ErrorCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use session_manager::StoreError;

use crate::session::RequestError;

impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        let code = match error {
            RequestError::NotInitialized
            | RequestError::Turn(_)
            | RequestError::Store(StoreError::RunningElsewhere) => ErrorCode::INVALID_REQUEST,
            RequestError::UnknownMethod(_) => ErrorCode::METHOD_NOT_FOUND,
            RequestError::InvalidParams(_)
            | RequestError::RelativePath(_)
            | RequestError::NoFolder(_)
            | RequestError::ChildSession(_)
            | RequestError::Store(StoreError::NotARoot { .. } | StoreError::InvalidCursor) => {
                ErrorCode::INVALID_PARAMS
            }
            RequestError::UnknownSession(_) | RequestError::Store(StoreError::NotFound(_)) => {
                ErrorCode::RESOURCE_NOT_FOUND
            }
            RequestError::LoginNeeded(_) => ErrorCode::AUTH_REQUIRED,
            RequestError::Failed(_) | RequestError::Store(_) => ErrorCode::INTERNAL_ERROR,
        };
        let rpc_error = Self::new(code, error.to_string().replace(char::is_control, " "));
        match error {
            RequestError::UnknownSession(id) | RequestError::Store(StoreError::NotFound(id)) => {
                rpc_error.data(json!({"sessionId": id}))
            }
            _ => rpc_error,
        }
    }
}

/// Reads a message's params. Unlike the SDK's, the error quotes no value, since one may be a secret.
pub(super) fn parse_params<T: DeserializeOwned>(params: Value) -> Result<T, RequestError> {
    let params = if params.is_null() { json!({}) } else { params };
    serde_path_to_error::deserialize(params).map_err(|error| {
        let detail = error.inner().to_string();
        let problem = match detail.rsplit_once(", expected ") {
            Some((_, expected)) => format!("expected {expected}"),
            None if detail.starts_with("missing field") => detail,
            None => "this does not fit the protocol's schema".to_owned(),
        };
        RequestError::InvalidParams(match error.path().to_string().as_str() {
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
