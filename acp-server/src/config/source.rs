//! The file being read, and the files that it names.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::environment::Environment;
use super::error::{Diagnostic, Result};

/// The limit for a script or a prompt file.
const MAX_NAMED_FILE_MEBIBYTES: usize = 64;

/// Where a configuration comes from, and the warnings about it so far.
pub(super) struct Source<'a> {
    pub(super) file: Option<&'a Path>,
    pub(super) env: &'a Environment,
    warnings: Vec<Diagnostic>,
}

impl<'a> Source<'a> {
    pub(super) fn new(file: Option<&'a Path>, env: &'a Environment) -> Self {
        Self {
            file,
            env,
            warnings: Vec::new(),
        }
    }

    pub(super) fn warn(&mut self, warning: Diagnostic) {
        self.warnings.push(warning);
    }

    /// Replaces an earlier warning with a more specific warning.
    pub(super) fn warn_instead(&mut self, earlier: &Diagnostic, warning: Diagnostic) {
        self.warnings.retain(|other| other != earlier);
        self.warn(warning);
    }

    /// The warnings in the file's order, once each even where an anchor repeats them.
    pub(super) fn into_warnings(mut self) -> Vec<String> {
        self.warnings
            .sort_by(|a, b| (a.line, &a.message).cmp(&(b.line, &b.message)));
        let mut lines: Vec<_> = (self.warnings.into_iter())
            .map(|warning| warning.in_file(self.file).to_string())
            .collect();
        lines.dedup();
        lines
    }

    /// Makes a path absolute. It starts at `~` or at the file's folder, never at the workspace.
    pub(super) fn resolve(&self, written: &str) -> Result<PathBuf, String> {
        let path = self.env.expand_home(Path::new(written));
        let path = match self.file.and_then(Path::parent) {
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

pub(super) fn too_large(max_mebibytes: usize) -> Diagnostic {
    Diagnostic::new(format!(
        "the file is over the limit of {max_mebibytes} MiB; check that it is the right one"
    ))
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
