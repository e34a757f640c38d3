//! Stands in for `download` in the build for `cargo demo`, which leaves out the HTTP library.

use url::Url;

use crate::tools::{ToolContext, ToolError, ToolOutput};

pub(super) async fn get(
    _: Url,
    _: &ToolContext<'_>,
    _: impl FnOnce(&str, usize, Option<String>) -> ToolOutput,
) -> Result<ToolOutput, ToolError> {
    let message = "This build has no HTTP; install acp-server with `cargo install`.";
    Err(ToolError::Other(message.to_owned()))
}
