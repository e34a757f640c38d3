//! Finds sessions by a full or partial id, or by a label.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use acp_schema::SessionId;
use session_manager::{Store, StoreError, StoredSession};

use super::status;
use crate::agents::labels;
use crate::cli::data_dir::is_unused;
use crate::cli::output::Result;
use crate::cli::terminal::text::{one_line, path};

/// Fewer would make it easy to delete the wrong session.
const MIN_CHARS: usize = 4;
const SHORT_CHARS: usize = 8;
const CANDIDATES_SHOWN: usize = 5;

/// The end of an id. Its start is a time, which sessions made together share.
pub(crate) fn short(id: &SessionId) -> &str {
    let start = id.0.len().saturating_sub(SHORT_CHARS);
    &id.0[id.0.floor_char_boundary(start)..]
}

/// The session with this id, part of an id, `LABEL` or `SESSION/LABEL`.
pub(in crate::cli) async fn find(store: &Store, written: &str) -> Result<StoredSession> {
    find_among(store, written, false).await
}

/// As [`find`], but a bare label is looked for only in the sessions that are running.
pub(super) async fn find_running(store: &Store, written: &str) -> Result<StoredSession> {
    find_among(store, written, true).await
}

async fn find_among(store: &Store, written: &str, only_running: bool) -> Result<StoredSession> {
    let is_id = |text: &str| {
        text.trim()
            .chars()
            .all(|c| c.is_ascii_hexdigit() || c == '-')
    };
    match written.split_once('/') {
        Some((root, label)) if is_id(root) => {
            let family = store.family(&by_id(store, root).await?.id).await?;
            Ok(labels::find(&family, label)?.clone())
        }
        _ if written.contains('#') || only_running && !is_id(written) => {
            by_label(store, written, only_running).await
        }
        _ => by_id(store, written).await,
    }
}

/// The one child with this label among the sessions of the current folder.
async fn by_label(store: &Store, label: &str, only_running: bool) -> Result<StoredSession> {
    let roots = match only_running {
        true => {
            let (mut running, folders) = (running(store).await?, names_of_current_folder()?);
            running.retain(|it| folders.contains(&it.setup.cwd));
            running
        }
        false => roots_here(store).await?,
    };
    let (mut found, mut others) = (Vec::new(), Vec::new());
    for root in &roots {
        let family = match store.family(&root.id).await {
            Err(StoreError::NotFound(_)) => continue,
            family => family?,
        };
        match labels::find(&family, label) {
            Ok(child) => found.push(child.clone()),
            Err(_) => others.push(format!("{}  {}", short(&root.id), labels::list(&family))),
        }
    }
    let (label, kind) = (
        one_line(label),
        if only_running {
            "running session"
        } else {
            "session"
        },
    );
    let message = match &found[..] {
        [child] => return Ok(child.clone()),
        [] if roots.is_empty() => {
            let elsewhere = roots_elsewhere(store, &label).await?;
            format!(
                "there is no {kind} in this folder; for another's, write SESSION/{label}{elsewhere}"
            )
        }
        [] => format!(
            "no {kind} in this folder has a subagent `{label}`:{}",
            listed(others)
        ),
        _ => {
            let lines = found.iter().map(|child| {
                let (name, title) = (
                    one_line(status::name(child)),
                    one_line(status::title(child)),
                );
                format!(
                    "{}/{name}  {}  {title}",
                    short(&child.root_id),
                    status::label(child)
                )
            });
            format!(
                "several {kind}s have a `{label}`; name one of these:{}",
                listed(lines)
            )
        }
    };
    Err(message.into())
}

/// How to name `label` in each session that is running.
async fn roots_elsewhere(store: &Store, label: &str) -> Result<String> {
    let running = running(store).await?.into_iter();
    Ok(listed(running.map(|it| {
        format!("{}/{label}  {}", short(&it.id), path(&it.setup.cwd))
    })))
}

