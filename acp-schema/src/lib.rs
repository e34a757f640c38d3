//! The types of the Agent Client Protocol, version 1.
//!
//! Invariant: no protocol type is defined here. Each is re-exported from the
//! official schema crate, so values pass to and from the official SDK as they
//! are. This crate adds only [`AnnotatedObject`] and two names from RFC-0027.
//!
//! ```
//! use acp_schema::{AnnotatedObject, Meta, ToolCallStart};
//!
//! let meta = Meta::from_iter([("tool_name".to_owned(), "task".into())]);
//! let call = ToolCallStart::new("call-1", "Delegate").with_field_meta(Some(meta));
//!
//! assert_eq!(serde_json::to_value(&call)?["_meta"]["tool_name"], "task");
//! # Ok::<(), serde_json::Error>(())
//! ```

pub use agent_client_protocol_schema::v1::*;
pub use agent_client_protocol_schema::{MaybeUndefined, ProtocolVersion};

/// The `tool_call` update, which adds a row to the editor's thread.
pub type ToolCallStart = ToolCall;

/// The `tool_call_update` update, which changes a row that exists.
pub type ToolCallProgress = ToolCallUpdate;

/// A protocol object with extension data, which is `_meta` on the wire.
pub trait AnnotatedObject: Sized {
    /// The extension data, if there is any.
    fn field_meta(&self) -> Option<&Meta>;

    /// Replaces the extension data. With `None`, no `_meta` key is sent.
    #[must_use]
    fn with_field_meta(self, meta: Option<Meta>) -> Self;
}

macro_rules! annotated {
    ($($object:ty),+ $(,)?) => {$(
        impl AnnotatedObject for $object {
            fn field_meta(&self) -> Option<&Meta> {
                self.meta.as_ref()
            }

            fn with_field_meta(mut self, meta: Option<Meta>) -> Self {
                self.meta = meta;
                self
            }
        }
    )+};
}

annotated!(
    ClientCapabilities,
    ContentChunk,
    Plan,
    PromptRequest,
    PromptResponse,
    RequestPermissionRequest,
    SessionInfoUpdate,
    SessionNotification,
    ToolCall,
    ToolCallUpdate,
    UsageUpdate,
);

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn meta_is_read_from_the_wire_and_can_be_removed() {
        let wire = json!({"toolCallId": "a", "_meta": {"k": 1}});
        let progress: ToolCallProgress = serde_json::from_value(wire).unwrap();
        assert_eq!(progress.field_meta().unwrap()["k"], 1);

        let bare = serde_json::to_value(progress.with_field_meta(None)).unwrap();
        assert_eq!(bare, json!({"toolCallId": "a"}));
    }
}
