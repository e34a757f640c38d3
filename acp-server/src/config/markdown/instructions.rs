//! Reads `AGENTS.md`, `CLAUDE.md`, their relatives and their imports, each text once.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::files::{self, MayLoad, Wanted};
use super::folders::UserFolders;
use super::front_matter::{self, FileKind};
use super::imports;
use crate::config::error::{Diagnostic, Result};
use crate::config::loader;
use crate::config::yaml::Node;
use crate::text::encoding::{INVALID_BYTES, decode};
use crate::text::line_endings::to_lf;

const MAX_FILE_KIBIBYTES: u64 = 64;
/// For the system prompt, and again for each tool result.
const MAX_KIBIBYTES: usize = 128;
const MAX_HOPS: u32 = 4;
/// Of the words after an `@` in one file.
const MAX_IMPORTS: usize = 256;

/// Of these, Codex takes the first that is not empty.
const CODEX_FILES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const RULES_FOLDER: &str = ".claude/rules";
/// Other people's packages, whose instructions are for work on those.
const FOREIGN_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "vendor"];

/// A text for the model.
#[derive(Debug)]
pub(crate) struct InstructionFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

/// What one agent has been given so far. Every method blocks on the disk.
#[derive(Debug, Clone, Default)]
pub(crate) struct InstructionReader {
    home: Option<PathBuf>,
    /// The real paths of the project's top and of the additional folders.
    tops: Vec<PathBuf>,
    folders: HashSet<PathBuf>,
    files: HashSet<PathBuf>,
    texts: HashSet<String>,
    waiting: Vec<PathRule>,
    warnings: Vec<String>,
}

/// A rule that is given once a matching file is touched.
#[derive(Debug, Clone)]
struct PathRule {
    base: PathBuf,
    globs: GlobSet,
    path: PathBuf,
    boundary: Option<PathBuf>,
}

/// One reading, for a system prompt or a tool result.
struct Reading<'a> {
    reader: &'a mut InstructionReader,
    may_load: MayLoad<'a>,
    found: Vec<InstructionFile>,
    bytes: usize,
}

impl InstructionReader {
    /// The user's instructions, and then the project's from its top down to `cwd`.
    pub(crate) fn start(
        user: &UserFolders,
        cwd: &Path,
        additional: &[PathBuf],
        may_load: MayLoad<'_>,
    ) -> (Self, Vec<InstructionFile>) {
        let project = user.project(cwd);
        let additional = additional.iter().flat_map(|it| it.canonicalize());
        let mut reader = Self {
            home: user.home.clone(),
            tops: [project.top.clone()]
                .into_iter()
                .chain(additional)
                .collect(),
            ..Self::default()
        };
        let mut reading = reader.reading(may_load);
        if let Some(folder) = &user.codex {
            reading.codex_file(folder, None);
        }
        if let Some(home) = &user.home {
            reading.file(&home.join(".claude/CLAUDE.md"), None, 0);
            reading.rules(home, &project.top, None);
        }
        // Beside a project's own `agents.yml`, the file is the project's.
        let config = user.config.as_ref().and_then(|it| it.canonicalize().ok());
        if let Some(folder) = config.filter(|it| !project.all.contains(it)) {
            reading.file(&folder.join("AGENTS.md"), None, 0);
        }
        for folder in project
            .cwd
            .ancestors()
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            if folder.starts_with(&project.top) {
                reading.folder(folder, &project.top);
            }
        }
        let found = reading.found;
        (reader, found)
    }

    /// The instructions that hold for these real paths, and have not been given yet.
    pub(crate) fn for_paths(
        &mut self,
        paths: &[PathBuf],
        may_load: MayLoad<'_>,
    ) -> Vec<InstructionFile> {
        let mut reading = self.reading(may_load);
        for path in paths {
            let mut tops = reading.reader.tops.iter();
            let Some(top) = tops.find(|top| path.starts_with(top)).cloned() else {
                continue;
            };
            let mut folder = top.clone();
            let mut parts = path.strip_prefix(&top).into_iter().flatten();
            while folder.is_dir() {
                reading.folder(&folder, &top);
                match parts.next() {
                    Some(part) if !FOREIGN_FOLDERS.iter().any(|it| part == *it) => {
                        folder.push(part)
                    }
                    _ => break,
                }
            }
            let matches = |rule: &mut PathRule| {
                (path.strip_prefix(&rule.base)).is_ok_and(|below| rule.globs.is_match(below))
            };
            let due: Vec<_> = reading.reader.waiting.extract_if(.., matches).collect();
            for rule in due {
                reading.rule(&rule.path, None, rule.boundary.as_deref());
            }
        }
        reading.found
    }

    /// The real path of the project's top.
    pub(crate) fn top(&self) -> Option<&Path> {
        self.tops.first().map(PathBuf::as_path)
    }

    /// How many rules wait for one of their `paths`.
    pub(crate) fn waiting_rules(&self) -> usize {
        self.waiting.len()
    }

    /// One line for each file that was not read, or not whole.
    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        files::limit_warnings(&mut self.warnings, "instructions");
        std::mem::take(&mut self.warnings)
    }

    fn reading<'a>(&'a mut self, may_load: MayLoad<'a>) -> Reading<'a> {
        Reading {
            reader: self,
            may_load,
            found: Vec::new(),
            bytes: 0,
        }
    }
}

