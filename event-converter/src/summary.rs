//! Figures about a task that has ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::markdown::one_line;

/// How many changed files a card names.
const MAX_FILES_SHOWN: usize = 20;

/// What a task took and did, apart from its answer and its usage.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TaskSummary {
    /// From the spawn to the end.
    pub duration_ms: u64,
    /// The files that the tools of the child and its descendants edited, moved or deleted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_files: Vec<String>,
    /// The titles of the calls that were running when the task was stopped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cut_off: Vec<String>,
    /// The messages of the user that the child has read, also in a task that this one resumed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub told: Vec<String>,
    /// Whether the user stopped this child in particular.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stopped_by_user: bool,
    /// Markdown on the child's change: its files, its check, and whether it landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
    /// A word or two on a change that was made in a copy or checked, such as `landed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_state: Option<String>,
}

impl TaskSummary {
    /// Markdown that names the changed files, if there are any.
    pub(crate) fn files_line(&self) -> Option<String> {
        if self.change_state.is_some() {
            return self.change.clone();
        }
        self.changed_files.first()?;
        let shown = self.changed_files.iter().take(MAX_FILES_SHOWN);
        let mut names: Vec<_> = shown
            .map(|file| format!("`{}`", one_line(file).replace('`', "'")))
            .collect();
        let more = self.changed_files.len() - names.len();
        names.extend((more > 0).then(|| format!("and {more} more")));
        Some(format!("Changed {}.", names.join(", ")))
    }
}

/// A duration in at most six characters, such as `0.3s` or `2m05s`.
pub fn short_duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}.{}s", time.subsec_millis() / 100),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