/// The first few lines, each on a line of its own.
fn listed(lines: impl IntoIterator<Item = String>) -> String {
    let mut lines: Vec<_> = lines.into_iter().take(CANDIDATES_SHOWN + 1).collect();
    if let Some(last) = lines.get_mut(CANDIDATES_SHOWN) {
        "…".clone_into(last);
    }
    lines.iter().map(|line| format!("\n  {line}")).collect()
}

/// The session with this id, else the only root, or only subagent, whose id starts or ends with it.
async fn by_id(store: &Store, written: &str) -> Result<StoredSession> {
    let part = written.trim().to_lowercase();
    let unknown = || {
        let place = store.path().unwrap_or(Path::new("memory")).display();
        format!("there is no session `{written}` in {place}; see `acp-server sessions list`")
    };
    if is_unused(store) {
        return Err(unknown().into());
    }
    match store.find(&part.clone().into()).await {
        Err(StoreError::NotFound(_)) => {}
        found => return Ok(found?),
    }
    if part.chars().count() < MIN_CHARS {
        let fix = format!("give at least {MIN_CHARS} characters from the start or end of an id");
        return Err(format!("`{written}` is too short to name a session; {fix}").into());
    }

    let fits = |session: &StoredSession| {
        let id = &session.id;
        id.0.starts_with(&part) || id.0.ends_with(&part) || short(id).starts_with(&part)
    };
    let mut found = store.with_id_part(&part).await?;
    found.retain(fits);
    if found.iter().any(|it| it.parent_id.is_none()) {
        found.retain(|it| it.parent_id.is_none());
    }
    match &found[..] {
        [] => return Err(unknown().into()),
        [only] => return Ok(store.find(&only.id).await?),
        _ => {}
    }
    let count = found.len();
    let lines = listed(
        found
            .iter()
            .map(|it| format!("{}  {}", it.id, one_line(status::title(it)))),
    );
    Err(format!("`{written}` fits {count} sessions; give more of the id:{lines}").into())
}

/// Every root that has had a prompt, the most recently active first.
pub(super) async fn roots(store: &Store, cwd: Option<&Path>) -> Result<Vec<StoredSession>> {
    let (mut sessions, mut cursor) = (Vec::new(), None);
    if is_unused(store) {
        return Ok(sessions);
    }
    loop {
        let page = store.list(cwd, cursor.as_deref()).await?;
        sessions.extend(page.sessions);
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(sessions);
        }
    }
}

/// The roots of the current folder, the most recently active first.
pub(super) async fn roots_here(store: &Store) -> Result<Vec<StoredSession>> {
    let mut sessions = Vec::new();
    for folder in names_of_current_folder()? {
        sessions.extend(roots(store, Some(&folder)).await?);
    }
    sessions.sort_by_key(|session| Reverse(session.updated_at));
    Ok(sessions)
}

/// The most recently active root of the current folder.
pub(in crate::cli) async fn latest_here(store: &Store) -> Result<Option<StoredSession>> {
    let mut latest = Vec::new();
    for folder in names_of_current_folder()?
        .iter()
        .filter(|_| !is_unused(store))
    {
        latest.extend(
            store
                .list(Some(folder), None)
                .await?
                .sessions
                .into_iter()
                .next(),
        );
    }
    Ok(latest.into_iter().min_by_key(|it| Reverse(it.updated_at)))
}

/// The roots that are running a turn, the newest first.
async fn running(store: &Store) -> Result<Vec<StoredSession>> {
    if is_unused(store) {
        return Ok(Vec::new());
    }
    let active = store.active_since(SystemTime::now()).await?;
    Ok(active
        .into_iter()
        .rev()
        .filter(|it| it.is_running)
        .collect())
}

/// An editor stores a folder as the user named it, perhaps through a symlink, as the shell does.
fn names_of_current_folder() -> Result<Vec<PathBuf>> {
    let real = crate::cli::current_folder()?;
    let typed = std::env::var_os("PWD").map(PathBuf::from);
    let typed = typed.filter(|pwd| *pwd != real && pwd.canonicalize().is_ok_and(|it| it == real));
    Ok(typed.into_iter().chain([real]).collect())
}
