//! Why one attempt failed, and whether another could do better.

use std::time::Duration;

use serde_json::Value;

use super::model::Blame;

/// Texts in here are the server's own, of any length and perhaps with secrets.
/// Only `Endpoint::describe` makes them fit to show.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Failure {
    /// The server said no, by its status or inside the stream.
    Rejected(Rejection),
    Unreachable(String),
    /// TLS or the HTTP client cannot work as this machine is set up.
    Setup(String),
    Stalled,
    /// The connection ended before the reply did.
    Broken(String),
    Unreadable(String),
    /// The body is not a model's reply at all.
    Foreign(String),
    /// The tool calls cannot be told apart.
    Ambiguous(&'static str),
    TooLarge {
        what: &'static str,
        limit: usize,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Rejection {
    pub(super) reason: Reason,
    /// The HTTP status, unless the error came inside a stream.
    pub(super) status: Option<u16>,
    pub(super) message: String,
    pub(super) retry_after: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    /// A rate limit, an overload or a fault of the server's.
    Passing,
    Quota,
    Key,
    NotFound,
    TooLong,
    Other,
}

/// Error codes and words, in lower case, that mean more than the status they come with.
const QUOTA_MARKS: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit",
    "spend_limit",
    "usage_limit_reached",
    "budget_exceeded",
    "credit balance",
    "insufficient balance",
    // Gemini words all its limits alike; only the quota's id tells a daily one.
    "perday",
];
const KEY_MARKS: &[&str] = &["api_key_invalid", "invalid_api_key", "authentication_error"];

/// How each server says that a request does not fit.
const LENGTH_MARKS: &[&str] = &[
    // OpenAI, DeepSeek, OpenRouter, Mistral, vLLM, Ollama, LM Studio
    "context_length_exceeded",
    "context length",
    "context window",
    // vLLM
    "maximum model length",
    // llama.cpp
    "exceed_context_size",
    "context size",
    // Anthropic, Bedrock, Ollama
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "context limit",
    "request_too_large",
    // Gemini
    "exceeds the maximum number of tokens",
    // xAI, Groq, Moonshot
    "maximum prompt length",
    "reduce the length of the messages",
    "model token limit",
];

/// llama.cpp and Ollama refuse an image with status 500.
const IMAGE_MARKS: &[&str] = &["image input"];

/// What marks a passing error when there is no status to go by.
const PASSING_MARKS: &[&str] = &[
    "overloaded",
    "rate_limit",
    "rate limit",
    "server_error",
    "api_error",
    "internal",
    "timeout",
    "unavailable",
];

impl Failure {
    pub(super) fn cut_short() -> Self {
        Self::Broken("the stream ended with no finish marker".to_owned())
    }

    /// An error that came with a successful status.
    pub(super) fn reported(body: &str) -> Self {
        Self::Rejected(Rejection::read(None, body))
    }

    /// A finish reason that means the server gave up.
    pub(super) fn stopped(reason: Reason, finish_reason: &str) -> Self {
        Self::Rejected(Rejection {
            reason,
            status: None,
            message: format!("the model stopped with `{finish_reason}`"),
            retry_after: None,
        })
    }

    pub(super) fn is_passing(&self) -> bool {
        match self {
            Self::Rejected(rejection) => rejection.reason == Reason::Passing,
            Self::Unreachable(_) | Self::Stalled | Self::Broken(_) => true,
            Self::Setup(_)
            | Self::Unreadable(_)
            | Self::Foreign(_)
            | Self::Ambiguous(_)
            | Self::TooLarge { .. } => false,
        }
    }

    pub(super) fn blame(&self) -> Blame {
        match self {
            Self::Rejected(rejection) if rejection.reason == Reason::TooLong => Blame::Length,
            Self::Rejected(rejection) if rejection.reason == Reason::Other => Blame::Content,
            _ => Blame::Circumstances,
        }
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Rejected(rejection) => rejection.retry_after,
            _ => None,
        }
    }
}

impl Rejection {
    /// Reads an error body of any provider's shape, or of none.
    pub(super) fn read(status: Option<u16>, body: &str) -> Self {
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
            reason: reason(status.or_else(inner_status), &body.to_lowercase()),
            status,
            message: message(error, body),
            retry_after: retry_delay(error),
        }
    }
}

fn reason(status: Option<u16>, body: &str) -> Reason {
    let has = |marks: &[&str]| marks.iter().any(|mark| body.contains(mark));
    match status {
        Some(413) => Reason::TooLong,
        None | Some(400 | 422 | 500) if has(LENGTH_MARKS) => Reason::TooLong,
        Some(500) if has(IMAGE_MARKS) => Reason::Other,
        Some(408 | 500..) => Reason::Passing,
        Some(402) => Reason::Quota,
        _ if has(QUOTA_MARKS) => Reason::Quota,
        Some(429) => Reason::Passing,
        Some(401 | 403) => Reason::Key,
        Some(300..=399 | 404 | 405) => Reason::NotFound,
        _ if has(KEY_MARKS) => Reason::Key,
        None if has(PASSING_MARKS) => Reason::Passing,
        _ => Reason::Other,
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
        // Written anew, so that no unusual escape hides a secret from redaction.
        (None, _) if error.is_object() => error.to_string(),
        (None, _) => body.to_owned(),
    }
}

/// Gemini's stand-in for `Retry-After`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
