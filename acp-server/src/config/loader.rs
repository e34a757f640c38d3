//! The file being read, and the files that it names.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::environment::Environment;
use super::error::{Diagnostic, Result, too_large};
use super::names::quoted;
use super::yaml::Node;

/// The limit for a script or a prompt file.
const MAX_NAMED_FILE_MEBIBYTES: usize = 64;

/// Loads one file: resolves the paths in it, and collects the warnings about it.
pub(super) struct Loader {
    pub(super) file: Option<PathBuf>,
    pub(super) env: Environment,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Loader {
    pub(super) fn new(file: Option<&Path>, env: &Environment) -> Self {
        Self {
            file: file.map(Path::to_owned),
            env: env.clone(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn warn(&mut self, node: &Node, message: impl Into<String>) {
        self.warnings.push(node.diagnostic(message));
    }

    /// Warns of something that only another program reads.
    pub(super) fn ignore(&mut self, node: &Node, name: &str) {
        self.warn(node, ignored(name));
    }

    /// The warnings in the file's order, once each even where an anchor repeats them.
    pub(super) fn into_warnings(mut self) -> Vec<String> {
        self.warnings.sort();
        self.warnings.dedup();
        let line = |warning: Diagnostic| warning.in_file(self.file.as_deref()).to_string();
        self.warnings.into_iter().map(line).collect()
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
    pub(super) fn read_named_file(&self, written: &str) -> Result<(PathBuf, String), String> {
        let path = self.resolve(written)?;
        match read_text(&path, MAX_NAMED_FILE_MEBIBYTES) {
            Ok(text) => Ok((path, text)),
            Err(error) => Err(error.in_file(Some(&path)).to_string()),
        }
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
pub(super) fn read_text(path: &Path, max_mebibytes: usize) -> Result<String> {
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
    decode(&bytes)
}

fn decode(bytes: &[u8]) -> Result<String> {
    // Without a byte-order mark, YAML detects UTF-16 by the zero in its first character.
    let guess: &Encoding = match bytes {
        [0, _, ..] => UTF_16BE,
        [_, 0, ..] => UTF_16LE,
        _ => UTF_8,
    };
    let (text, _, is_malformed) = guess.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_wrong = |c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER);
    match (1..)
        .zip(text.lines())
        .find(|(_, line)| line.contains(is_wrong))
    {
        Some((line, _)) => Err(Diagnostic::at(
            line,
            "this is not UTF-8 or UTF-16 text; save the file as UTF-8",
        )),
        None => Ok(text),
    }
}
