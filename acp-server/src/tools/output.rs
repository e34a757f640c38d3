//! How a tool call ends.

use acp_schema::ToolCallUpdateFields;

use crate::models::UserPart;
use crate::os::stoppable::Interrupted;
use crate::text::display::{fenced, with_notes};
use crate::workspace::FileError;
use crate::workspace::seen::SeenLines;

/// Why a call did not do its work, in words for the model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    #[error("The user rejected this call. Do not try to get the same effect another way.")]
    Rejected,
    #[error("The request for permission was cancelled, so nothing was done.")]
    Unanswered,
    #[error("This call is refused, because {0}. Do not try to get the same effect another way.")]
    Denied(String),
    #[error("The session is read-only, so {0} are refused.")]
    ReadOnly(&'static str),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0}")]
    Other(String),
}

/// A call's result, for the model and for the user.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct ToolOutput {
    /// What the model is told.
    pub(crate) text: String,
    pub(crate) is_error: bool,
    /// The last change to the call's row, without a status.
    pub(crate) row: ToolCallUpdateFields,
    /// What the model is shown besides the text.
    pub(crate) images: Vec<UserPart>,
    /// What the model knows of a file once it has this result.
    pub(crate) seen: Option<SeenLines>,
}

impl ToolOutput {
    /// A failure whose row shows `text`.
    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::success(text)
        }
    }

    /// Adds a sentence for the model and the user.
    pub(crate) fn add_note(&mut self, note: String) {
        self.text = with_notes(&self.text, std::slice::from_ref(&note));
        self.row.content.get_or_insert_default().push(note.into());
    }

    /// A success whose row shows `text`.
    pub(crate) fn success(text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            row: ToolCallUpdateFields::new().content(vec![fenced("", &text)]),
            text,
            ..Self::default()
        }
    }
}
