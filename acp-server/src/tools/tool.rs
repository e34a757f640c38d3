//! What each built-in tool implements, and the helpers for its schema and row.

use std::time::Duration;

use acp_schema::{ToolCallLocation, ToolCallUpdateFields, ToolKind};
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ToolContext, ToolError, ToolOutput, parse_arguments};
use crate::models::ToolSpec;
use crate::text::display::literal;
use crate::workspace::Workspace;

/// The row of a file change omits larger arguments, since its diff shows the same text.
const MAX_RAW_INPUT_BYTES: usize = 2048;

/// A built-in tool. A value of the type holds the arguments of one call.
pub(super) trait Tool: DeserializeOwned + Send + 'static {
    const NAME: &str;
    const EFFECT: Effect;
    /// What models are told about the tool.
    const DESCRIPTION: &str;
    /// The arguments that a call must have.
    const REQUIRED: &[&str];

    /// The JSON schema of each argument.
    fn properties() -> Value;

    /// The title, kind and locations that the call's row starts with. Does no I/O.
    fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields;

    /// The call's own limit, which counts if it is below `tool_timeout`.
    fn time_limit(&self) -> Option<Duration> {
        None
    }

    /// Does the work, asking the user where the policy says so. Returns promptly on `cx.stop`.
    fn run(
        self,
        cx: &ToolContext<'_>,
    ) -> impl Future<Output = Result<ToolOutput, ToolError>> + Send;
}

/// What a tool can do. Only calls that just read run in parallel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    ChangesFile,
    Anything,
}

/// A [`Tool`] with its type erased.
pub(super) struct TableEntry {
    pub(super) name: &'static str,
    pub(super) effect: Effect,
    pub(super) spec: fn() -> ToolSpec,
    pub(super) prepare: fn(&str, &Workspace) -> Result<PreparedCall, String>,
}

impl TableEntry {
    pub(super) fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            effect: T::EFFECT,
            spec: || object_spec(T::NAME, T::DESCRIPTION, T::properties(), T::REQUIRED),
            prepare: |raw_arguments, workspace| {
                let call: T = parse_arguments(T::NAME, raw_arguments)?;
                let mut row = call.row(workspace);
                if T::EFFECT != Effect::ChangesFile || raw_arguments.len() <= MAX_RAW_INPUT_BYTES {
                    row.raw_input = Some(parse_arguments(T::NAME, raw_arguments)?);
                }
                Ok(PreparedCall {
                    time_limit: call.time_limit(),
                    ..PreparedCall::new(row, |cx| Box::pin(call.run(cx)))
                })
            },
        }
    }
}

type RunningCall<'a> = BoxFuture<'a, Result<ToolOutput, ToolError>>;

/// A call of a built-in or MCP tool whose arguments are well formed.
pub(crate) struct PreparedCall {
    /// How the call's row starts.
    pub(crate) row: ToolCallUpdateFields,
    pub(crate) time_limit: Option<Duration>,
    start: Box<dyn for<'a> FnOnce(&'a ToolContext<'a>) -> RunningCall<'a> + Send>,
}

impl PreparedCall {
    pub(crate) fn new(
        row: ToolCallUpdateFields,
        start: impl for<'a> FnOnce(&'a ToolContext<'a>) -> RunningCall<'a> + Send + 'static,
    ) -> Self {
        let start = Box::new(start);
        Self {
            row,
            time_limit: None,
            start,
        }
    }

    /// Runs the call. Returns promptly on `cx.stop`.
    pub(crate) async fn run(self, cx: &ToolContext<'_>) -> ToolOutput {
        let result = (self.start)(cx).await;
        result.unwrap_or_else(|error| ToolOutput::error(error.to_string()))
    }
}

/// The spec of a tool whose arguments are an object with these `properties`.
pub(super) fn object_spec(
    name: &str,
    description: &str,
    properties: Value,
    required: &[&str],
) -> ToolSpec {
    ToolSpec {
        name: name.to_owned(),
        description: description.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    }
}

/// The schema of a string argument.
pub(super) fn string(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

/// The schema of a whole number.
pub(super) fn integer(description: &str) -> Value {
    json!({"type": "integer", "description": description})
}

/// The schema of a switch.
pub(super) fn boolean(description: &str) -> Value {
    json!({"type": "boolean", "description": description})
}

/// The row of a call that works on one file.
pub(super) fn file_row(
    workspace: &Workspace,
    verb: &str,
    kind: ToolKind,
    path: &str,
    line: Option<u32>,
) -> ToolCallUpdateFields {
    let path = workspace.absolute(path);
    ToolCallUpdateFields::new()
        .title(format!("{verb} {}", literal(&workspace.name(&path))))
        .kind(kind)
        .locations(vec![ToolCallLocation::new(path).line(line)])
}
