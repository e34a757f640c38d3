//! A stored session's title and status, as text and as JSON.

use std::time::{Duration, SystemTime};

use event_converter::Outcome;
use serde_json::{Value, json};
use session_manager::StoredSession;

use crate::cli::json;
use crate::text::display::counted;

pub(in crate::cli) fn title(session: &StoredSession) -> &str {
    session.title.as_deref().unwrap_or("Untitled")
}

/// A child's label, or the name of a root's lead.
pub(in crate::cli) fn name(session: &StoredSession) -> &str {
    session.label.as_deref().unwrap_or(&session.setup.agent)
}

/// The status of the latest turn or task.
pub(super) fn label(session: &StoredSession) -> &'static str {
    match &session.outcome {
        _ if session.is_running => "running",
        Some(outcome) => outcome.label(),
        None => "new",
    }
}

/// A [`label`] as JSON has it.
pub(super) fn key(label: &str) -> String {
    label.replace(' ', "_")
}

pub(super) fn error(outcome: Option<&Outcome>) -> Option<&str> {
    match outcome? {
        Outcome::Failed(reason) => Some(reason),
        _ => None,
    }
}

/// The keys that a session has in every command's JSON.
pub(super) fn summary(session: &StoredSession) -> Value {
    json!({
        "session_id": session.id,
        "parent_id": session.parent_id,
        "title": session.title,
        "agent": session.setup.agent,
        "label": session.label,
        "cwd": session.setup.cwd.to_string_lossy(),
        "created_at": json::time(session.created_at),
        "updated_at": json::time(session.updated_at),
        "turn_count": session.runs,
        "duration_ms": json::millis(session.worked),
        "status": key(label(session)),
        "error": error(session.outcome.as_ref()),
    })
}

/// Such as `3 hours ago`, which needs no time zone.
pub(super) fn age(time: SystemTime) -> String {
    ago(time.elapsed().unwrap_or_default())
}

fn ago(elapsed: Duration) -> String {
    let minutes = usize::try_from(elapsed.as_secs() / 60).unwrap_or(usize::MAX);
    match minutes {
        0 => "just now".to_owned(),
        1..60 => format!("{minutes} min ago"),
        60..1440 => format!("{} ago", counted(minutes / 60, "hour")),
        _ => format!("{} ago", counted(minutes / 1440, "day")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_in_its_largest_whole_unit() {
        let ages = [59, 60, 3600, 86_399, 200_000].map(|secs| ago(Duration::from_secs(secs)));
        let expected = "just now, 1 min ago, 1 hour ago, 23 hours ago, 2 days ago";
        assert_eq!(ages.join(", "), expected);
    }
}
