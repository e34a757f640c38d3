//! Errors and warnings about a configuration, with their location.

use std::path::Path;

/// A configuration that cannot be used.
///
/// It displays as one line with the file, the line, the cause and the fix, so
/// it can be the message of a JSON-RPC error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// An error or a warning before its file name is added.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Diagnostic {
    pub(super) line: Option<u64>,
    pub(super) message: String,
}

pub(super) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

impl Diagnostic {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            line: None,
            message: message.into(),
        }
    }

    pub(super) fn at(line: u64, message: impl Into<String>) -> Self {
        Self {
            line: Some(line),
            message: message.into(),
        }
    }

    pub(super) fn in_file(self, file: Option<&Path>) -> ConfigError {
        let Self { line, message } = self;
        let text = match (file.map(Path::display), line) {
            (Some(file), Some(line)) => format!("{file}:{line}: {message}"),
            (Some(file), None) => format!("{file}: {message}"),
            (None, Some(line)) => format!("line {line}: {message}"),
            (None, None) => message,
        };
        ConfigError(on_one_line(&text))
    }
}

pub(super) fn too_large(max_mebibytes: usize) -> Diagnostic {
    Diagnostic::new(format!(
        "the file is over the limit of {max_mebibytes} MiB; check that it is the right one"
    ))
}

/// Escapes line breaks and invisible characters, which may be the cause of the error.
fn on_one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        let is_unusual_space = c.is_whitespace() && c != ' ';
        if c.is_control() || is_unusual_space || matches!(c, '\u{200b}' | '\u{feff}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}
