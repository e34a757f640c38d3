//! The connection to the editor, as JSON-RPC messages.

use acp_schema::{ClientCapabilities, Error, SessionNotification};
use futures::future::BoxFuture;
use serde_json::Value;

/// The connection to an editor that has sent `initialize`. Messages reach it in the order of these calls.
pub(crate) trait RawEditorRpc: Send + Sync {
    fn capabilities(&self) -> &ClientCapabilities;
    /// Sends the request at once. Dropping the result withdraws it.
    fn request(&self, method: &str, params: Value) -> BoxFuture<'static, Result<Value, Error>>;
    /// Sends a request whose answer does not matter.
    fn request_detached(&self, method: &str, params: Value);
    fn notify(&self, method: &str, params: Value);

    /// Sends a `session/update`, and returns its size in bytes.
    fn send_update(&self, update: &SessionNotification) -> usize;

    /// Counts text that is not sent toward the backlog, so that an editor that stops reading stops that text too.
    fn count_unsent(&self, bytes: usize);

    /// While the editor is behind, a future that ends when it has caught up.
    fn backlog(&self) -> Option<BoxFuture<'_, ()>>;
}
