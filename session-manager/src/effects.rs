//! Picks out of an agent's events which files it changed, and which calls it left unfinished.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use acp_schema::{ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdateFields, ToolKind};
use event_converter::{AgentEvent, QUEUED_CALL_ID, one_line};

const MAX_FILES: usize = 1000;
const MAX_CUT_OFF: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Effects {
    unfinished: HashMap<ToolCallId, Call>,
    changed: BTreeSet<PathBuf>,
}

#[derive(Debug, Default)]
struct Call {
    title: String,
    kind: ToolKind,
    paths: BTreeSet<PathBuf>,
}

impl Effects {
    /// A call that fails while the agent `is_stopping` stays unfinished.
    pub(crate) fn follow(&mut self, event: &AgentEvent, is_stopping: bool) {
        let (id, status) = match event {
            AgentEvent::ToolCallStart(start) if &*start.tool_call_id.0 != QUEUED_CALL_ID => {
                let call = self.unfinished.entry(start.tool_call_id.clone());
                let call = call.or_default();
                (call.title, call.kind) = (one_line(&start.title), start.kind);
                call.paths
                    .extend(start.locations.iter().map(|it| it.path.clone()));
                call.add_diffs(&start.content);
                (&start.tool_call_id, Some(start.status))
            }
            AgentEvent::ToolCallProgress(update)
                if let Some(call) = self.unfinished.get_mut(&update.tool_call_id) =>
            {
                call.update(&update.fields);
                (&update.tool_call_id, update.fields.status)
            }
            _ => return,
        };
        match status {
            Some(ToolCallStatus::Completed) => {
                use ToolKind::{Delete, Edit, Move};
                let call = self.unfinished.remove(id).unwrap_or_default();
                if matches!(call.kind, Edit | Delete | Move) {
                    self.add_files(call.paths);
                }
            }
            Some(ToolCallStatus::Failed) if !is_stopping => drop(self.unfinished.remove(id)),
            _ => {}
        }
    }

    /// Counts what a child changed as its parent's changes too.
    pub(crate) fn include(&mut self, child: &Self) {
        self.add_files(child.changed.iter().cloned());
    }

    pub(crate) fn replace_files(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.changed.clear();
        self.add_files(paths);
    }

    /// Those in `cwd` are relative to it.
    pub(crate) fn changed_files(&self, cwd: &Path) -> Vec<String> {
        let name = |path: &PathBuf| path.strip_prefix(cwd).unwrap_or(path).display().to_string();
        self.changed.iter().map(name).collect()
    }

    pub(crate) fn cut_off(&self) -> Vec<String> {
        let titles: BTreeSet<_> = self.unfinished.values().map(|call| &call.title).collect();
        titles.into_iter().take(MAX_CUT_OFF).cloned().collect()
    }

    fn add_files(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let room = MAX_FILES.saturating_sub(self.changed.len());
        self.changed.extend(paths.into_iter().take(room));
    }
}

impl Call {
    fn update(&mut self, fields: &ToolCallUpdateFields) {
        if let Some(title) = &fields.title {
            self.title = one_line(title);
        }
        self.kind = fields.kind.unwrap_or(self.kind);
        if let Some(locations) = &fields.locations {
            self.paths = locations.iter().map(|it| it.path.clone()).collect();
        }
        self.add_diffs(fields.content.as_deref().unwrap_or_default());
    }

    /// A diff names its file only where no location does, since the two may spell it differently.
    fn add_diffs(&mut self, content: &[ToolCallContent]) {
        if self.paths.is_empty() {
            self.paths
                .extend(content.iter().filter_map(|item| match item {
                    ToolCallContent::Diff(diff) => Some(diff.path.clone()),
                    _ => None,
                }));
        }
    }
}
