//! Why an external agent failed, for a model and for the user.

use std::fmt;
use std::process::ExitStatus;
use std::time::Duration;

use acp_schema::{Error, ErrorCode};
use serde_json::json;

use super::vendors::VENDORS;

const MAX_MESSAGE_BYTES: usize = 2000;

/// `Display` gives one line for the user.
#[derive(Debug, Clone)]
pub(crate) struct AgentError {
    /// The stage, the cause and the fix. A model may read this.
    pub(crate) summary: String,
    /// The agent's error message and stderr. They may hold anything, so no model gets them.
    pub(crate) details: String,
    pub(crate) needs_login: bool,
    pub(crate) has_exited: bool,
    /// Whether the agent answered with an error, and so is still running.
    pub(crate) is_rejection: bool,
}

impl AgentError {
    pub(crate) fn new(summary: String) -> Self {
        Self {
            summary,
            details: String::new(),
            needs_login: false,
            has_exited: false,
            is_rejection: false,
        }
    }
}

impl fmt::Display for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        if !self.details.is_empty() {
            f.write_str(" Details:")?;
        }
        let mut words = self.details.split_whitespace();
        words.try_for_each(|word| write!(f, " {word}"))
    }
}

/// Why a request to a program got no result.
#[derive(Debug, Clone)]
pub(crate) enum RequestFailure {
    Exited(Option<ExitStatus>),
    /// How the agent broke the protocol, as words that follow "it".
    Misbehaved(&'static str),
    Silent(Duration),
    Refused(Error),
}

impl RequestFailure {
    pub(crate) fn needs_login(&self) -> bool {
        matches!(self, Self::Refused(error) if error.code == ErrorCode::AuthRequired)
    }

    /// The agent's error message, if it sent one.
    pub(crate) fn message(&self) -> Option<String> {
        let Self::Refused(error) = self else {
            return None;
        };
        let mut data = error.data.clone().unwrap_or_default();
        VENDORS
            .iter()
            .for_each(|vendor| vendor.trim_error(&mut data));
        let mut message = error.message.clone();
        if !data.is_null() && data != json!({}) {
            message += &format!(" {data}");
        }
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        Some(message)
    }
}

impl fmt::Display for RequestFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(Some(status)) => write!(f, "its process ended ({status})"),
            Self::Exited(None) => f.write_str("its process ended"),
            Self::Misbehaved(what) => write!(f, "it {what}"),
            Self::Silent(limit) => {
                let limit = humantime::format_duration(*limit);
                write!(f, "it did not answer within {limit}")
            }
            Self::Refused(error) => write!(f, "it answered with error {}", i32::from(error.code)),
        }
    }
}
