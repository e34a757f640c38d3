//! Rolls back a landing that a kill or an error has cut short.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::data::ChangeData;
use super::error::Result;
use super::files::{self, shown};
use super::lock::Lock;
use super::objects::Step;
use super::project::Project;
use super::record::Record;
use super::{snapshot, write};
use crate::text::display::name_list;

/// Exists from before a landing's first write until after its last.
#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    pub(super) root: PathBuf,
    pub(super) step: Step,
    /// As they were before the landing.
    pub(super) records: Vec<Record>,
}

/// Rolls back the landing in the journal at `path`, if there is one, and says what was done.
/// The caller holds the folder's lock, so no live process is writing it.
pub(super) fn recover(project: &Project, path: &Path) -> Result<Option<String>> {
    let Some(journal) = files::read_json::<Journal>(path)? else {
        return Ok(None);
    };
    let (objects, root) = (&project.objects, &journal.root);
    let mut changes = objects.changes(&journal.step.reversed())?;
    for change in &changes {
        write::remove_staged(project, root, &change.name)?;
    }
    let found = snapshot::entries(objects, root, changes.iter().map(|it| &it.name))?;
    changes.retain(|it| found.get(&it.name) != it.after.as_ref());
    let (mut written, mut edited): (Vec<_>, Vec<_>) =
        (changes.into_iter()).partition(|it| found.get(&it.name) == it.before.as_ref());
    let obstacles = write::obstacles(root, &written)?;
    edited.extend(written.extract_if(.., |it| {
        it.after.is_some() && obstacles.iter().any(|at| overlap(at, &it.name))
    }));
    write::write(project, root, &written)?;

    let mut report = "A landing or an undo was cut short, and has been rolled back.".to_owned();
    if !edited.is_empty() {
        let names = name_list(edited.iter().map(|it| shown(&it.name)));
        report += &format!(" These were edited since, and are left as they are: {names}.");
    }
    for mut record in journal.records {
        record.reason.clone_from(&report);
        record.save(&project.data)?;
    }
    files::remove(path)?;
    Ok(Some(report))
}

/// Whether the two names are the same, or one lies inside the other.
fn overlap(a: &[u8], b: &[u8]) -> bool {
    a == b || files::parents(a).any(|it| it == b) || files::parents(b).any(|it| it == a)
}

/// Rolls back every landing whose process has died. Gives a report for each.
pub(crate) fn recover_all(data: &ChangeData) -> Vec<String> {
    let recover = |path: &PathBuf| {
        let key = path.file_name().unwrap_or_default().to_string_lossy();
        // A temporary file's name starts with a dot.
        if key.starts_with('.') {
            return Ok(None);
        }
        let Some(Journal { root, .. }) = files::read_json(path)? else {
            return Ok(None);
        };
        if !root.is_dir() {
            return Ok(None);
        }
        let project = Project::stored(data, &key, &root)?;
        let _lock = Lock::exclusive(&project.dir.join("workspace/lock"))?;
        let report = recover(&project, path)?;
        Ok(report.map(|report| format!("In {}: {report}", root.display())))
    };
    let reports = files::children(&data.journals()).filter_map(|path| {
        let failed = |error: super::ChangeError| {
            Some(format!(
                "A landing was cut short, and cannot be rolled back: {error}."
            ))
        };
        recover(&path).unwrap_or_else(failed)
    });
    reports.collect()
}
