//! Why one attempt failed, and whether a retry could succeed.

use std::time::Duration;

use serde_json::Value;

pub(crate) use super::rejection_kind::RejectionKind;
use crate::models::ErrorCause;

/// The texts come from the server, of any length and perhaps with secrets.
/// Only `Endpoint::describe` makes them safe to show.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum AttemptError {
    /// The server refused, by its status or inside the stream.
    Rejected(Rejection),
    Unreachable(String),
    /// TLS or the HTTP client cannot work as this machine is set up.
    Setup(String),
    Stalled,
    /// The connection ended before the reply did.
    Disconnected(String),
    Unreadable(String),
    /// The body is not a model's reply at all.
    NotAReply(String),
    /// The tool calls cannot be told apart.
    Ambiguous(&'static str),
    /// What is too large, and its limit in bytes.
    TooLarge(&'static str, usize),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Rejection {
    pub(crate) kind: RejectionKind,
    /// The HTTP status, unless the error came inside a stream.
    pub(crate) status: Option<u16>,
    pub(crate) message: String,
    pub(crate) retry_after: Option<Duration>,
}

impl AttemptError {
    pub(crate) const ORPHAN_ARGUMENTS: Self =
        Self::Ambiguous("arguments came for a call that never began");
    pub(crate) fn truncated() -> Self {
        Self::Disconnected("the stream ended with no finish marker".to_owned())
    }

    /// An error that came with a successful status.
    pub(crate) fn reported(body: &str) -> Self {
        Self::Rejected(Rejection::read(None, body))
    }

    /// A finish reason that means the server gave up.
    pub(crate) fn stopped(kind: RejectionKind, finish_reason: &str) -> Self {
        Self::Rejected(Rejection {
            kind,
            status: None,
            message: format!("the model stopped with `{finish_reason}`"),
            retry_after: None,
        })
    }

    pub(crate) fn is_transient(&self) -> bool {
        match self {
            Self::Rejected(rejection) => rejection.kind == RejectionKind::Transient,
            Self::Unreachable(_) | Self::Stalled | Self::Disconnected(_) => true,
            _ => false,
        }
    }

    /// `has_image` says whether the request held one.
    pub(crate) fn cause(&self, has_image: bool) -> ErrorCause {
        match self.rejection().map(|rejection| rejection.kind) {
            Some(RejectionKind::TooLong) => ErrorCause::Length,
            Some(RejectionKind::Content) => ErrorCause::Content,
            Some(RejectionKind::Image) if has_image => ErrorCause::Content,
            Some(RejectionKind::Signature) => ErrorCause::Signature,
            _ => ErrorCause::Environment,
        }
    }

    /// The server's or the network's own words.
    pub(crate) fn detail(&self) -> &str {
        match self {
            Self::Rejected(Rejection { message: text, .. })
            | Self::Unreachable(text)
            | Self::Setup(text)
            | Self::Disconnected(text)
            | Self::Unreadable(text)
            | Self::NotAReply(text) => text,
            Self::Stalled | Self::Ambiguous(_) | Self::TooLarge(..) => "",
        }
    }

    pub(crate) fn rejection(&self) -> Option<&Rejection> {
        match self {
            Self::Rejected(rejection) => Some(rejection),
            _ => None,
        }
    }
}

impl Rejection {
    /// Reads an error body of any provider's shape, or of none.
    pub(crate) fn read(status: Option<u16>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json
            .get("error")
            .filter(|error| !error.is_null())
            .unwrap_or(json);
        let inner_status = || {
            let code = &error["code"];
            let code = code.as_u64().or_else(|| code.as_str()?.parse().ok())?;
            u16::try_from(code)
                .ok()
                .filter(|code| (400..600).contains(code))
        };
        Self {
            kind: RejectionKind::of(status.or_else(inner_status), &body.to_lowercase()),
            status,
            message: message(error, body),
            retry_after: retry_delay(error),
        }
    }
}

fn message(error: &Value, body: &str) -> String {
    let text = [error, &error["message"], &error["detail"]]
        .into_iter()
        .find_map(Value::as_str);
    match (text, error["metadata"]["raw"].as_str()) {
        // OpenRouter's own message says only that the provider behind it failed.
        (Some(text), Some(upstream)) => format!("{text}: {upstream}"),
        (Some(text), None) => text.to_owned(),
        (None, _) if body.trim_start().starts_with('<') => "a web page".to_owned(),
        // Serialised again, so that no unusual escape hides a secret from redaction.
        (None, _) if error.is_object() => error.to_string(),
        (None, _) => body.to_owned(),
    }
}

/// Gemini's equivalent of `Retry-After`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
