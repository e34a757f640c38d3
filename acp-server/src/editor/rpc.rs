//! The connection to the editor, as JSON-RPC messages.

use acp_schema::{ClientCapabilities, Error};
use futures::future::BoxFuture;
use serde_json::Value;

/// The editor, for messages that need no conversion.
pub(crate) trait RawEditorRpc: Send + Sync {
    fn capabilities(&self) -> &ClientCapabilities;
    /// Sends the request at once. Dropping the result withdraws it.
    fn request(&self, method: &str, params: Value) -> BoxFuture<'static, Result<Value, Error>>;
    /// Sends a request whose answer does not matter.
    fn tell(&self, method: &str, params: Value);
    fn notify(&self, method: &str, params: Value);
}
