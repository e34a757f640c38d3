//! Bounds what is kept: removes idle copies, and the changes of deleted sessions.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use acp_schema::SessionId;
use session_manager::{Store, StoreError};

use super::copy::CopyPlace;
use super::data::ChangeData;
use super::error::{Result, blocking};
use super::files;
use super::lock::Lock;
use super::project::{objects_in, use_lock};
use super::record::Record;
use super::session::{AgentChange, ChangeNote, SessionChanges, TOPIC};

/// For each project. It is the default of `max_concurrent`.
const MAX_IDLE_COPIES: usize = 8;
const MAX_IDLE_TIME: Duration = Duration::from_hours(14 * 24);
/// Each saved change adds a pack and its index.
const MAX_PACK_FILES: usize = 300;

/// Removes the copies that are too many or too old, and joins the packs of a store that has many.
pub(crate) fn tidy(data: &ChangeData) {
    for dir in files::children(&data.projects()) {
        let packs = files::children(&objects_in(&dir).0.dir.join("objects/pack"));
        let tidied = remove_idle_copies(data, &dir, MAX_IDLE_COPIES).and_then(|()| {
            match packs.count() > MAX_PACK_FILES {
                true => collect_garbage(data, &dir),
                false => Ok(()),
            }
        });
        if let Err(error) = tidied {
            tracing::warn!("old copies were not removed: {error}");
        }
    }
}

fn remove_idle_copies(data: &ChangeData, dir: &Path, most: usize) -> Result<()> {
    let mut places: Vec<_> = CopyPlace::all(dir).map(|it| (it.idle_time(), it)).collect();
    places.sort_by_key(|(idle, _)| *idle);
    for (index, (idle, place)) in places.into_iter().enumerate() {
        if (index >= most || idle > MAX_IDLE_TIME)
            && let Some(_lock) = place.try_lock()?
            && !place
                .unsaved()
                .is_some_and(|id| Record::folder(data, &id).exists())
        {
            place.empty()?;
        }
    }
    Ok(())
}

/// Does nothing while any process has the project open.
fn collect_garbage(data: &ChangeData, dir: &Path) -> Result<()> {
    let Some(_alone) = Lock::try_exclusive(&use_lock(dir))? else {
        return Ok(());
    };
    // A copy with unsaved work needs the objects that its index names.
    let unsaved = CopyPlace::all(dir).filter_map(|it| it.unsaved());
    if unsaved
        .into_iter()
        .any(|id| Record::folder(data, &id).exists())
    {
        return Ok(());
    }
    let objects = objects_in(dir);
    files::remove(&dir.join("workspace/index"))?;
    if objects.keeps_any() {
        return objects.collect_garbage();
    }
    remove_idle_copies(data, dir, 0)?;
    files::remove(&objects.0.dir)
}

/// Deletes a root session, and the changes that no other session names. Returns those of them
/// that had not landed.
pub(crate) async fn delete_session(
    store: &Store,
    id: &SessionId,
) -> Result<Vec<AgentChange>, StoreError> {
    let family = store.family(id).await?;
    let mut notes = store.notes::<ChangeNote>(Some(id), TOPIC).await?;
    store.delete(id).await?;
    if notes.is_empty() {
        return Ok(Vec::new());
    }
    let others = store.notes::<ChangeNote>(None, TOPIC).await?;
    let others: HashSet<_> = others.into_iter().map(|(_, note)| note.id).collect();
    notes.retain(|(_, note)| !others.contains(&note.id));

    let (data, root) = (ChangeData::of(store), id.clone());
    let deleted = blocking(move || {
        super::journal::recover_all(&data);
        let changes = SessionChanges::load(&data, &family, notes.clone());
        files::remove(&data.news(&root))?;
        for (_, note) in &notes {
            files::remove(&Record::folder(&data, &note.id))?;
        }
        for dir in files::children(&data.projects()) {
            let objects = objects_in(&dir);
            let released = notes.iter().map(|(_, note)| objects.release(&note.id));
            if released.collect::<Result<Vec<_>>>()?.contains(&true) {
                collect_garbage(&data, &dir)?;
            }
        }
        changes
    });
    let mut changes = deleted.await.map(|it| it.all).unwrap_or_else(|error| {
        tracing::warn!("the changes of a deleted session are not all removed: {error}");
        Vec::new()
    });
    changes.retain(|it| it.record.is_pending());
    Ok(changes)
}

/// How many copies there are, and how many bytes they take.
pub(crate) fn copies_size(data: &ChangeData) -> (usize, u64) {
    let places = files::children(&data.projects()).flat_map(|dir| CopyPlace::all(&dir));
    let sizes = places.map(|place| {
        let entries = walkdir::WalkDir::new(place.0).into_iter().flatten();
        let files = entries
            .flat_map(|it| it.metadata())
            .filter(|it| it.is_file());
        files.map(|it| it.len()).sum::<u64>()
    });
    sizes.fold((0, 0), |(count, sum), size| (count + 1, sum + size))
}
