//! The rows of what the server does on an agent's behalf.

use std::path::Path;
use std::sync::Arc;

use acp_schema::{ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdateFields};

use crate::agents::Context;
use crate::agents::row::{new_id, row_end};
use crate::permissions::sandbox::Confined;
use crate::text::display::{code_block, visible};
use crate::tools::{ToolOutput, prepare_allowed_command};

/// The most of a patch that a question or a thread shows.
pub(crate) const MAX_SHOWN_BYTES: usize = 512 * 1024;

/// Shows a row that is in progress, unless `fields` has another status.
pub(super) async fn open(title: String, fields: ToolCallUpdateFields, cx: &Context) -> ToolCallId {
    let id = new_id();
    let mut row = ToolCall::new(id.clone(), title).status(ToolCallStatus::InProgress);
    row.update(fields);
    cx.emit(row.into()).await;
    id
}

/// Ends a row. With a `problem`, it has failed.
pub(super) async fn close(id: ToolCallId, problem: Option<String>, cx: &Context) {
    let has_failed = problem.is_some();
    let fields = ToolCallUpdateFields::new().content(problem.map(|it| vec![it.into()]));
    cx.emit(row_end(id, fields, has_failed)).await;
}

/// Runs a command in `folder`, as the agent's own would run. The caller has permission.
pub(super) async fn run_command(
    label: &str,
    command: &str,
    folder: &Path,
    confined: Option<Confined>,
    cx: &Context,
) -> ToolOutput {
    let call = prepare_allowed_command(label, command.to_owned(), folder.to_owned(), confined);
    let mut output = cx.run_in_row(&new_id(), call, &Arc::default()).await;
    output.text = cx.workspace.keys().hide(&output.text).into_owned();
    output
}

/// A patch as Markdown. One of `limit` bytes has been cut short.
pub(crate) fn shown_patch(patch: &[u8], limit: usize) -> String {
    let text = String::from_utf8_lossy(patch).replace("\r\n", "\n");
    let block = code_block("diff", &visible(&text));
    match patch.len() < limit {
        true => block,
        false => {
            format!("{block}\n\nThis is only the start. `acp-server sessions diff` prints all.")
        }
    }
}
