//! What one agent has seen of each file, so that it replaces no text that it does not know.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::text::line_endings::lines;

/// One version of a file's text, whatever its line endings and byte order mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    /// If a new Rust release hashes differently, files only have to be read again.
    hash: u64,
    lines: usize,
}

impl Version {
    pub(crate) fn of(text: &str) -> Self {
        let (mut hasher, mut count) = (DefaultHasher::new(), 0);
        let text = text.trim_start_matches('\u{feff}');
        for (line, _) in lines(text).filter(|line| *line != ("", "")) {
            line.hash(&mut hasher);
            count += 1;
        }
        Self {
            hash: hasher.finish(),
            lines: count,
        }
    }
}

/// Lines that an agent was shown or wrote, counted from 0. This is stored as a note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SeenLines {
    path: String,
    version: Version,
    lines: Range<usize>,
}

impl SeenLines {
    pub(crate) fn new(path: &Path, version: Version, lines: Range<usize>) -> Self {
        let path = path.to_string_lossy().into_owned();
        Self {
            path,
            version,
            lines,
        }
    }

    pub(crate) fn all(path: &Path, version: Version) -> Self {
        Self::new(path, version, 0..version.lines)
    }

    pub(crate) fn is_of_same_file(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

/// How much an agent knows of a file's current text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seen {
    All,
    /// The first line that it has not seen, counted from 1.
    UpTo(usize),
    AnotherVersion,
    Nothing,
}

/// The latest version of a file that the agent saw, and its lines in the order of their starts.
type SeenFile = (Version, Vec<Range<usize>>);

/// What one agent has seen, by path.
#[derive(Debug, Default)]
pub(crate) struct SeenFiles(Mutex<HashMap<String, SeenFile>>);

impl SeenFiles {
    pub(crate) fn add(&self, seen: SeenLines) {
        let mut files = self.0.lock();
        let (version, ranges) = files.entry(seen.path).or_insert((seen.version, Vec::new()));
        if std::mem::replace(version, seen.version) != seen.version {
            ranges.clear();
        }
        let index = ranges.partition_point(|range| range.start < seen.lines.start);
        ranges.insert(index, seen.lines);
    }

    pub(crate) fn of(&self, path: &Path, current: Version) -> Seen {
        match self.0.lock().get(&*path.to_string_lossy()) {
            _ if current.lines == 0 => Seen::All,
            None => Seen::Nothing,
            Some((version, _)) if *version != current => Seen::AnotherVersion,
            Some((_, ranges)) => {
                let extend = |end: usize, range: &Range<usize>| match range.start <= end {
                    true => range.end.max(end),
                    false => end,
                };
                match ranges.iter().fold(0, extend) {
                    end if end >= current.lines => Seen::All,
                    end => Seen::UpTo(end + 1),
                }
            }
        }
    }
}
