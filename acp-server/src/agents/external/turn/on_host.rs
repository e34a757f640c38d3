//! What differs for an agent that runs on a host.

use acp_schema::{ToolCall, ToolCallContent, ToolKind};
use event_converter::AgentEvent;

use super::ExternalTurn;
use crate::acp_client::tool_call::paths_of;

impl ExternalTurn<'_> {
    /// Brings back what a call on a host may have changed. The turn's end reports a failure.
    pub(super) async fn pull_after(&self, call: &ToolCall) {
        use ToolKind::{Edit, Fetch, Read, Search, Think};
        let launch = &self.conversation.program.launch;
        if launch.remote.is_some() && !matches!(call.kind, Read | Search | Think | Fetch) {
            let written = paths_of(call).filter(|_| call.kind == Edit);
            _ = self
                .cx
                .pull(&Vec::from_iter(written.map(|it| launch.cwd().join(it))))
                .await;
        }
    }

    /// Has a call name the workspace's files, since those of the copy may lag behind.
    pub(super) fn show_workspace_paths(&self, event: &mut AgentEvent) {
        let launch = &self.conversation.program.launch;
        let (locations, content) = match event {
            _ if launch.remote.is_none() => return,
            AgentEvent::ToolCallStart(call) => (Some(&mut call.locations), Some(&mut call.content)),
            AgentEvent::ToolCallProgress(call) => {
                (call.fields.locations.as_mut(), call.fields.content.as_mut())
            }
            _ => return,
        };
        let diffs = content.into_iter().flatten().filter_map(|item| match item {
            ToolCallContent::Diff(diff) => Some(&mut diff.path),
            _ => None,
        });
        for path in locations
            .into_iter()
            .flatten()
            .map(|it| &mut it.path)
            .chain(diffs)
        {
            if let Some(original) = launch.workspace.original_of(path) {
                *path = original;
            }
        }
    }
}
