//! The file being read, and the files that it names.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::error::{Diagnostic, Result, too_large};
use super::names::quoted;
use super::yaml::Node;
use crate::text::encoding::decode;
use crate::text::line_endings::{line_at, to_lf};

/// The limit for a script or a prompt file.
const MAX_NAMED_FILE_MEBIBYTES: usize = 64;

pub(super) const NOT_TEXT: &str =
    "this is not text, or is UTF-16 with no byte order mark; save the file as UTF-8";

/// Loads one file: resolves the paths in it, and collects the warnings about it.
pub(super) struct Loader {
    pub(super) file: Option<PathBuf>,
    pub(super) env: Environment,
    pub(super) warnings: Vec<Diagnostic>,
    errors: Vec<Diagnostic>,
}

impl Loader {
    pub(super) fn new(file: Option<&Path>, env: &Environment) -> Self {
        Self {
            file: file.map(Path::to_owned),
            env: env.clone(),
            warnings: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub(super) fn warn(&mut self, node: &Node, message: impl Into<String>) {
        self.warnings.push(node.diagnostic(message));
    }

    /// Warns of something that only another program reads.
    pub(super) fn ignore(&mut self, node: &Node, name: &str) {
        self.warn(node, ignored(name));
    }

    /// Keeps the error of one entry, so that it costs only that entry. `what` names the entry.
    pub(super) fn or_leave_out<T>(&mut self, entry: Result<T>, what: &str) -> Option<T> {
        let keep = |mut error: Diagnostic| {
            error.message += &format!(" ({what} is left out)");
            self.errors.push(error);
        };
        entry.map_err(keep).ok()
    }

    /// As [`Self::or_leave_out`], with a warning that ends with the error's `effect`.
    pub(super) fn or_warn<T>(&mut self, entry: Result<T>, effect: &str) -> Option<T> {
        let keep = |mut error: Diagnostic| {
            error.message += &format!(" ({effect})");
            self.warnings.push(error);
        };
        entry.map_err(keep).ok()
    }

    pub(super) fn take_errors(&mut self) -> Vec<String> {
        let errors = std::mem::take(&mut self.errors);
        self.lines(errors)
    }

    pub(super) fn into_warnings(mut self) -> Vec<String> {
        let warnings = std::mem::take(&mut self.warnings);
        self.lines(warnings)
    }

    /// In the file's order, and once each even where an anchor repeats them.
    fn lines(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<String> {
        diagnostics.sort();
        diagnostics.dedup();
        let line = |it: Diagnostic| it.in_file(self.file.as_deref()).to_string();
        diagnostics.into_iter().map(line).collect()
    }

    /// Makes a path absolute. It starts at `~` or at the file's folder, never at the workspace.
    pub(super) fn resolve(&self, written: &str) -> Result<PathBuf, String> {
        let path = self.env.expand_home(Path::new(written));
        let path = match self.file.as_deref().and_then(Path::parent) {
            _ if path.is_absolute() => path,
            Some(folder) => std::path::absolute(folder.join(path))
                .map_err(|error| format!("`{written}` cannot be found: {error}"))?,
            None => {
                return Err(format!(
                    "`{written}` is relative, which only works in a configuration file; \
                     give an absolute path"
                ));
            }
        };
        Ok(path.components().collect())
    }

    /// Reads a file that the configuration names. Returns its path and text.
    pub(super) fn read_named_file(&mut self, written: &str) -> Result<(PathBuf, String), String> {
        let path = self.resolve(written)?;
        let locate = |it: Diagnostic| it.in_file(Some(&path)).to_string();
        let mut warnings = Vec::new();
        let text = read_text(&path, MAX_NAMED_FILE_MEBIBYTES, &mut warnings).map_err(locate)?;
        (self.warnings).extend(warnings.into_iter().map(locate).map(Diagnostic::new));
        Ok((path, text))
    }
}

pub(super) fn ignored(name: &str) -> String {
    let name = quoted(name);
    format!("{name} means nothing to acp-server and is ignored")
}

/// Whether nothing is at `path`. A broken link, or a folder that cannot be
/// entered, is not absent, so that the user gets an error.
pub(super) fn is_absent(path: &Path) -> bool {
    path.symlink_metadata()
        .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

/// Reads a UTF-8 or UTF-16 file, with `\n` for every line ending.
pub(super) fn read_text(
    path: &Path,
    max_mebibytes: usize,
    warnings: &mut Vec<Diagnostic>,
) -> Result<String> {
    let max_bytes = max_mebibytes << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            Diagnostic::new(match error.kind() {
                ErrorKind::NotFound => "there is no such file; check the path".to_owned(),
                _ if path.is_dir() => "this is a folder; name a file".to_owned(),
                _ => format!("the file cannot be read: {error}"),
            })
        })?;
    if bytes.len() > max_bytes {
        return Err(too_large(max_mebibytes));
    }
    let (text, has_invalid_bytes) = decode(&bytes);
    let text = to_lf(&text);
    let at = |c, message| {
        Some(Diagnostic::at(
            line_at(&text, text.find(c)?) as u64,
            message,
        ))
    };
    if let Some(error) = at('\0', NOT_TEXT) {
        return Err(error);
    }
    let invalid = "some bytes are not valid text, and are read as \u{fffd}; save the file as UTF-8";
    warnings.extend(at('\u{fffd}', invalid).filter(|_| has_invalid_bytes));
    Ok(text)
}
