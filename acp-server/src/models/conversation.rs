//! What a model has been told and has said, in no provider's format.
//!
//! The serde form of these types is stored with a session, so nothing in it
//! is renamed or removed.

use serde::{Deserialize, Serialize};

/// One entry of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(crate) enum Message {
    User { parts: Vec<UserPart> },
    Assistant { parts: Vec<AssistantPart> },
    ToolResult(ToolResult),
}

impl Message {
    /// A prompt of plain text.
    pub(crate) fn user(text: impl Into<String>) -> Self {
        let parts = vec![UserPart::Text { text: text.into() }];
        Self::User { parts }
    }

    pub(crate) fn has_image(&self) -> bool {
        match self {
            Self::User { parts } => parts.iter().any(|it| matches!(it, UserPart::Image { .. })),
            Self::Assistant { .. } => false,
            Self::ToolResult(result) => !result.images.is_empty(),
        }
    }
}

/// A piece of a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum UserPart {
    Text { text: String },
    Image { mime_type: String, base64: String },
}

impl UserPart {
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Image { .. } => None,
        }
    }
}

/// A piece of a model's reply, in the order the model gave it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum AssistantPart {
    Text {
        text: String,
        /// The Responses API's mark for the message, such as `commentary`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
    },
    Reasoning(Reasoning),
    ToolCall(ToolRequest),
}

impl AssistantPart {
    pub(crate) fn text(text: String) -> Self {
        Self::Text { text, phase: None }
    }

    /// Where the part keeps a provider's signature, unless it is text.
    pub(crate) fn signature_mut(&mut self) -> Option<&mut Option<ProviderSignature>> {
        match self {
            Self::Text { .. } => None,
            Self::Reasoning(Reasoning { signature, .. })
            | Self::ToolCall(ToolRequest { signature, .. }) => Some(signature),
        }
    }

    pub(crate) fn call(&self) -> Option<&ToolRequest> {
        match self {
            Self::ToolCall(call) => Some(call),
            _ => None,
        }
    }
}

/// A model's reasoning.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reasoning {
    pub(crate) text: String,
    #[serde(rename = "seal", skip_serializing_if = "Option::is_none")]
    pub(crate) signature: Option<ProviderSignature>,
}

/// Signatures or encrypted state that a provider wants back unchanged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProviderSignature {
    /// The issuer. Other providers never get the signature.
    pub(crate) provider: String,
    pub(crate) data: serde_json::Value,
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolRequest {
    /// Never empty, and unique within its reply.
    pub(crate) id: String,
    pub(crate) name: String,
    /// The model's text as it came, which need not be valid JSON.
    pub(crate) arguments: String,
    #[serde(rename = "seal", skip_serializing_if = "Option::is_none")]
    pub(crate) signature: Option<ProviderSignature>,
}

impl ToolRequest {
    /// A call without a signature.
    pub(crate) fn new(id: &str, name: &str, arguments: &str) -> Self {
        Self {
            id: id.to_owned(),
            name: name.to_owned(),
            arguments: arguments.to_owned(),
            signature: None,
        }
    }
}

/// The answer to one [`ToolRequest`] of the reply before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolResult {
    pub(crate) call_id: String,
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) is_error: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<UserPart>,
}
