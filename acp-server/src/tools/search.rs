//! What `glob` and `grep` share: the walk over a folder, and a capped list of results.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use globset::{ErrorKind, GlobBuilder, GlobSet};
use ignore::{DirEntry, WalkBuilder};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{ToolContext, ToolError, ToolOutput};
use crate::os::stoppable::Interrupted;
use crate::text::cut::clip;
use crate::text::display::{MAX_OUTPUT_BYTES, counted, with_notes};
use crate::workspace::{Target, disk, passes_git};

/// One search of a file or folder.
pub(super) struct Search {
    pub(super) root: Target,
    pub(super) max_depth: Option<usize>,
    pub(super) max_results: usize,
    /// Whether the results have the files' text, and not only their names.
    pub(super) shows_text: bool,
    pub(super) note_if_empty: &'static str,
    pub(super) note_if_full: &'static str,
}

/// An entry of the walk that is not a folder.
pub(super) struct FoundFile<'a> {
    pub(super) entry: &'a DirEntry,
    /// The path from the root of the search.
    pub(super) relative: &'a Path,
    /// The path for the model.
    pub(super) name: String,
    pub(super) stop: &'a CancellationToken,
    /// Whether the permissions keep it from the model.
    pub(super) is_withheld: bool,
}

/// The results so far. They are shared, so that a stopped call can return them at once.
#[derive(Default)]
pub(super) struct SearchResults {
    max_lines: usize,
    state: Mutex<ResultList>,
}

#[derive(Default)]
struct ResultList {
    text: String,
    lines: usize,
    full: bool,
    skipped: usize,
    withheld: usize,
}

impl SearchResults {
    /// Adds a line, and returns whether there was room.
    pub(super) fn push(&self, line: &str) -> bool {
        let mut state = self.state.lock();
        state.full |=
            state.lines == self.max_lines || state.text.len() + line.len() >= MAX_OUTPUT_BYTES;
        if !state.full {
            state.text.extend([line, "\n"]);
            state.lines += 1;
        }
        !state.full
    }

    pub(super) fn withhold(&self) {
        self.state.lock().withheld += 1;
    }

    /// Counts a path that could not be searched.
    pub(super) fn skip(&self) {
        self.state.lock().skipped += 1;
    }
}

impl Search {
    /// Calls `visit` for each file in the order of their paths, until the results are full.
    pub(super) async fn run(
        self,
        cx: &ToolContext<'_>,
        mut visit: impl FnMut(FoundFile<'_>, &SearchResults) + Send + 'static,
    ) -> Result<ToolOutput, ToolError> {
        if self.root.in_git && passes_git(&self.root.real) {
            return Err(self
                .root
                .error("is git's own data, which is not searched.")
                .into());
        }
        let results = Arc::new(SearchResults {
            max_lines: self.max_results,
            ..SearchResults::default()
        });
        let (shared, workspace, root) = (Arc::clone(&results), cx.workspace.clone(), self.root);
        let permissions = Arc::clone(cx.permissions);
        let walked = cx.blocking(move |stop| {
            let mut linked = None;
            if !root.real.try_exists().map_err(|e| root.io_error(e))? {
                return Err(disk::missing(&root).into());
            }
            for entry in walk(&root.real, self.max_depth) {
                if stop.is_cancelled() || shared.state.lock().full {
                    break;
                }
                match &entry {
                    Err(error) if error.is_io() => shared.skip(),
                    Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                        let relative = entry
                            .path()
                            .strip_prefix(&root.real)
                            .unwrap_or(entry.path());
                        let mut file = root.below(relative, &workspace);
                        permissions.add_hard_links(&mut file, &workspace, &mut linked);
                        visit(
                            FoundFile {
                                entry,
                                relative,
                                is_withheld: permissions.withholds(&file, &root, self.shows_text),
                                name: file.name,
                                stop,
                            },
                            &shared,
                        );
                    }
                    // A folder, or a bad line in an ignore file.
                    _ => {}
                }
            }
            Ok(())
        });
        let stopped = match walked.await {
            Ok(()) => false,
            Err(ToolError::Interrupted(Interrupted::Stopped)) => true,
            Err(error) => return Err(error),
        };

        let state = results.state.lock();
        let mut notes = Vec::new();
        if stopped {
            notes.push(Interrupted::Stopped.to_string());
        } else if state.full {
            notes.push(format!(
                "Only the first {} are shown. {}",
                state.lines, self.note_if_full
            ));
        } else if state.lines == 0 {
            notes.push(self.note_if_empty.to_owned());
        }
        if state.withheld > 0 {
            let files = counted(state.withheld, "file");
            notes.push(format!(
                "Left out, as secret or by the user's rules: {files}."
            ));
        }
        if state.skipped > 0 {
            notes.push(format!(
                "{} could not be searched.",
                counted(state.skipped, "path")
            ));
        }
        Ok(ToolOutput {
            is_error: stopped,
            ..ToolOutput::success(with_notes(&state.text, &notes))
        })
    }
}

/// Follows no links, so it stays under `root`.
fn walk(root: &Path, max_depth: Option<usize>) -> ignore::Walk {
    // In a repository, requiring git keeps ignore files from above it out.
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    WalkBuilder::new(root)
        .current_dir(root)
        .hidden(false)
        .require_git(in_repository)
        .max_depth(max_depth)
        .filter_entry(|entry| !entry.file_name().eq_ignore_ascii_case(".git"))
        .sort_by_file_name(OsStr::cmp)
        .build()
}

/// Also matches brackets and braces as themselves, since real folders have names such as `[id]`.
pub(super) fn compile_glob(pattern: &str) -> Result<GlobSet, ToolError> {
    // Bounds the size and the depth of the regular expression.
    const MAX_BYTES: usize = 1024;
    const MAX_GROUPS: usize = 32;

    let invalid = |why: &dyn std::fmt::Display| {
        ToolError::Other(format!(
            "`{}` is not a valid glob: {why}.",
            clip(pattern, 200)
        ))
    };
    if pattern.len() > MAX_BYTES || pattern.matches('{').count() > MAX_GROUPS {
        return Err(invalid(&"it is too long"));
    }
    let build = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).build();
    // `[user-id]` is an invalid range, but a valid name.
    if let Err(error) = build(pattern)
        && !matches!(error.kind(), ErrorKind::InvalidRange(..))
    {
        return Err(invalid(error.kind()));
    }
    let spellings = ["", "[]", "[]{}"].map(|literal: &str| {
        let escape = |c: char| match literal.contains(c) {
            true => format!("[{c}]"),
            false => c.to_string(),
        };
        build(&pattern.chars().map(escape).collect::<String>())
    });
    GlobSet::new(spellings.iter().flatten()).map_err(|error| invalid(error.kind()))
}
