//! The edits of an agent that works in the workspace itself. Recording them needs no git.
//!
//! The record's folder has `edits`, with a line for each edit, and the files `N.before` and
//! `N.after` for line N. One of those is absent for a file that was created or deleted.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

use super::data::{ChangeData, now};
use super::error::{At, Result};
use super::files::{self, Name};
use super::objects::{Entries, Entry, FileSummary, PLAIN, Step};
use super::project::Project;
use super::record::{Record, State};
use crate::text::display::visible_path;
use crate::text::encoding::decode;
use crate::workspace::FileEdit;

/// After this, the line counts of one file are an estimate.
const COUNTING_TIME: Duration = Duration::from_millis(200);

/// A line of `edits`.
#[derive(Serialize, Deserialize)]
struct Line {
    path: PathBuf,
    at: u64,
}

/// Records what one agent edits during one task or turn.
#[derive(Debug, Default)]
pub(crate) struct EditLog {
    pub(crate) id: Option<String>,
    count: usize,
    /// By file, the number of its last edit and a hash of the result.
    latest: HashMap<PathBuf, (usize, u64)>,
    hasher: RandomState,
}

impl EditLog {
    /// Returns the id of a record that this has begun.
    pub(crate) fn add(
        &mut self,
        data: &ChangeData,
        turn: u64,
        edit: &FileEdit,
    ) -> Result<Option<String>> {
        let stored = self.id.as_ref().map(|id| Record::load(data, id));
        // The user may have undone the earlier edits.
        let stored = stored
            .transpose()?
            .flatten()
            .filter(|it| it.state == State::Landed);
        let is_new = stored.is_none();
        let record = stored.unwrap_or_else(|| Record::new(State::Landed, turn));
        if is_new {
            data.create()?;
            record.save(data)?;
            *self = Self::default();
            self.id = Some(record.id.clone());
        }
        let folder = Record::folder(data, &record.id);
        let write = |name: String, bytes: &Option<Vec<u8>>| match bytes {
            Some(bytes) => files::write(&folder.join(name), bytes),
            None => files::remove(&folder.join(name)),
        };
        // Edits with nobody else's between them count as one.
        let last = self.latest.get(&edit.path);
        let last = last.filter(|(_, hash)| *hash == self.hasher.hash_one(&edit.before));
        let number = last.map_or(self.count, |(number, _)| *number);
        write(format!("{number}.after"), &edit.after)?;
        if number == self.count {
            write(format!("{number}.before"), &edit.before)?;
            let (path, at) = (edit.path.clone(), now());
            let line = serde_json::to_string(&Line { path, at }).map_err(Into::into);
            files::append(&folder.join("edits"), line.at(&edit.path)? + "\n")?;
            self.count += 1;
        }
        let hash = self.hasher.hash_one(&edit.after);
        self.latest.insert(edit.path.clone(), (number, hash));
        Ok(is_new.then_some(record.id))
    }
}

fn lines(folder: &Path) -> Result<Vec<Line>> {
    let bytes = files::read(&folder.join("edits"))?;
    let lines = serde_json::Deserializer::from_slice(&bytes).into_iter();
    // A kill may have cut the last line short.
    Ok(lines.map_while(Result::ok).collect())
}

impl Record {
    /// Fills in `files` for a record of edits, with names that start at the real path `cwd`.
    /// Returns the files that existed before.
    pub(crate) fn count_edits(&mut self, data: &ChangeData, cwd: &Path) -> Result<Vec<PathBuf>> {
        let folder = Self::folder(data, &self.id);
        let mut counts = BTreeMap::new();
        for (number, line) in lines(&folder)?.into_iter().enumerate() {
            let [before, after] =
                ["before", "after"].map(|it| folder.join(format!("{number}.{it}")));
            let (existed, old, new) =
                (before.exists(), files::read(&before)?, files::read(&after)?);
            if old == new && existed == after.exists() {
                continue;
            }
            let (old, new) = (decode(&old).0, decode(&new).0);
            let diff = TextDiff::configure()
                .timeout(COUNTING_TIME)
                .diff_lines(&*old, &*new);
            let count = |tag| diff.iter_all_changes().filter(|it| it.tag() == tag).count();
            let (_, added, removed) = counts.entry(line.path).or_insert((existed, 0, 0));
            *added += count(ChangeTag::Insert);
            *removed += count(ChangeTag::Delete);
        }
        let files = counts
            .iter()
            .map(|(path, (_, added, removed))| FileSummary {
                path: visible_path(path.strip_prefix(cwd).unwrap_or(path)),
                renamed_from: None,
                lines: Some((*added, *removed)),
            });
        self.files = files.collect();
        counts.retain(|_, (existed, ..)| *existed);
        Ok(counts.into_keys().collect())
    }
}

/// One edit, with its contents stored as objects.
pub(super) struct StoredEdit {
    pub(super) at: u64,
    name: Name,
    sides: [Option<Entry>; 2],
}

/// A record's edits below the project's root, and the paths of those elsewhere.
pub(super) fn store(project: &Project, id: &str) -> Result<(Vec<StoredEdit>, Vec<PathBuf>)> {
    let folder = Record::folder(&project.data, id);
    let lines = lines(&folder)?;
    let sides = |number| ["before", "after"].map(|side| format!("{number}.{side}"));
    let mut names: Vec<_> = (0..lines.len()).flat_map(sides).collect();
    names.retain(|name| folder.join(name).exists());
    let blobs = project.objects.store(&folder, &names)?;
    let mut blobs: HashMap<_, _> = names.into_iter().zip(blobs).collect();
    let (mut edits, mut outside) = (Vec::new(), Vec::new());
    for (number, Line { path, at }) in lines.into_iter().enumerate() {
        let Some(name) = files::name_of(&project.root, &path) else {
            outside.push(path);
            continue;
        };
        let mode = || PLAIN.to_owned();
        let sides =
            sides(number).map(|it| blobs.remove(&it).map(|blob| Entry { mode: mode(), blob }));
        edits.push(StoredEdit { at, name, sides });
    }
    Ok((edits, outside))
}

/// The edits as few steps as keep the order of those to one file.
pub(super) fn steps(project: &Project, edits: Vec<StoredEdit>) -> Result<Vec<Step>> {
    let mut rounds: Vec<[Entries; 2]> = Vec::new();
    let mut counts = HashMap::<Name, usize>::new();
    for StoredEdit { name, sides, .. } in edits {
        let round = counts.entry(name.clone()).or_default();
        rounds.resize_with(rounds.len().max(*round + 1), Default::default);
        for (entries, entry) in rounds[*round].iter_mut().zip(sides) {
            entries.extend(entry.map(|entry| (name.clone(), entry)));
        }
        *round += 1;
    }
    let steps = rounds.iter().map(|[before, after]| {
        let (before, after) = (
            project.objects.tree_of(before)?,
            project.objects.tree_of(after)?,
        );
        Ok(Step { before, after })
    });
    steps.collect()
}
