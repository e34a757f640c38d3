//! The `grep` tool.

use std::path::Path;

use acp_schema::{ToolCallLocation, ToolCallUpdateFields, ToolKind};
use globset::GlobSet;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use serde::Deserialize;
use serde_json::{Value, json};

use super::search::{FoundFile, Search, compile_glob};
use super::tool::{Effect, Tool, string};
use super::{ToolContext, ToolError, ToolOutput};
use crate::os::stoppable::StoppableFile;
use crate::text::cut::clip;
use crate::text::display::{code_span, literal};
use crate::text::encoding::decoding;
use crate::text::line_endings::LfReader;
use crate::workspace::{Workspace, pinned};

const MAX_MATCHES: usize = 200;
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
}

impl Tool for GrepTool {
    const EFFECT: Effect = Effect::Reads;
    const DESCRIPTION: &str =
        "Search the contents of files. Returns path:line:text. Skips files ignored by git.";
    const REQUIRED: &[&str] = &["pattern"];

    fn properties() -> Value {
        json!({
            "pattern": string("Regular expression for one line. Start with (?i) to ignore case"),
            "path": string("File or folder to search. Default: the workspace"),
            "glob": string("Search only files that match, such as *.rs"),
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
        let matcher = cx.blocking(move |_| compile(&self.pattern)).await?;
        let search = Search {
            root: cx.start_reading(&self.path).await?,
            max_depth: None,
            max_results: MAX_MATCHES,
            shows_text: true,
            note_if_empty: "No matches.",
            note_if_full: "Narrow the pattern, path or glob to see the rest.",
        };
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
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
                let sink = sinks::Bytes(|number, line| {
                    Ok(results.push(&format!("{name}:{number}:{}", excerpt(&matcher, line))))
                });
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

fn compile(pattern: &str) -> Result<RegexMatcher, ToolError> {
    RegexMatcherBuilder::new()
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
