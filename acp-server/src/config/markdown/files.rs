//! Finding and reading Markdown files, within size limits.
//!
//! A `boundary` is a folder, with its links resolved, that no link may lead out of.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::config::error::{Diagnostic, Result};
use crate::config::loader;

const MAX_FILES: usize = 1024;
const MAX_KIBIBYTES: u64 = 128;
/// The most folder entries to read.
const MAX_ENTRIES: usize = 16_384;
/// A downloaded collection can have the same flaw in a hundred files.
const MAX_WARNINGS: usize = 10;

/// Says whether the file at a real path may go to a model that has not asked for it.
pub(crate) type MayLoad<'a> = &'a dyn Fn(&Path) -> bool;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Markdown,
    /// Each `SKILL.md`, but none inside another skill.
    Skills,
}

/// The wanted files in `folder` and below it, sorted.
pub(super) fn list(
    folder: &Path,
    wanted: Wanted,
    boundary: Option<&Path>,
    warnings: &mut Vec<String>,
) -> Vec<PathBuf> {
    let mut warn =
        |warning: Diagnostic, path: &Path| warnings.push(warning.in_file(Some(path)).to_string());
    if loader::is_absent(folder) {
        return Vec::new();
    }
    let (mut files, mut visited) = (Vec::new(), HashSet::new());
    let (mut folders, mut budget) = (vec![folder.to_owned()], MAX_ENTRIES);
    while let Some(next) = folders.pop() {
        let entries = resolve(&next, boundary).and_then(|real| {
            let entries = real.read_dir().map_err(|error| unreadable(&error))?;
            let most = if visited.insert(real) { budget } else { 0 };
            Ok(entries.flatten().take(most).collect())
        });
        let entries: Vec<_> = entries.unwrap_or_else(|warning| {
            warn(warning, &next);
            Vec::new()
        });
        budget -= entries.len();
        let before = (files.len(), folders.len());
        for entry in entries {
            let name = entry.file_name();
            let (path, name) = (next.join(&name), name.to_string_lossy().to_lowercase());
            // Editors' lock files and macOS's `._` files start with a dot.
            // `readme.md` in lower case is a common command.
            if name.starts_with('.') || name == "readme.md" && entry.file_name() != *name {
                continue;
            }
            let is_markdown = name.ends_with(".md");
            // A broken link to a skill's folder is to get a warning.
            let is_link = entry.file_type().is_ok_and(|it| it.is_symlink());
            if path.is_dir() || is_link && !is_markdown && !path.exists() {
                folders.push(path);
            } else if name == "skill.md" || is_markdown && wanted == Wanted::Markdown {
                files.push(path);
            }
        }
        if wanted == Wanted::Skills && files.len() > before.0 && next != folder {
            folders.truncate(before.1);
        }
    }
    files.sort();
    if files.len() > MAX_FILES || budget == 0 {
        let message = format!(
            "this folder holds too much, so at most {MAX_FILES} files are read; remove some"
        );
        warn(Diagnostic::new(message), folder);
        files.truncate(MAX_FILES);
    }
    files
}

pub(super) fn read(
    path: &Path,
    boundary: Option<&Path>,
    may_load: MayLoad<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<String> {
    let (real, size) = check(path, boundary, may_load)?;
    if size > MAX_KIBIBYTES << 10 {
        return Err(Diagnostic::new(format!(
            "the file is over the limit of {MAX_KIBIBYTES} KiB; shorten it"
        )));
    }
    loader::read_text(&real, 1, warnings)
}

/// The real path and the size of a file that may be read.
pub(super) fn check(
    path: &Path,
    boundary: Option<&Path>,
    may_load: MayLoad<'_>,
) -> Result<(PathBuf, u64)> {
    let real = resolve(path, boundary)?;
    let file = real.metadata().map_err(|error| unreadable(&error))?;
    // Opening a pipe would wait for ever.
    if !file.is_file() {
        return Err(Diagnostic::new("this is not a plain file; remove it"));
    }
    if !may_load(&real) {
        let message = "this may hold secrets, or a permission rule covers it";
        return Err(Diagnostic::new(message));
    }
    Ok((real, file.len()))
}

/// Keeps the first few. `about` names what they are about.
pub(super) fn limit_warnings(warnings: &mut Vec<String>, about: &str) {
    if warnings.len() > MAX_WARNINGS + 1 {
        let more = warnings.split_off(MAX_WARNINGS).len();
        warnings.push(format!("and {more} more warnings about {about}"));
    }
}

fn resolve(path: &Path, boundary: Option<&Path>) -> Result<PathBuf> {
    let real = path.canonicalize().map_err(|error| unreadable(&error))?;
    if boundary.is_some_and(|boundary| !real.starts_with(boundary)) {
        return Err(Diagnostic::new(
            "this leads to a place outside the workspace and is not read; \
             copy it here, or link or import it from your own files in ~/.claude",
        ));
    }
    Ok(real)
}

fn unreadable(error: &std::io::Error) -> Diagnostic {
    Diagnostic::new(format!("this cannot be read: {error}"))
}