impl Reading<'_> {
    fn folder(&mut self, folder: &Path, top: &Path) {
        if self.reader.folders.insert(folder.to_owned()) {
            self.codex_file(folder, Some(top));
            for name in CLAUDE_FILES {
                self.file(&folder.join(name), Some(top), 0);
            }
            self.rules(folder, folder, Some(top));
        }
    }

    fn codex_file(&mut self, folder: &Path, boundary: Option<&Path>) {
        let [first, second] = CODEX_FILES.map(|name| folder.join(name));
        if !self.file(&first, boundary, 0) {
            self.file(&second, boundary, 0);
        }
    }

    /// The rules below `root`, whose `paths` start at `base`.
    fn rules(&mut self, root: &Path, base: &Path, boundary: Option<&Path>) {
        let (folder, warnings) = (root.join(RULES_FOLDER), &mut self.reader.warnings);
        for path in files::list(&folder, Wanted::Markdown, boundary, warnings) {
            self.rule(&path, Some(base), boundary);
        }
    }

    /// With a `base`, a rule that has `paths` waits for one of them.
    fn rule(&mut self, path: &Path, base: Option<&Path>, boundary: Option<&Path>) {
        let read = self.read(path, boundary).and_then(|(real, text)| {
            let (front, body) = front_matter::parse(&text, FileKind::Other, &mut Vec::new())?;
            let globs = front.get_any(&["paths", "globs"]).map(read_globs);
            let globs = globs.transpose()?.filter(|(globs, _)| !globs.is_empty());
            let scope = globs
                .iter()
                .map(|(_, written)| format!("For the files {written}:\n\n"));
            Ok((
                real,
                String::from_iter(scope.chain([body])),
                globs.map(|it| it.0),
            ))
        });
        match (read, base) {
            (Ok((_, _, Some(globs))), Some(base)) => self.reader.waiting.push(PathRule {
                base: base.to_owned(),
                globs,
                path: path.to_owned(),
                boundary: boundary.map(Path::to_owned),
            }),
            (Ok((real, body, _)), _) => self.give(path, real, &body, boundary, 0),
            (Err(error), _) => self.leave_out(path, error),
        }
    }

    /// Gives a file, and says whether it has any text.
    fn file(&mut self, path: &Path, boundary: Option<&Path>, hops: u32) -> bool {
        let read = (!loader::is_absent(path)).then(|| self.read(path, boundary));
        match read {
            Some(Ok((real, text))) => {
                self.give(path, real, &text, boundary, hops);
                return !text.trim().is_empty();
            }
            Some(Err(error)) => self.leave_out(path, error),
            None => {}
        }
        false
    }

    /// Gives a text, and then what it imports.
    fn give(&mut self, path: &Path, real: PathBuf, text: &str, boundary: Option<&Path>, hops: u32) {
        let is_markdown = hops == 0 || path.extension().is_none_or(|it| it == "md" || it == "txt");
        let (kept, words) = match is_markdown {
            true => imports::scan(text),
            false => (text.to_owned(), Vec::new()),
        };
        let kept = kept.trim();
        let folder = real.with_file_name("");
        if !self.reader.files.insert(real) {
            return;
        }
        if self.bytes + kept.len() > MAX_KIBIBYTES << 10 {
            let message = format!(
                "the instructions are over {MAX_KIBIBYTES} KiB in all; shorten some, or give \
                 rules their `paths`"
            );
            return self.leave_out(path, Diagnostic::new(message));
        }
        self.bytes += kept.len();
        let imported = words.iter().take(MAX_IMPORTS).map(|word| {
            match (word.strip_prefix("~/"), &self.reader.home) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => folder.join(word).components().collect(),
            }
        });
        // Any other word is a person or a package.
        let imported: Vec<_> = imported.filter(|it| it.is_file()).collect();
        let only_imports = kept.split_whitespace().count() == imported.len();
        if !only_imports && self.reader.texts.insert(kept.to_owned()) {
            let (path, text) = (path.to_owned(), kept.to_owned());
            self.found.push(InstructionFile { path, text });
        }
        for import in imported {
            if import
                .canonicalize()
                .is_ok_and(|it| self.reader.files.contains(&it))
            {
                continue;
            }
            if hops < MAX_HOPS {
                self.file(&import, boundary, hops + 1);
            } else {
                let message = format!("this is over {MAX_HOPS} imports away; import it directly");
                self.leave_out(&import, Diagnostic::new(message));
            }
        }
    }

    /// The real path and the text, which is cut if it is long.
    fn read(&mut self, path: &Path, boundary: Option<&Path>) -> Result<(PathBuf, String)> {
        let (real, size) = files::check(path, boundary, self.may_load)?;
        let (mut bytes, max_bytes) = (Vec::new(), MAX_FILE_KIBIBYTES << 10);
        (File::open(&real).and_then(|file| file.take(max_bytes).read_to_end(&mut bytes)))
            .map_err(|error| Diagnostic::new(format!("this cannot be read: {error}")))?;
        let (text, has_invalid_bytes) = decode(&bytes);
        let mut text = to_lf(&text);
        if text.contains('\0') {
            return Err(Diagnostic::new(loader::NOT_TEXT));
        }
        if size > max_bytes {
            text += "\n\n[Cut here. Read the file for the rest.]";
            let message = format!("only the first {MAX_FILE_KIBIBYTES} KiB are given; shorten it");
            let warning = Diagnostic::new(message).in_file(Some(path));
            self.reader.warnings.push(warning.to_string());
        } else if has_invalid_bytes {
            text += &format!("\n\n[{INVALID_BYTES}]");
        }
        Ok((real, text))
    }

    fn leave_out(&mut self, path: &Path, error: Diagnostic) {
        self.reader.files.extend(path.canonicalize());
        let error = error.in_file(Some(path));
        (self.reader.warnings).push(format!("{error} (these instructions are left out)"));
    }
}

/// Reads a list, or one text with commas, and also gives it as a text. A pattern without a slash matches at any depth.
fn read_globs(node: &Node) -> Result<(GlobSet, String)> {
    let invalid =
        |error: globset::Error| node.diagnostic(format!("in `{}`: {}", node.key, error.kind()));
    let (mut globs, mut written) = (Vec::new(), Vec::new());
    for item in node.items() {
        let mut depth = 0_usize;
        let patterns = item.text()?.split(|c: char| {
            depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
            c == '\n' || c == ',' && depth == 0
        });
        // A list with a bare `*` is not YAML, and so comes as one text.
        for pattern in patterns.map(|it| it.trim().trim_start_matches("- ")) {
            let pattern = pattern.trim_matches(['"', '\'', ' ']);
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            written.push(format!("`{pattern}`"));
            let start = if pattern.contains('/') { "" } else { "**/" };
            for end in ["", "/**"].iter().filter(|_| !pattern.is_empty()) {
                let glob = format!("{start}{pattern}{end}");
                let glob = GlobBuilder::new(&glob).literal_separator(true).build();
                globs.push(glob.map_err(invalid)?);
            }
        }
    }
    Ok((GlobSet::new(globs).map_err(invalid)?, written.join(", ")))
}
