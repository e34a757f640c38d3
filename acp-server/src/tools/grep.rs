//! The `grep` tool.

use std::io;
use std::path::Path;

use acp_schema::{ToolCallLocation, ToolCallUpdateFields, ToolKind};
use globset::GlobSet;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use serde::Deserialize;
use serde_json::{Value, json};

use super::search::{FoundFile, Search, SearchResults, compile_glob};
use super::tool::{Effect, Tool, integer};
use super::{ToolContext, ToolError, ToolOutput};
use crate::os::stoppable::StoppableFile;
use crate::text::cut::clip;
use crate::text::display::{code_span, literal};
use crate::text::encoding::decoding;
use crate::text::line_endings::LfReader;
use crate::workspace::{Workspace, pinned};

const MAX_MATCHES: usize = 200;
const MAX_CONTEXT_LINES: usize = 50;
const MAX_EXCERPT_CHARS: usize = 300;
/// How much of a long line is shown before its match.
const BYTES_BEFORE_MATCH: usize = 100;
/// A file with a longer line is skipped.
const MAX_LINE_BYTES: usize = 16 * 1024 * 1024;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GrepTool {
    pattern: String,
    #[serde(default)]
    path: String,
    #[serde(default, alias = "include")]
    glob: String,
    #[serde(default, alias = "-C")]
    context: usize,
    #[serde(default)]
    files_only: bool,
    #[serde(default, alias = "-i")]
    ignore_case: bool,
}

impl Tool for GrepTool {
    const NAME: &str = "grep";
    const EFFECT: Effect = Effect::Reads;
    const DESCRIPTION: &str =
        "Search the files that git does not ignore, for a regular expression.";
    const REQUIRED: &[&str] = &["pattern"];

    fn properties() -> Value {
        json!({
            "pattern": {"type": "string"},
            "path": {"type": "string"},
            "glob": {"type": "string"},
            "context": integer("Lines around a match"),
            "files_only": {"type": "boolean"},
            "ignore_case": {"type": "boolean"},
        })
    }

    fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        let mut row = ToolCallUpdateFields::new().kind(ToolKind::Search);
        let mut heading = format!("Search for {}", code_span(&self.pattern));
        let path = workspace.absolute(&self.path);
        if path != workspace.cwd() {
            heading += &format!(" in {}", literal(&workspace.name(&path)));
            row = row.locations(vec![ToolCallLocation::new(path)]);
        }
        if !self.glob.is_empty() {
            heading += &format!(" ({})", code_span(&self.glob));
        }
        row.title(heading)
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let filter = GlobFilter::new(&self.glob)?;
        let matcher = cx
            .blocking(move |_| compile(&self.pattern, self.ignore_case))
            .await?;
        let context = if self.files_only {
            0
        } else {
            self.context.min(MAX_CONTEXT_LINES)
        };
        let search = Search {
            root: cx.start_reading(&self.path).await?,
            max_depth: None,
            max_results: MAX_MATCHES * (1 + 2 * context),
            shows_text: true,
            note_if_empty: "No matches.",
            note_if_full: "Narrow the pattern, path or glob to see the rest.",
        };
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .before_context(context)
            .after_context(context)
            .bom_sniffing(false)
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        search
            .run(cx, move |found, results| {
                // A link could lead outside, and a FIFO or device could block.
                let regular = found.entry.file_type().is_some_and(|kind| kind.is_file());
                if !regular
                    || filter
                        .as_ref()
                        .is_some_and(|filter| !filter.matches(&found))
                {
                    return;
                }
                if found.is_withheld {
                    return results.withhold();
                }
                let FoundFile {
                    entry, name, stop, ..
                } = found;
                let sink = FileResults {
                    name,
                    matcher: &matcher,
                    files_only: self.files_only,
                    results,
                };
                let searched = pinned::open(entry.path()).and_then(|file| {
                    let text = LfReader::new(decoding(StoppableFile { file, stop }));
                    searcher.search_reader(&matcher, text, sink)
                });
                if searched.is_err() && !stop.is_cancelled() {
                    results.skip();
                }
            })
            .await
    }
}

/// Writes one file's lines as `grep -n` does.
struct FileResults<'a> {
    name: String,
    matcher: &'a RegexMatcher,
    files_only: bool,
    results: &'a SearchResults,
}

impl FileResults<'_> {
    fn push(&self, mark: char, number: Option<u64>, line: &[u8]) -> bool {
        let (name, number) = (&self.name, number.unwrap_or_default());
        let text = excerpt(self.matcher, line);
        self.results
            .push(&format!("{name}{mark}{number}{mark}{text}"))
    }
}

/// Each method says whether to go on in this file.
impl Sink for FileResults<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        if self.files_only {
            self.results.push(&self.name);
            return Ok(false);
        }
        Ok(self.push(':', found.line_number(), found.bytes()))
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.push('-', near.line_number(), near.bytes()))
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        Ok(self.results.push("--"))
    }
}

fn compile(pattern: &str, ignore_case: bool) -> Result<RegexMatcher, ToolError> {
    RegexMatcherBuilder::new()
        .case_insensitive(ignore_case)
        .multi_line(true)
        .line_terminator(Some(b'\n'))
        .build(pattern)
        .map_err(|error| {
            ToolError::Other(format!(
                "Invalid pattern: {}\nIt is matched against one line at a time. \
                 Put a backslash before a literal ( ) [ ] {{ }} . * + ? or |.",
                clip(&error.to_string(), 600)
            ))
        })
}

/// The line, or for a long line the part around its first match.
fn excerpt(matcher: &RegexMatcher, line: &[u8]) -> String {
    let mut start = match matcher.find(line) {
        Ok(Some(found)) if found.end() > MAX_EXCERPT_CHARS => {
            found.start().saturating_sub(BYTES_BEFORE_MATCH)
        }
        _ => 0,
    };
    // Step back to the first byte of a UTF-8 character.
    while start > 0 && line[start] & 0xc0 == 0x80 {
        start -= 1;
    }
    let end = line.len().min(start + 4 * (MAX_EXCERPT_CHARS + 1));
    let part = &line[start..end];
    let text = String::from_utf8_lossy(part.strip_suffix(b"\n").unwrap_or(part));
    let ellipsis = if start > 0 { "…" } else { "" };
    format!("{ellipsis}{}", clip(&text, MAX_EXCERPT_CHARS))
}

/// The `glob` argument. With no slash it matches file names, and `!` negates it.
struct GlobFilter {
    matcher: GlobSet,
    negated: bool,
}

impl GlobFilter {
    fn new(glob: &str) -> Result<Option<Self>, ToolError> {
        if glob.is_empty() {
            return Ok(None);
        }
        let pattern = glob.strip_prefix('!').unwrap_or(glob);
        Ok(Some(Self {
            matcher: compile_glob(pattern.trim_start_matches("./"))?,
            negated: glob.starts_with('!'),
        }))
    }

    fn matches(&self, found: &FoundFile<'_>) -> bool {
        // Models write the glob from the searched folder or from the workspace.
        let spellings = [
            Path::new(found.entry.file_name()),
            found.relative,
            Path::new(&found.name),
        ];
        spellings.iter().any(|path| self.matcher.is_match(path)) != self.negated
    }
}
