//! Finding and reading agent files, within size limits.
//!
//! A `boundary` is a folder, with its links resolved, that no link may lead out of.

use std::path::{Path, PathBuf};

use crate::config::error::{Diagnostic, Result};
use crate::config::loader;

const MAX_FILES: usize = 512;
const MAX_KIBIBYTES: u64 = 128;
/// The most folder entries to read, which also ends a loop of links.
const MAX_ENTRIES: usize = 2048;

/// The Markdown files in `folder` and below it, sorted.
pub(super) fn list(
    folder: &Path,
    boundary: Option<&Path>,
    warnings: &mut Vec<String>,
) -> Vec<PathBuf> {
    let mut warn =
        |warning: Diagnostic, path: &Path| warnings.push(warning.in_file(Some(path)).to_string());
    if loader::is_absent(folder) {
        return Vec::new();
    }
    let (mut files, mut visited) = (Vec::new(), Vec::new());
    let (mut folders, mut budget) = (vec![folder.to_owned()], MAX_ENTRIES);
    while let Some(next) = folders.pop() {
        let entries = resolve(&next, boundary).and_then(|real| {
            if visited.contains(&real) {
                return Ok(Vec::new());
            }
            let entries = real.read_dir().map_err(|error| unreadable(&error))?;
            visited.push(real);
            Ok(entries.flatten().take(budget).collect())
        });
        let entries = entries.unwrap_or_else(|warning| {
            warn(warning, &next);
            Vec::new()
        });
        budget -= entries.len();
        for name in entries.iter().map(std::fs::DirEntry::file_name) {
            let (path, name) = (next.join(&name), name.to_string_lossy().to_lowercase());
            // Editors' lock files and macOS's `._` files start with a dot.
            if name.starts_with('.') || name == "readme.md" {
                continue;
            }
            if path.is_dir() {
                folders.push(path);
            } else if name.ends_with(".md") {
                files.push(path);
            }
        }
    }
    files.sort();
    if files.len() > MAX_FILES || budget == 0 {
        let message = format!(
            "this folder holds too much, so at most {MAX_FILES} agents are read; remove some files"
        );
        warn(Diagnostic::new(message), folder);
        files.truncate(MAX_FILES);
    }
    files
}

pub(super) fn read(
    path: &Path,
    boundary: Option<&Path>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<String> {
    let real = resolve(path, boundary)?;
    let file = real.metadata().map_err(|error| unreadable(&error))?;
    // Opening a pipe would wait for ever.
    if !file.is_file() {
        return Err(Diagnostic::new("this is not a plain file; remove it"));
    }
    if file.len() > MAX_KIBIBYTES << 10 {
        return Err(Diagnostic::new(format!(
            "the file is over the limit of {MAX_KIBIBYTES} KiB; shorten it"
        )));
    }
    loader::read_text(&real, 1, warnings)
}

fn resolve(path: &Path, boundary: Option<&Path>) -> Result<PathBuf> {
    let real = path.canonicalize().map_err(|error| unreadable(&error))?;
    if boundary.is_some_and(|boundary| !real.starts_with(boundary)) {
        return Err(Diagnostic::new(
            "this links to a place outside the workspace and is not read; \
             copy it here, or link it from ~/.claude/agents",
        ));
    }
    Ok(real)
}

fn unreadable(error: &std::io::Error) -> Diagnostic {
    Diagnostic::new(format!("this cannot be read: {error}"))
}
