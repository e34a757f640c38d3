//! Finds sessions by a full or partial id.

use std::path::Path;

use acp_schema::SessionId;
use session_manager::{Store, StoreError, StoredSession};

use super::status;
use crate::cli::data_dir::is_unused;
use crate::cli::output::Result;
use crate::cli::terminal::text::one_line;

/// Fewer would make it easy to delete the wrong session.
const MIN_CHARS: usize = 4;
const SHORT_CHARS: usize = 8;
const CANDIDATES_SHOWN: usize = 5;

/// The end of an id. Its start is a time, which sessions made together share.
pub(crate) fn short(id: &SessionId) -> &str {
    let start = id.0.len().saturating_sub(SHORT_CHARS);
    &id.0[id.0.floor_char_boundary(start)..]
}

/// The session with this id, else the only root, or only subagent, whose id starts or ends with it.
pub(in crate::cli) async fn find(store: &Store, written: &str) -> Result<StoredSession> {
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

    let fits =
        |session: &StoredSession| session.id.0.starts_with(&part) || session.id.0.ends_with(&part);
    let (mut found, others): (Vec<_>, Vec<_>) =
        roots(store, None).await?.into_iter().partition(fits);
    if found.is_empty() {
        for root in others {
            match store.family(&root.id).await {
                Err(StoreError::NotFound(_)) => {}
                family => found.extend(family?.into_iter().filter(fits)),
            }
        }
    }
    if found.len() <= 1 {
        return Ok(found.pop().ok_or_else(unknown)?);
    }
    let count = found.len();
    let mut message = format!("`{written}` fits {count} sessions; give more of the id:");
    for session in found.iter().take(CANDIDATES_SHOWN) {
        message += &format!("\n  {}  {}", session.id, one_line(status::title(session)));
    }
    if count > CANDIDATES_SHOWN {
        message += "\n  …";
    }
    Err(message.into())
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
